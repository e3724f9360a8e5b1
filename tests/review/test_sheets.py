import csv
import json
import subprocess

import pytest
from pytest import approx

from requal_tui import BadInputError, Review
from tests.review.reviews import files, lenient_runs, truth
from tests.runs.containers.test_workbook import book
from tests.studies import requal


class Desk:
    """Two runs, a labels file and a sheet, driven through the command line."""

    def __init__(self, folder, old, new):
        self.runs, self.sheet = files(folder, old, new), folder / "sheet.csv"
        self.labels = ("--labels", folder / "team.labels")

    def review(self, *options):
        return requal("review", *self.runs, *self.labels, *options)

    def export(self, *options):
        ran = self.review("--export", self.sheet, *options)
        assert ran.code == 0, ran.err
        with self.sheet.open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    def save(self, rows, encoding="utf-8", **dialect):
        with self.sheet.open("w", encoding=encoding, errors="replace", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]), **dialect)
            writer.writeheader()
            writer.writerows(rows)

    def take(self, rows, *options, **saving):
        self.save(rows, **saving)
        return self.review("--import", self.sheet, "--format", "json", *options)


def graded(rows):
    return [r | {f"{s}_ok": "yes" if "good" in r[s] else "No" for s in "ab"} for r in rows]


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path, *lenient_runs())


def test_a_reordered_sheet_gives_the_true_change(desk):
    rows = desk.export("-n", 100)
    assert list(rows[0]) == ["id", "input", "a", "b", "a_ok", "b_ok"]
    assert not {"old-1", "new-2", "passed"} & {word for row in rows for word in row.values()}
    assert desk.take(graded(rows)[::-1], delimiter=";").json["imported"]["added"] == 100
    ran = requal("compare", *desk.runs, *desk.labels)
    assert "By people's labels the score fell 20.0 points" in ran.out
    assert "Not as it stands" in ran.out
    assert "The judge favours the candidate." in " ".join(ran.out.split())


def test_leaving_rows_blank_does_not_choose_the_sample(desk):
    rows = desk.export("-n", 60)
    kept = [row for row in graded(rows) if "bad reply" not in row["a"] + row["b"]]
    first_bad = next(n for n, row in enumerate(rows) if "bad reply" in row["a"] + row["b"])
    reviewed = desk.take(kept).json["reviewed"]
    assert (reviewed["labelled"], reviewed["delta"]) == (first_bad, None)
    assert desk.export("-n", 1)[0]["id"] == rows[first_bad]["id"]


def test_preferences_are_never_a_pass_rate(desk):
    rows = desk.export("--prefer", "-n", 100)
    for row in rows:
        row["better"] = "B " if "bad" in row["a"] else "a" if "bad" in row["b"] else "Same"
    reviewed = desk.take(rows).json["reviewed"]
    assert (reviewed["delta"]["value"], reviewed["candidate"]) == (approx(-0.2), None)
    said = " ".join(desk.review().out.split())
    assert "People prefer the incumbent on a net 20.0% of items" in said
    assert "for the candidate)" in said


def test_text_stays_text_and_survives_the_round_trip(tmp_path):
    texts = ["=1+1", "@x", "007", "1/2", "mar-1", "1e5", "TRUE", "'quoted", 'é "日"\r\n\x1b;', "17"]
    old = [{"id": text, "output": f"{text} ", "passed": True} for text in texts]
    old[8]["id"], old[9]["output"] = "long", "word " * 9000
    desk = Desk(tmp_path, old, [row | {"output": "other"} for row in old])
    rows = desk.export()
    assert {row["id"] for row in rows} == {*(f"'{text}" for text in texts[:8]), "long", "17"}
    assert {"'=1+1 ", "'007 "} <= {row[side] for row in rows for side in "ab"}
    assert max(len(row[side]) for row in rows for side in "ab") < 32_767
    for row in rows:
        row |= {"a_ok": row["a"] != "other", "b_ok": row["b"] != "other"}
    taken = desk.take(rows, "--encoding", "cp1252", encoding="cp1252").json
    assert (taken["imported"]["added"], taken["reviewed"]["delta"]["value"]) == (10, -1)


