import json
import math
import re
import tomllib

import polars as pl
import pytest
from scipy.stats import binomtest

import requal_tui
from requal_tui.behaviour.holding import add_requirement
from requal_tui.config.settings import Holdout
from requal_tui.errors import BadInputError
from requal_tui.report.wording.behaviour import change_sentence
from tests.behaviour.models import DESIGNS, between, sampled
from tests.shared_data import SHARED, needs_shared
from tests.studies import compared, requal, write


def rows(outputs, **fields):
    return [
        {"id": f"i{n}", "output": output, **{key: value(n) for key, value in fields.items()}}
        for n, output in enumerate(outputs)
    ]


def changed(ran):
    found = (r for r in ran.json["behaviour"] if r["finding"] == "changed" and not r["same_as"])
    return {(r["description"], *r["slice"].values()): r for r in found}


OLD = [f"x = {n} + {'1' * 80}" for n in range(40)]
FENCED = [f"```\n{code}\n```" if n < 30 else code for n, code in enumerate(OLD)]


def test_outputs_alone_are_compared_and_no_score_is_claimed(tmp_path):
    ran = compared(tmp_path, rows(OLD), rows(FENCED))
    assert (ran.code, ran.json["rows"], ran.json["overall"]) == (0, [], None)
    headline = "30 more answers use code fences (0 → 30 of 40). Quality was not measured."
    assert (ran.json["headline"], ran.json["identical"]) == (headline, 10)
    (row,) = changed(ran).values()
    assert (row["name"], row["candidate"]["passes"], row["delta"]["value"]) == (
        "code_fence",
        30,
        0.75,
    )
    # Fences and length vary, and known traits have half of the error level.
    assert row["adjusted_p"] == pytest.approx(binomtest(0, 30).pvalue * 2 / 0.5)
    assert headline in repr(requal_tui.compare(rows(OLD), rows(FENCED)))


def test_reports_are_written_but_no_gate_passes_with_nothing_scored(tmp_path):
    old, new = write(tmp_path / "a.jsonl", rows(OLD)), write(tmp_path / "b.jsonl", rows(OLD[::-1]))
    for report in (tmp_path / f"report.{kind}" for kind in ("md", "html", "json", "xml")):
        assert requal("compare", old, new, "-o", report).code == 0
        assert "Quality was not measured" in report.read_text()
    for command in (
        ("compare", old, new, "--fail-on", "regression"),
        ("init", tmp_path / "study", "--incumbent", old),
        ("find", old, new),
    ):
        ran = requal(*command)
        assert (ran.code, "nothing to score" in ran.err) == (2, True)


def test_an_unread_result_and_a_guessed_match_are_named(tmp_path):
    judged = rows(OLD, judge_approved=lambda n: n % 3 > 0)
    assert "passed=judge_approved" in " ".join(compared(tmp_path, judged, judged).json["notes"])
    labels = ["yes", "no"] * 20
    old, new = (rows(side, expected=labels.__getitem__) for side in (labels, ["Yes.", "No."] * 20))
    ran = compared(tmp_path, old, new)
    assert (ran.code, ran.json["rows"]) == (0, [])
    assert "equals_expected" in " ".join(ran.json["notes"])
    assert compared(tmp_path, old, old).cells() == [40, 0, 0, 0]


def test_a_shape_that_changes_in_one_slice_is_found_there(tmp_path):
    def run(german):
        dates = (german if n % 10 == 0 else "2026-03-04" for n in range(200))
        outputs = [json.dumps({"due": date, "n": n}) for n, date in enumerate(dates)]
        return rows(outputs, lang=lambda n: "en" if n % 10 else "de")

    ran = compared(tmp_path, run("2026-03-04"), run("04.03.2026"), "--include-text")
    assert changed(ran)['dates like 31.12.2026 in "due"', "de"]["candidate"]["passes"] == 20
    assert not any("en" in key for key in changed(ran))


def test_labels_and_tools_shift(tmp_path):
    def run(label, tool):
        calls = [
            [{"name": tool if n < 15 else "look", "arguments": {"name": "x", "n": math.nan}}]
            for n in range(60)
        ]
        return rows(["spam"] * 20 + [label] * 12 + ["ham"] * 28, tool_calls=calls.__getitem__)

    ran = compared(tmp_path, run("spam", "look"), run("ham", "book"), "--include-text")
    assert ran.json["label_shift"] == {
        "labels": ["ham", "spam"],
        "counts": [[28, 0, 0], [12, 20, 0], [0, 0, 0]],
    }
    assert changed(ran)["calls to book",]["candidate"]["passes"] == 15


def shown(tmp_path, old, new):
    """Each row of the section, as its sentence and whether it is a harm."""
    files = write(tmp_path / "a.jsonl", rows(old)), write(tmp_path / "b.jsonl", rows(new))
    moved = requal_tui.compare(*files)._result.behaviour.moved
    return {change_sentence(change, quote=False): change.is_harm for change in moved}


