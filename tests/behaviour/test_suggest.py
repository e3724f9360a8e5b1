import json
import tomllib
from pathlib import Path
from random import Random

import pytest

import requal_tui as requal
from requal_tui.behaviour.suggest import learning
from requal_tui.cli import app, main
from requal_tui.sample_runs import make_formatting, make_invoices

SAMPLES = Path(__file__).parents[2] / "sample_runs"
PEOPLE = ("Ada", "Alan", "Grace")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rows(outputs, **fields):
    texts = [output if isinstance(output, str) else json.dumps(output) for output in outputs]
    return [
        {"id": f"i{n}", "output": text, **{name: values[n] for name, values in fields.items()}}
        for n, text in enumerate(texts)
    ]


def save(name, records):
    Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))
    return name


def learned(records, **options):
    """The rules' tables, and the text of every file."""
    written = requal.suggest(records, **options).to_dict()["files"]
    texts = [Path(name).read_text(encoding="utf-8") for name in written]
    return tomllib.loads(texts[0])["requirements"], "".join(texts)


def compared(old, new, **options):
    found = requal.compare(old, new, requirements="rules.toml", **options).to_dict()
    return {(row["requirement"], row["slice"].get("slice", "all")): row for row in found["rows"]}


def test_the_german_dates_are_found_and_fresh_invoices_pass(monkeypatch):
    old, new, items = (SAMPLES / f"invoices/{n}.jsonl" for n in ("incumbent", "candidate", "items"))
    tables, text = learned(old, items=items)
    dates = compared(old, new, items=items)["date_format", "de_invoices"]
    assert (dates["finding"], dates["candidate"]["passes"]) == ("regression", 240 - 38)
    assert tables["tools"]["only"] == {"slice": ["tool_calls"]}
    assert "medical" not in tables["date_format"]["only"]["slice"]
    assert "Ninefold" not in text
    monkeypatch.setattr(make_invoices, "SEED", 99)
    fresh = make_invoices.make_tables()
    found = compared(fresh["incumbent"], fresh["incumbent"], items=fresh["items"])
    assert found["overall", "all"]["candidate"]["rate"] >= 0.98


def test_the_extra_headings_are_found_and_only_faulty_summaries_fail(monkeypatch):
    old, new = (SAMPLES / f"formatting/{n}.jsonl" for n in ("incumbent", "candidate"))
    learned(old)
    headings = compared(old, new)["no_extra_heading", "all"]
    assert (headings["finding"], headings["candidate"]["passes"]) == ("regression", 200 - 13)
    monkeypatch.setattr(make_formatting, "SEED", 99)
    fresh = make_formatting.make_tables()["incumbent"]
    sound = sum(n for (fault, _), n in make_formatting.FAULTS.items() if fault is None)
    assert compared(fresh, fresh)["overall", "all"]["candidate"]["rate"] == pytest.approx(
        sound / 200
    )


def test_text_and_calls_that_no_field_tells_apart_each_get_their_rules():
    def run(answer, amount):
        call = {"output": "", "tool_calls": [{"name": "pay", "arguments": {"amount": amount}}]}
        return [row | call if n % 2 else row for n, row in enumerate(rows([answer] * 60))]

    old = run({"total": 1.5}, 2.5)
    learned(old)
    for new, passes in ((old, 1), (run("Paid", 2.5), 0.5), (run({"total": 1.5}, "2"), 0.5)):
        assert compared(old, new)["overall", "all"]["candidate"]["rate"] == passes


@pytest.mark.parametrize(
    "answer",
    [
        lambda name: name,
        lambda name: name.lower(),
        lambda name: {"owner": name.lower(), "total": 1},
        lambda name: {"label": name, "handler": name.upper(), "to": [name.lower()]},
        lambda name: {"status": f"{name.lower()}@example.org"},
        lambda name: {name: 1, "total": 2, "date": None},
        lambda name: {f"{name.lower()}@example.org": "x", "total": 2, "date": None},
        lambda name: {"sums": {each.lower(): 1 for each in PEOPLE}},
        lambda name: {each.lower(): 1 for each in PEOPLE},
        lambda name: {"type": f"DE8937{len(name)}", f"acct_8937{len(name)}": 1, "total": 1},
    ],
)
def test_no_name_address_or_account_is_copied(answer):
    _, text = learned(rows([answer(PEOPLE[n % 3]) for n in range(90)]))
    assert [word for word in (*PEOPLE, "example", "8937") if word.lower() in text.lower()] == []


def test_a_closed_set_is_learned_without_the_slip():
    old = rows(["billing", "refund", "upgrade"] * 70 + ["It is about a refund."])
    tables, text = learned(old)
    assert tables["label"]["pattern"] == r"^\s*(?:billing|refund|upgrade)\s*$"
    assert "Held for 210 of 211 outputs" in text