def test_a_sheet_has_a_byte_order_mark_windows_line_ends_and_bare_blanks(tmp_path):
    old = [{"id": "q", "output": 'a,"b"\nc', "passed": True}]
    desk = Desk(tmp_path, old, [old[0] | {"output": "é"}])
    desk.export()
    head, quoted = "\ufeffid,input,a,b,a_ok,b_ok\r\n", '"a,""b""\nc"'
    either_side = f"{head}q,,{quoted},é,,\r\n", f"{head}q,,é,{quoted},,\r\n"
    assert desk.sheet.read_bytes().decode() in either_side


def test_a_sheet_comes_back_as_a_workbook(desk, tmp_path):
    rows = desk.export("-n", 100)
    cells = [[*list(r.values())[:4], "good" in r["a"], int("good" in r["b"])] for r in rows]
    (saved := tmp_path / "sheet.xlsx").write_bytes(book(Pairs=[list(rows[0]), *cells]))
    taken = desk.review("--import", saved, "--format", "json").json
    assert taken["reviewed"]["delta"]["value"] == approx(-0.2)


def test_a_sheet_of_an_earlier_run_is_void(desk, tmp_path):
    rows = graded(desk.export("-n", 5))
    old, new = lenient_runs()
    files(tmp_path, old, [row | {"output": row["output"] + "!"} for row in new])
    assert "its answers are void" in desk.take(rows).err


def test_answers_that_were_not_imported_are_not_overwritten(desk):
    desk.save(graded(desk.export("-n", 5)))
    assert "not imported" in desk.review("--export", desk.sheet).err


@pytest.mark.parametrize(
    "typed",
    [
        {"a_ok": "yes"},
        {"remark": "ask legal"},
        {"a_ok": "yes", "b_ok": "no", "notes": "ask legal"},
        {"a_ok": "yes", "b_ok": "no", "": "要確認"},
        {"input": "question (ask legal)"},
        {"id": "", "remark": "ask legal"},
    ],
    ids=str,
)
def test_what_was_typed_and_is_not_in_the_labels_is_never_overwritten(desk, typed):
    first, *others = desk.export("-n", 3)
    desk.take([first | typed, *others], delimiter=";")
    saved = desk.sheet.read_bytes()
    ran = desk.review("--export", desk.sheet)
    assert (ran.code, desk.sheet.read_bytes()) == (2, saved)
    assert "write to another file" in ran.err


@pytest.mark.parametrize(("above", "below"), [("Ask legal\n\n", ""), ("", ",,,,,,ask legal\n")])
def test_text_around_the_table_is_never_overwritten(desk, above, below):
    desk.export("-n", 3)
    saved = above + desk.sheet.read_text("utf-8-sig") + below
    desk.sheet.write_text(saved)
    assert (desk.review("--export", desk.sheet).code, desk.sheet.read_text()) == (2, saved)


def test_a_long_remark_is_kept_whole_and_an_imported_sheet_is_replaced(desk):
    remark = "word " * 400 + "end"
    desk.export("-n", 3)
    rows = graded(desk.export("-n", 3))
    desk.take([rows[0] | {"remark": remark}, *rows[1:]], delimiter=";")
    assert remark in desk.labels[1].read_text()
    assert not {row["id"] for row in desk.export("-n", 3)} & {row["id"] for row in rows}


