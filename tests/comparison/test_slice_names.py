"""A slice is shown with its field where its value would puzzle, and files keep the value."""

import pytest

from tests.studies import check, frozen, requal, runs, write

FELL, STEADY = (20, 20, 0, 0), (40, 0, 0, 0)


@pytest.mark.parametrize(
    ("values", "shown"),
    [
        (("56", "12"), "lang=56"),
        (("true", "false", "(none)"), "lang=true"),
        (("B", "A"), "lang=B"),
        (("8k", "32k"), "lang=8k"),
        (("high", "low"), "lang=high"),
        (("several", "1", "2"), "lang=several"),
        (("other", "de", "en"), "lang=other"),
        (("None", "de", "en"), "lang=None"),
        (("", "de", "en"), "lang=(none)"),
        (("de", "other"), "de"),
        (("ja", "de", "en"), "ja"),
    ],
)
def test_the_name_in_a_table(tmp_path, values, shown):
    old, new = runs(**dict.fromkeys(values, STEADY) | {values[0]: FELL})
    files = write(tmp_path / "old.jsonl", old), write(tmp_path / "new.jsonl", new)
    lines = requal("compare", *files, "--by", "lang").out.splitlines()
    assert [line for line in lines if line.startswith(f"{shown} ") and "50.0" in line]


@pytest.mark.parametrize("written", ["56", "lang=56"])
def test_a_gate_takes_either_spelling_and_its_criteria_keep_the_value(tmp_path, written):
    gate = f'[per_slice."{written}"]\nmax_regression = 0.05'
    study = frozen(tmp_path, *runs(**{"56": FELL, "12": STEADY}), gate)
    assert check(study).verdicts["per_slice.56.max_regression"] == "fail"
    assert "lang=56" in requal("check", study).out
    assert '"per_slice.56.max_regression"' in (study / "requal.ledger").read_text()


def test_a_pool_names_its_field_once(tmp_path):
    gate = 'pool = [["1", "lang=2"]]\n[per_slice.default]\nmax_regression = 0.05'
    study = frozen(tmp_path, *runs(**{"1": FELL, "2": FELL, "3": STEADY}), gate)
    assert check(study).verdicts["per_slice.1+2.max_regression"] == "fail"
    assert "lang=1+2" in requal("check", study).out


def test_the_currency_may_change_after_the_freeze(tmp_path):
    gate = "[aggregate]\nmax_regression = 0.2"
    study = frozen(tmp_path, *runs(en=(80, 0, 0, 9)), gate, '[traffic]\ncurrency = "USD"\n')
    settings = study / "requal.toml"
    before = check(study).code
    settings.write_text('currency = "€"\n' + settings.read_text(), encoding="utf-8")
    assert "currency and traffic.currency differ" in check(study).err
    settings.write_bytes(settings.read_bytes().replace(b'currency = "USD"', b""))
    assert check(study).code == before != 2