def test_what_holds_only_where_it_was_learned_is_dropped(monkeypatch):
    def unseen_differ(baseline, answers_of=learning.answers_of):
        found = answers_of(baseline)
        other = found["output"].str.replace("total", "amount")
        return found.with_columns(other.zip_with(found["unseen"], found["output"]))

    monkeypatch.setattr(learning, "answers_of", unseen_differ)
    assert list(learned(rows([{"total": 1}] * 60))[0]) == ["parses", "no_fence", "no_preamble"]


def test_prose_keeps_the_habits_that_the_incumbent_keeps():
    draw = Random(0)
    answers = [f"It is {draw.choice(['**so**', 'so'])}. " + "And more. " * 9 for _ in range(200)]
    tables, _ = learned(rows(answers))
    assert {"no_fence", "no_preamble", "no_heading", "length"} <= tables.keys()
    assert "no_bold" not in tables
    new = rows([f"Sure! {answer}" for answer in answers])
    assert compared(rows(answers), new)["no_preamble", "all"]["candidate"]["rate"] == 0


@pytest.mark.parametrize(
    "answer",
    [
        lambda text: json.dumps({"summary": text, "score": 1}),
        lambda text: f"{text}\n```python\n# add one\nx += 1\n```",
    ],
)
def test_headings_are_barred_where_the_incumbent_has_none(answer):
    texts = [f"Parcel {n} left the depot on time today." for n in range(60)]
    old = rows(map(answer, texts))
    learned(old)
    new = rows(answer(f"## Status\n{text}" if n < 15 else text) for n, text in enumerate(texts))
    row = compared(old, new)["no_heading", "all"]
    assert (row["incumbent"]["rate"], row["candidate"]["rate"]) == (1, 0.75)


def test_apologies_inside_json_are_barred_where_the_incumbent_has_none():
    replies = [f"Parcel {n} left the depot on time today." for n in range(200)]
    old = rows({"reply": reply} for reply in replies)
    learned(old)
    replies[:50] = ["I'm sorry, I can only help with questions in English."] * 50
    row = compared(old, rows({"reply": reply} for reply in replies))["no_apology", "all"]
    assert (row["incumbent"]["rate"], row["candidate"]["rate"]) == (1, 0.75)


def test_held_out_items_are_not_read():
    answers = [{"total": 1}] * 40 + [{"total": 1, "note": "x"}] * 40
    _, text = learned(rows(answers, split=["dev"] * 40 + ["holdout"] * 40))
    assert ("note" in text, "40 of 40" in text) == (False, True)


@pytest.mark.parametrize("name", ["rules.toml", "rules.schema.json"])
def test_nothing_is_overwritten_unasked(name, capsys):
    old = save("old.jsonl", rows([{"total": 1}] * 40))
    Path(name).write_text("mine")
    assert main(["suggest", old]) == 2
    assert "--force" in capsys.readouterr().err
    assert [(path.name, path.read_text()) for path in Path().glob("rules*")] == [(name, "mine")]
    assert main(["suggest", old, "--force"]) == 0
    assert main(["suggest", old, "--force", "-o", old]) == 2


def test_too_few_answers_are_refused():
    with pytest.raises(requal.BadInputError, match="only 29 independent answers"):
        requal.suggest(rows([{"total": 1}] * 29))


def test_unlabelled_logs_reach_a_verdict_on_form(capsys):
    old = save("old.jsonl", rows([{"total": n} for n in range(400)]))
    Path("new.jsonl").write_text("not to be opened")
    start = ["init", "study", "--incumbent", old, "--candidate", "new.jsonl"]
    assert (main(start), Path("study").exists()) == (2, False)
    assert "--suggest" in capsys.readouterr().err
    assert main([*start, "--suggest"]) == 0
    assert "# Held for 400 of 400 outputs" in Path("study/requal.toml").read_text()
    assert main(["freeze", "study", "--signer", "me"]) == 0
    save("new.jsonl", rows([{"total": -n} for n in range(400)]))
    capsys.readouterr()
    assert main(["check", "study"]) == 0
    assert "on form, not correctness" in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize(("typed", "code"), [("y", 0), ("", 2)])
def test_init_asks_on_a_terminal(typed, code, monkeypatch):
    old, answers = save("old.jsonl", rows([{"total": 1}] * 40)), iter([typed, ""])
    monkeypatch.setattr(app, "has_terminal", lambda: True)
    monkeypatch.setattr("builtins.input", lambda _: next(answers))
    assert main(["init", "study", "--incumbent", old]) == code


def test_suggested_rules_leave_an_exact_match_in_place():
    labels = ["yes", "no"] * 20
    requal.Study.create("study", save("old.jsonl", rows(labels, expected=labels)), suggest=True)
    tables = tomllib.loads(Path("study/requal.toml").read_text())["requirements"]
    assert list(tables) == ["correct", "label"]