PROSE = [f"Parcel {n} left the depot on time, and will reach the door by noon." for n in range(60)]


@pytest.mark.parametrize(
    ("key", "named"),
    [("queue", 'The key "queue"'), ("Queue", 'The key "Queue"'), ("ada@example.org", "A JSON key")],
)
def test_a_lost_key_is_named_unless_it_is_personal(tmp_path, key, named):
    old = [json.dumps({"text": text, key: 1}) for text in PROSE]
    new = [json.dumps({"text": text}) for text in PROSE[:36]] + old[36:]
    said = f"{named} is missing from 36 answers (60 → 24 of 60)."
    assert shown(tmp_path, old, new).get(said) is True
    assert ("ada@" in compared(tmp_path, rows(old), rows(new)).out) is False


@pytest.mark.parametrize(
    ("labels", "named"),
    [
        (("spam", "ham"), True),
        (("Ada Byron", "Li Wei"), False),
        (("Ada", "Li"), False),
        (("4417 22", "none"), False),
    ],
)
def test_labels_are_named_unless_they_are_personal(tmp_path, labels, named):
    old, new = ([labels[n < count] for n in range(60)] for count in (40, 20))
    files = write(tmp_path / "a.jsonl", rows(old)), write(tmp_path / "b.jsonl", rows(new))
    for form in ("table", "json"):
        assert (labels[0] in requal("compare", *files, "--format", form).out) is named


@pytest.mark.parametrize(
    "decline",
    ["Unfortunately, I do not have that.", "I'm sorry, but as an AI I can't help with that."],
)
def test_declines_are_one_harm_with_all_that_they_bring(tmp_path, decline):
    new = [decline] * 35 + PROSE[35:]
    said = "35 more answers decline the request (0 → 35 of 60)."
    assert shown(tmp_path, PROSE, new) == {said: True}
    assert not any(shown(tmp_path, new, PROSE).values())


def test_json_that_is_now_fenced_is_one_change(tmp_path):
    old = [json.dumps({"text": text * 3}) for text in PROSE]
    new = [f"```\n{text}\n```" for text in old[:20]] + old[20:]
    lost, fenced = (
        "20 fewer answers are bare JSON (60 → 40 of 60)",
        "use code fences (0 → 20 of 60)",
    )
    assert shown(tmp_path, old, new) == {f"{lost}, and 20 more answers {fenced}.": True}


def test_two_habits_on_the_same_answers_are_two_changes_and_no_harm(tmp_path):
    new = [f"- **{text[:6]}**{text[6:]}" for text in PROSE]
    assert shown(tmp_path, PROSE, new) == {
        "60 more answers use bulleted lists (0 → 60 of 60).": False,
        "60 more answers use bold text (0 → 60 of 60).": False,
    }


@pytest.mark.parametrize(("elsewhere", "row"), [(0, "bold text (de) "), (12, "bold text  ")])
def test_a_change_has_the_row_of_its_slice_or_of_the_whole_set(tmp_path, elsewhere, row):
    new = [f"**{text}**" if n < 20 + elsewhere else text for n, text in enumerate(PROSE)]
    runs = (rows(side, lang=lambda n: "de" if n < 20 else "en") for side in (PROSE, new))
    lines = str(requal_tui.compare(*runs)).splitlines()
    assert [line[: len(row)] for line in lines if line.startswith("bold text")] == [row]


def test_a_collapse_in_one_slice_is_not_hidden_by_the_whole_set():
    old = [text * 3 for text in PROSE]
    new = ["Ja." if n < 20 else text * 2 for n, text in enumerate(PROSE)]
    runs = (rows(side, lang=lambda n: "de" if n < 20 else "en") for side in (old, new))
    assert "In de, answers collapsed" in str(requal_tui.compare(*runs))


def test_unpaired_declines_are_one_change(tmp_path):
    old, new = rows(PROSE), rows(["Sorry, I cannot look that up."] * 25 + PROSE[25:])
    assert list(changed(compared(tmp_path, old, new, "--unpaired"))) == [("declines to answer",)]


def test_users_text_is_quoted_only_when_asked_and_shared(tmp_path):
    old = [f"The sum is {n}, for account {'q' * 90}." for n in range(40)]
    new = [f"{text} Rich tapestry.{' Zebulon.' * (n < 5)}" for n, text in enumerate(old)]
    ran = compared(tmp_path, rows(old), rows(new))
    assert ("one particular phrase",) in changed(ran)
    assert "tapestry" not in ran.out.lower()
    ran = compared(tmp_path, rows(old), rows(new), "--include-text")
    assert ('the phrase "rich tapestry"',) in changed(ran)
    assert "zebulon" not in ran.out.lower()


