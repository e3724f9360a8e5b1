from concurrent.futures import ThreadPoolExecutor

import pytest

from requal_tui.config.settings import NOTES_FILE, Holdout
from requal_tui.errors import BadInputError
from requal_tui.study.scaffold import create_study
from requal_tui.triage.notes import Notebook, OnGroup, OnItem, triage_notes
from tests.triage.runs import written


def reopened(folder):
    notebook = Notebook(folder)
    notebook.read()
    return {str(subject): note.tag for subject, note in notebook.notes.items()}


def test_notes_survive_a_restart_and_can_be_changed_or_removed(tmp_path):
    notebook = Notebook(tmp_path)
    notebook.put(OnItem("007"), "bad label")
    notebook.put(OnItem("7"), "bad label")
    notebook.put(OnItem("a\u2028b"), "real regression")
    notebook.put(OnGroup.of("parses", 'opens with "Dear Ms…"', "other opening"), "validator bug")
    notebook.put(OnItem("007"), " größer\nals  gedacht ")
    notebook.put(OnItem("7"), "")
    assert reopened(tmp_path) == {
        "parses: other opening": "validator bug",
        "007": "größer als gedacht",
        "a\u2028b": "real regression",
    }
    assert "Dear" not in (tmp_path / NOTES_FILE).read_text(encoding="utf-8")


def test_writers_at_the_same_time_lose_no_note(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: Notebook(tmp_path).put(OnItem(str(n)), "seen"), range(8)))
    assert reopened(tmp_path) == dict.fromkeys("01234567", "seen")


@pytest.mark.parametrize(
    ("line", "message"),
    [("<<<<<<< HEAD", "is not a note"), ('{"format": 2}', "upgrade requal"), ("[]", "not a note")],
)
def test_a_damaged_file_is_named_and_not_written_over(tmp_path, line, message):
    (tmp_path / NOTES_FILE).write_text(f"\n{line}\n")
    with pytest.raises(BadInputError, match=f"requal.notes:2: .*{message}"):
        Notebook(tmp_path).put(OnItem("a"), "seen")
    assert (tmp_path / NOTES_FILE).read_text() == f"\n{line}\n"


def test_a_note_changes_no_result_and_follows_its_item_through_a_top_up(tmp_path):
    old, new = ([{"id": n, "passed": n != lost} for n in "abc"] for lost in ("", "b"))
    study = create_study(tmp_path / "study", written(tmp_path, old, new))
    study.freeze("release-owner")
    before, ledger = study.check(), (study.folder / "requal.ledger").read_bytes()
    notebook = Notebook(study.folder)
    notebook.put(OnItem("b"), "bad label")
    assert study.check().comparison.rows == before.comparison.rows
    assert (study.folder / "requal.ledger").read_bytes() == ledger

    added = [{"id": "0", "passed": True}]
    written(tmp_path, added + old, added + new)
    assert notebook.item_tags(study.check().comparison).rows() == [(2, "bad label")]


def test_a_note_on_a_held_out_item_is_kept_out_of_reports(tmp_path):
    run = [{"passed": True, "split": split} for split in ("test", "dev")]
    study = create_study(
        tmp_path / "study", written(tmp_path, run, run, holdout=Holdout(split="test"))
    )
    study.freeze("release-owner")
    for item in ("i0", "i1"):
        Notebook(study.folder).put(OnItem(item), "seen")
    assert [note.subject for note in triage_notes(study.check())] == ["i1"]
