"""The functions that stand for commands, and the reports that `check` writes."""

import shlex
from datetime import date

import pytest

import requal_tui as api
from tests.studies import frozen, read, requal, runs, write

OLD, NEW = runs(de=(40, 14, 1, 5), en=(120, 2, 3, 5))
GATE = "[aggregate]\nmax_regression = 0.15\nrollback_below = 0.7\n"
LOGS = [
    {
        "id": i,
        "lang": ["de", "en"][i % 2],
        "passed": i % 5 == 0,
        "timestamp": f"2026-11-0{1 + i % 3}",
    }
    for i in range(90)
]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    folder = frozen(tmp_path_factory.mktemp("study"), OLD, NEW, GATE)
    write(folder / "logs.jsonl", LOGS)
    write(folder / "texts.jsonl", [{"id": i, "output": f'{{"n": {i}}}'} for i in range(60)])
    api.Study(folder).check()
    return folder


@pytest.fixture
def study(shared, monkeypatch):
    monkeypatch.chdir(shared)
    monkeypatch.delenv("COLUMNS", raising=False)
    return shared


CALLS = {
    "plan --baseline 0.98 --drop 0.04": lambda: api.plan(baseline=0.98, drop=0.04),
    "plan . --margin 3 --traffic logs.jsonl --since 2026-11-02": lambda: api.plan(
        api.Study(), margin=3, traffic="logs.jsonl", since=date(2026, 11, 2)
    ),
    "plan --slice-share 4% --quiet-sd 0.4% --canary-requests 9000 --error-rate 5%": lambda: (
        api.plan(slice_share="4%", quiet_sd="0.4%", canary_requests=9000, error_rate="5%")
    ),
    "sample logs.jsonl --by lang --per-slice 7 --seed 3 -o s.jsonl": lambda: api.sample(
        "logs.jsonl", by="lang", per_slice=7, seed=3, output="s.jsonl"
    ),
    "find old.jsonl new.jsonl --seed 2": lambda: api.find("old.jsonl", "new.jsonl", seed=2),
    "find": api.find,
    "monitor . --live logs.jsonl": lambda: api.monitor(".", live="logs.jsonl"),
    "suggest texts.jsonl --force": lambda: api.suggest("texts.jsonl", force=True),
}


@pytest.mark.parametrize("command", CALLS)
def test_a_function_gives_its_commands_text_and_json(study, command):
    found, words = CALLS[command](), shlex.split(command)
    assert f"{found}\n" == requal(*words).out
    assert found.to_dict() == requal(*words, "--format", "json").json


def test_the_functions_answer(study, tmp_path):
    assert "257 items" in str(api.plan(baseline=98, drop=4))
    assert api.monitor(api.Study(), [study / "logs.jsonl"]).verdict == "fail"  # 20% against 70%
    assert api.find(OLD, NEW).to_dict()["leads"][0]["slice"] == {"lang": "de"}
    api.sample(study / "logs.jsonl", tmp_path / "s.jsonl", by=["lang"], per_slice=7)
    assert sorted(row["lang"] for row in read(tmp_path / "s.jsonl")) == ["de"] * 7 + ["en"] * 7


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: api.plan(baseline=90, dorp=4), TypeError, 'did you mean "drop"'),
        (lambda: api.plan(baseline=90, drop=4, margin=2), api.BadInputError, "one of"),
        (lambda: api.plan(pilot="old.jsonl", drop=4), api.BadInputError, "two runs"),
        (lambda: api.monitor(".", LOGS), api.BadInputError, "save the rows"),
        (lambda: api.monitor("."), api.BadInputError, "live"),
        (
            lambda: api.sample("logs.jsonl", "t.jsonl", by="lang", per_slice=0),
            api.BadInputError,
            "per-slice",
        ),
        (lambda: api.find(".", by="lang"), api.BadInputError, "takes --by from"),
    ],
)
def test_a_wrong_call_is_named(study, call, error, cause):
    with pytest.raises(error, match=cause):
        call()


def test_check_writes_what_report_writes_and_still_prints(study, tmp_path):
    ran = requal("check", "-o", tmp_path / "a.md", "-o", tmp_path / "a.xml", "--include-text")
    assert (ran.code, ran.out) == (requal("check").code, requal("check", "--include-text").out)
    requal("report", "-o", tmp_path / "b.md", "-o", tmp_path / "b.xml", "--include-text")
    for suffix in ("md", "xml"):
        assert (tmp_path / f"a.{suffix}").read_bytes() == (tmp_path / f"b.{suffix}").read_bytes()


@pytest.mark.parametrize("name", ["out.pdf", "labels.json"])
def test_check_spends_no_look_on_an_output_that_it_refuses(tmp_path, name):
    frozen(tmp_path, OLD, NEW, GATE)
    labels = write(tmp_path / "labels.json", [{"id": "de-0", "incumbent": 1, "candidate": 1}])
    before = (tmp_path / "requal.ledger").read_bytes(), labels.read_bytes()
    ran = requal("check", tmp_path, "--labels", labels, "-o", tmp_path / name)
    assert ran.code == 2 and name in ran.err
    assert ((tmp_path / "requal.ledger").read_bytes(), labels.read_bytes()) == before


@pytest.mark.parametrize("command", ["compare", "init", "find", "review", "suggest", "open"])
def test_help_has_a_commands_own_options_before_those_on_reading(command):
    own, reading = requal(command, "--help").out.split("Options:")[1].split("Reading the runs:")
    assert "--help" in own and "--pass-when" not in own
    assert "--pass-when" in reading and "--format" not in reading