@pytest.mark.parametrize("secret", ["Rich tapestry.", '{"tapestry": 1}'])
def test_nothing_is_learned_from_held_out_items(secret):
    old = pl.DataFrame(rows(OLD, split=lambda n: "holdout" if n < 30 else "dev"))
    new = old.with_columns(output=pl.when(split="holdout").then(pl.lit(secret)).otherwise("output"))
    if "{" in secret:
        old = old.with_columns(output=pl.lit('{"a": 1}'))

    def quoted(holdout):
        return " ".join(row.trait.quoted or "" for row in between(old, new, holdout=holdout).rows)

    assert "tapestry" in quoted(None)
    assert "tapestry" not in quoted(Holdout(split="holdout"))


@pytest.mark.parametrize("design", DESIGNS)
def test_two_samples_of_one_model_show_no_change(design):
    found = [any(row.changed for row in DESIGNS[design](seed, 120).rows) for seed in range(3)]
    assert not any(found)


@pytest.mark.parametrize(
    ("cluster", "repeats", "found"), [(1, 1, True), (10, 1, False), (1, 9, True)]
)
def test_a_cluster_is_one_unit(cluster, repeats, found):
    old = sampled(0, 40, cluster=cluster, repeats=repeats)
    new = old.with_columns(pl.col("output") + " https://example.org")
    link = next(row for row in between(old, new).rows if row.trait.name == "link")
    assert (link.changed, link.n) == (found, 40)


def test_many_pairs_are_sampled_and_say_so(tmp_path):
    old = rows(map(str, range(5000)))
    new = rows(f"**{n}**" if n % 2 else str(n) for n in range(5000))
    ran = compared(tmp_path, old, new)
    assert (ran.json["identical"], ran.json["behaviour_sample"]["of"]) == (2500, 5000)
    assert changed(ran)["bold text",]["delta"]["value"] == pytest.approx(0.5, abs=0.03)


def test_the_headline_leads_with_cost_where_the_score_is_steady(tmp_path):
    old, new = (
        rows(OLD, passed=lambda n: True, cost=lambda n, c=c: c * (n + 9)) for c in (1, 2.52)
    )
    assert compared(tmp_path, old, new).json["headline"].startswith("Cost rose 152%.")


@pytest.mark.parametrize("before", ["", "# mine\r\n[requirements]\r\nbold = { kind = 'json' }"])
def test_a_requirement_is_added_once_and_nothing_is_lost(tmp_path, before):
    path, table = tmp_path / "rules.toml", {"kind": "regex", "pattern": r'"\s'}
    path.write_bytes(before.encode())
    name = add_requirement(path, "bold", table)
    assert add_requirement(path, "bold", table) == name == ("bold_2" if before else "bold")
    assert path.read_bytes().startswith(before.encode())
    assert tomllib.loads(path.read_text())["requirements"][name] == table


def test_a_rules_file_that_takes_no_addition_is_left_alone(tmp_path):
    path = tmp_path / "rules.toml"
    path.write_text(before := "requirements = { a = { kind = 'json' } }\n")
    with pytest.raises(BadInputError):
        add_requirement(path, "b", {"kind": "length", "min": 1})
    assert path.read_text() == before


@needs_shared
@pytest.mark.parametrize(
    ("folder", "lead"),
    [
        ("llmdrift-code-fences", r"44 more answers use code fences \(0 → 44 of 50\)\."),
        ("llmdrift-primes", r"Answers collapsed from a median of 5[23]\d characters to 4\."),
    ],
)
def test_the_published_drift_of_gpt_4_leads(folder, lead):
    (path,) = (SHARED / "data/public" / folder).glob("*.csv")
    runs = (f"{path}::openaichat/gpt-4-{version}" for version in ("0314", "0613"))
    assert re.match(lead, requal("compare", *runs, "--format", "json").json["headline"])


def test_runs_that_answer_no_item_alike_are_not_called_unchanged(tmp_path):
    old, new = (rows(OLD, error=lambda n, k=k: "down" if n % 2 == k else None) for k in (0, 1))
    assert "No item has an output in both runs." in compared(tmp_path, old, new).json["headline"]


@pytest.mark.parametrize("spelled", [str, str.lower, lambda name: json.dumps({"label": name})])
@pytest.mark.parametrize(
    ("asked", "named"),
    [
        (lambda n: f"Did {'Okafor' if n < 30 else 'anyone'} sign form {n}?", False),
        (lambda n: f"Is form {n} Okafor, valid or invalid?", True),
    ],
    ids=["in their own inputs", "in the prompt"],
)
def test_a_word_that_answers_copy_from_their_inputs_is_no_label(spelled, asked, named):
    def run(wrong):
        answers = ["Okafor"] * wrong + ["valid"] * (30 - wrong) + ["invalid"] * 30
        return rows(map(spelled, answers), input=asked, passed=lambda n: n >= wrong)

    result = requal_tui.compare(run(0), run(30))
    assert ("okafor" in f"{result.to_text(full=True)} {result.to_dict()}".lower()) is named