def git(folder, *arguments):
    named = ("-c", "user.name=a", "-c", "user.email=a@example.com", "-c", "commit.gpgsign=false")
    return subprocess.run(["git", *named, *arguments], cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize("by_union", [True, False])
def test_labels_from_two_branches_merge(desk, tmp_path, by_union):
    if by_union:
        assert requal("init", tmp_path, "--incumbent", desk.runs[0]).code == 0
    rows = graded(desk.export("-n", 10))
    desk.labels[1].unlink()
    git(tmp_path, "init", "-b", "base")
    git(tmp_path, "commit", "--allow-empty", "-m", "base")
    for name, own in (("one", rows[:5]), ("two", rows[5:])):
        git(tmp_path, "checkout", "-b", name, "base")
        desk.take(own, "--reviewer", name)
        git(tmp_path, "add", "team.labels")
        git(tmp_path, "commit", "-m", name)
    merged = git(tmp_path, "-c", "merge.conflictStyle=diff3", "merge", "--no-edit", "one")
    assert (merged.returncode == 0) == by_union
    assert desk.review("--format", "json").json["reviewed"]["labelled"] == 10


def test_a_new_study_keeps_runs_and_sheets_out_of_git_and_its_own_files_in(desk, tmp_path):
    (tmp_path / "shape.json").write_text('{"type": "object"}')
    (tmp_path / "rules.toml").write_text(
        '[requirements.shape]\nkind = "schema"\nschema = "shape.json"'
    )
    study, rules = tmp_path / "study", ("--requirements", tmp_path / "rules.toml")
    assert requal("init", study, "--incumbent", desk.runs[0], *rules).err == ""
    private = [f"batch.{suffix}" for suffix in ("csv", "xlsx", "ods", "txt", "json", "xml")]
    own = ["requal.toml", "requal.ledger", "requal.labels", "shape.json", "new.schema.json"]
    git(study, "init")
    assert git(study, "check-ignore", *private, *own).stdout.split() == private


def test_an_unreadable_answer_is_named_and_nothing_is_stored(desk):
    rows = graded(desk.export("-n", 5))
    rows[3]["b_ok"] = "perhaps"
    assert 'sheet.csv:5: b_ok is "perhaps"' in desk.take(rows).err
    rows[3]["b_ok"], rows[4]["a_ok"] = "skip", ""
    taken = desk.take(rows).json
    assert taken["imported"] == {"added": 4, "unchanged": 0, "blank": 1, "outdated": 0}
    assert taken["reviewed"]["skipped"] == 1


def test_two_people_get_their_own_batches_and_are_compared_where_they_overlap(desk):
    first, second = (desk.export("-n", 5, "--reviewer", name) for name in ("one", "two"))
    assert not {row["id"] for row in first} & {row["id"] for row in second}
    desk.take(graded(first), "--reviewer", "one")
    unsure = [*graded(first)[:2], first[2] | {"a_ok": 0, "b_ok": 0}]
    assert desk.take(unsure, "--reviewer", "two").json["reviewed"]["overlap"] == {
        "pairs": 3,
        "agreed": 2,
    }


def test_python_can_review_runs_with_no_judge(tmp_path):
    runs = ([{k: r[k] for k in ("id", "output")} for r in run] for run in lenient_runs(3, 2, 0, 1))
    review = Review(*runs, labels=tmp_path / "labels")
    with pytest.raises(BadInputError, match="takes grade"):
        review.prefer(review.next_pair(), "a")
    while pair := review.next_pair():
        review.grade(pair, a_ok=truth(pair)[0], b_ok=truth(pair)[1])
    reviewed = review.status().to_dict()["reviewed"]
    assert (reviewed["delta"]["value"], reviewed["agreement"]) == (approx(-1 / 6), None)


def test_transcripts_read_alike_whichever_provider_wrote_them(tmp_path):
    def run(messages, last):
        ends = ({"role": "assistant", "content": end} for end in ("Done.", last))
        return [{"id": n, "passed": True, "messages": [*messages, e]} for n, e in enumerate(ends)]

    asked = {"role": "user", "content": "Pay."}
    call = {"id": "call_1", "function": {"name": "pay", "arguments": json.dumps({"sum": 5})}}
    old = [asked, {"role": "assistant", "tool_calls": [call]}, {"role": "tool", "content": "paid"}]
    use = {"type": "tool_use", "id": "toolu_1", "name": "pay", "input": {"sum": 5}}
    new = [
        asked,
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm."}, use]},
        {"role": "user", "content": [{"type": "tool_result", "content": "paid"}]},
    ]
    (row,) = Desk(tmp_path, run(old, "Yes."), run(new, "No.")).export()
    steps = 'calls pay {"sum": 5}\n\ntool: paid\n\nassistant: '
    assert {row["a"], row["b"]} == {f"{steps}Yes.", f"{steps}No."}
