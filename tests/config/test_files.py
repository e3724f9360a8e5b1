import json
import sys
from importlib.resources import files
from subprocess import check_output

import jsonschema
import pytest

from requal_tui.config import Reading, Settings, as_settings, with_hint
from requal_tui.config.documents import validate
from requal_tui.config.gate_file import edit_gate, read_gate
from requal_tui.config.settings import read_settings
from requal_tui.errors import BadInputError, Hint

EDITS = {
    ("aggregate", "max_regression"): 0.03,
    ("aggregate", "min_n"): None,
    ("per_slice", "de.1", "alarm_only"): True,
    ("looks",): 2,
}
EDITED = {
    ("aggregate", "max_regression"): 0.03,
    ("per_slice", "de.1", "alarm_only"): True,
    ("looks",): 2,
}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("gate.toml", "# top\n[aggregate]\nmax_regression = 0.02  # agreed\nmin_n = 5\n"),
        ("gate.toml", "# top\r\naggregate = { max_regression = 0.02, min_n = 5 }  # agreed\r\n"),
        ("gate.toml", "# top\naggregate.max_regression = 0.02  # agreed\naggregate.min_n = 5\n"),
        ("gate.yaml", "# top\naggregate:\n  max_regression: 0.02  # agreed\n  min_n: 5\n"),
    ],
)
def test_an_edit_keeps_the_comments(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    edit_gate(tmp_path, EDITS)
    assert read_gate(tmp_path).values == EDITED
    assert all(comment in (tmp_path / name).read_text() for comment in ("# top", "# agreed"))


def test_a_bad_edit_leaves_the_file_alone(tmp_path):
    (tmp_path / "gate.toml").write_text("looks = 1\n")
    with pytest.raises(BadInputError, match="looks"):
        edit_gate(tmp_path, {("looks",): 0})
    assert (tmp_path / "gate.toml").read_text() == "looks = 1\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_gate_reads_the_same_however_it_is_saved(tmp_path, encoding):
    (tmp_path / "gate.toml").write_bytes(
        '[per_slice."Zürich"]\r\nmin_score = 0.9\r\n'.encode(encoding)
    )
    assert read_gate(tmp_path).values == {("per_slice", "Zürich", "min_score"): 0.9}


def test_a_gate_that_is_not_unicode_is_refused_at_its_line(tmp_path):
    (tmp_path / "gate.toml").write_bytes('looks = 1\n[per_slice."Zürich"]\n'.encode("cp1252"))
    with pytest.raises(BadInputError, match=r"gate\.toml:2: not UTF-8 text; save"):
        read_gate(tmp_path)


def test_yaml_slice_names_stay_names(tmp_path):
    (tmp_path / "gate.yaml").write_text(
        "per_slice:\n  no: {min_n: 1}\n  2024: {min_n: 2}\n  007: {min_n: 3}\n  1.10: {min_n: 4}\n"
    )
    assert [keys[1] for keys in read_gate(tmp_path).values] == ["no", "2024", "007", "1.10"]


def test_multiplying_yaml_aliases_are_refused(tmp_path):
    levels = [f"a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 9)}]" for i in range(1, 12)]
    (tmp_path / "gate.yaml").write_text("\n".join(["a0: &a0 [1]", *levels]))
    with pytest.raises(BadInputError, match="200,000 values"):
        read_gate(tmp_path)


def test_two_gates_are_one_too_many(tmp_path):
    for name in ("gate.toml", "gate.yaml"):
        (tmp_path / name).write_text("")
    with pytest.raises(BadInputError, match="keep one"):
        read_gate(tmp_path)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ('canidate = "b"', 'did you mean "candidate"'),
        ("[trafic]", 'did you mean "traffic"'),
        ("[prices.gpt-4.1]\ninput = 1\noutput = 2", "needs quotes"),
        ("[holdout]\nseed = 1", "needs a share"),
        ("[mixes.live.lang]\nde = 0", "every share is 0"),
        ('[requirements]\nx = { kind = "jsn" }', 'did you mean "json"'),
        (
            '[requirements]\nx = { kind = "regex", pattern = "a", feld = "b" }',
            'did you mean "field"',
        ),
    ],
)
def test_a_fault_in_the_study_file_names_its_key(tmp_path, more, message):
    (tmp_path / "requal.toml").write_text(f'[runs]\nincumbent = "a"\n{more}')
    with pytest.raises(BadInputError, match=message):
        read_settings(tmp_path)


@pytest.mark.parametrize("name", ["gate", "requal", "requirements"])
def test_the_shipped_schemas_are_valid_json_schemas(name):
    schema = files("requal_tui.config") / f"{name}.schema.json"
    jsonschema.Draft202012Validator.check_schema(json.loads(schema.read_text()))


@pytest.mark.parametrize("written", ["0.07", '"0.07"', '"7%"', '"7 %"'])
def test_a_limit_may_be_quoted_or_a_percentage(tmp_path, written):
    (tmp_path / "gate.toml").write_bytes(f"[aggregate]\rmax_regression = {written}\r".encode())
    assert read_gate(tmp_path).values == {("aggregate", "max_regression"): 0.07}


@pytest.mark.parametrize(
    ("schema", "document", "cause"),
    [
        ("requirements", {"r": {"kind": "equals_expected", "tolerance": "1%"}}, "relative_tol"),
        ("requirements", {"r": {"kind": "length", "max": "100%"}}, '"100%" is not'),
        ("gate", {"latency": {"p95_ms_max": "10%"}}, '"10%" is not'),
    ],
)
def test_an_amount_is_no_percentage(tmp_path, schema, document, cause):
    with pytest.raises(BadInputError, match=cause):
        validate(document, schema, tmp_path)


@pytest.mark.parametrize(
    ("written", "cause"),
    [("\xa00.02", "no-break space"), (" 0,02", "with a point"), (" 2%", "2% is 0.02")],
)
def test_a_typing_slip_is_named_with_its_line(tmp_path, written, cause):
    (tmp_path / "gate.toml").write_text(f"[aggregate]\nmax_regression ={written}\n")
    with pytest.raises(BadInputError, match=f"gate.toml:2: .*{cause}"):
        read_gate(tmp_path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "[latency]\np95_ms_max = 1\np95 = 2",
            'latency: unknown key "p95"; choose from alarm_only, p50',
        ),
        ("[aggregate]\nmax_regression = 2", "2 is too large; .* did you mean 0.02"),
        ("looks = true", "looks: true is not a whole number"),
        ("format = 2", "reads format 1, not 2"),
    ],
)
def test_a_fault_in_the_gate_is_put_in_the_files_own_terms(tmp_path, content, message):
    (tmp_path / "gate.toml").write_text(content)
    with pytest.raises(BadInputError, match=message):
        read_gate(tmp_path)


def test_sound_requirements_do_not_wait_for_jsonschema(tmp_path):
    (tmp_path / "rules.toml").write_text('[requirements]\nx = { kind = "json" }')
    program = (
        "import pathlib, sys; from requal_tui.config.settings import read_requirements;"
        "read_requirements(pathlib.Path(sys.argv[1])); print('jsonschema' in sys.modules)"
    )
    assert (
        check_output([sys.executable, "-c", program, tmp_path / "rules.toml"]).strip() == b"False"
    )


EVERY_SORT = Hint(
    (
        ("--column", "checks.tone="),
        ("--by", "lang"),
        ("--check", "polite=tone != rude"),
        ("--ignore", "a"),
        ("--ignore", "b"),
        ("--score-range", "1,5"),
        ("--pass-when", "n > 3"),
        ("--repeats", ""),
    )
)


def test_a_hint_adds_to_lists_and_replaces_single_values():
    before = Reading({"id": "No", "checks.tone": "t"}, ignore=("b", "c"), pass_when="n > 1")
    after = with_hint(Settings({}, reading=before, by=("topic",)), EVERY_SORT)
    assert after.by == ("topic", "lang")
    assert after.reading == Reading(
        {"id": "No", "checks.tone": ""},
        checks=("polite=tone != rude",),
        ignore=("b", "c", "a"),
        score_range=(1, 5),
        pass_when="n > 3",
        repeats=True,
    )
    assert with_hint(Settings({}), Hint((("--repeats", ""),))).by is None


def test_a_hint_is_worded_as_the_study_file_takes_it():
    assert set(as_settings(EVERY_SORT).split(" and ")) == {
        'under [columns], "checks.tone" = ""',
        'under [slices], by = ["lang"]',
        'under [reading], checks = ["polite=tone != rude"]',
        'under [reading], ignore = ["a", "b"]',
        "under [reading], score_range = [1.0, 5.0]",
        'under [reading], pass_when = "n > 3"',
        "under [reading], repeats = true",
    }


@pytest.mark.parametrize(
    ("written", "by"), [("", None), ("by = []", ()), ('by = "lang"', ("lang",))]
)
def test_the_axes_may_be_left_open_be_none_or_be_one_name(tmp_path, written, by):
    runs = '[runs]\nincumbent = "a.csv"\ncandidate = "b.csv"\n'
    (tmp_path / "requal.toml").write_text(f"format = 1\n{runs}[slices]\n{written}")
    assert read_settings(tmp_path).by == by
