import pytest

from requal_tui import compare
from requal_tui.comparison.results import WHOLE
from requal_tui.config.reading import Reading
from requal_tui.config.settings import Holdout
from requal_tui.study.comparing import compare_runs
from requal_tui.triage.failures import causes, drops
from requal_tui.triage.items.sheet import SheetCell
from requal_tui.triage.items.tree import BranchKind, findings_of, tree_of
from requal_tui.triage.items.values import own_values
from tests.triage.runs import written

RULES = {
    "parses": {"kind": "json"},
    "date": {"kind": "regex", "field": "date", "pattern": r"^\d{4}-\d\d-\d\d$"},
}
GOOD, FENCED = '{"date": "2026-11-03"}', '```\n{"date": "2026-11-03"}\n```'


def outputs(*texts):
    return [{"output": text, "input": f"Read bill {n}"} for n, text in enumerate(texts)]


def dotted(days):
    return [f'{{"date": "{day}.11.2026"}}' for day in days]


def compared(folder, old, new, requirements=None, **settings):
    return compare_runs(written(folder, old, new, requirements, **settings))


def ids(result, items):
    return result.comparison.baseline.items["id"].gather(items).to_list()


def causes_in(result, cell):
    tree = tree_of(findings_of(result).further(), cell)
    return [
        (heading.name, cause)
        for heading in tree
        for cause in heading.children
        if cause.kind is BranchKind.CAUSE
    ]


def listed(result, cell):
    return [
        (name, cause.name, cause.counts, ids(result, cause.listing.items))
        for name, cause in causes_in(result, cell)
    ]


@pytest.fixture
def result(tmp_path):
    old = outputs(*[GOOD] * 5, FENCED, FENCED)
    new = outputs(FENCED, FENCED, *dotted((13, 14, 15)), GOOD, FENCED)
    return compared(tmp_path, old, new, RULES)


def test_a_cause_that_breaks_two_requirements_is_listed_once_and_the_cell_picks_its_items(
    result,
):
    fence = "2 requirements", "code fence", (2, 3)
    assert listed(result, SheetCell.REGRESSED) == [
        ("date", "DD.MM.YYYY", (0, 3), ["i2", "i3", "i4"]),
        (*fence, ["i0", "i1"]),
    ]
    assert listed(result, SheetCell.FIXED) == [(*fence, ["i5"])]
    assert listed(result, SheetCell.NEITHER) == [(*fence, ["i6"])]
    assert listed(result, SheetCell.BOTH) == []


def test_a_row_shows_what_sets_its_item_apart(result):
    (_, dates), (_, fences) = causes_in(result, SheetCell.REGRESSED)
    assert own_values(dates, 0, 9) == {2: "13.11.2026", 3: "14.11.2026", 4: "15.11.2026"}
    assert own_values(fences, 0, 9) == {0: "0", 1: "1"}  # the outputs are alike, the inputs not


def test_before_the_groups_are_found_the_outlines_cause_already_leads_the_items(result):
    causes.cause_of_drop(result.comparison, WHOLE, "overall")
    [every] = tree_of(findings_of(result), SheetCell.REGRESSED)
    assert every.kind is BranchKind.EVERY
    assert ids(result, every.listing.items) == ["i2", "i3", "i4", "i0", "i1"]


def test_a_cause_that_is_no_group_has_a_branch_with_the_counts_of_its_sentence(tmp_path):
    old = [{"output": '{"city": "A", "n": 1}', "passed": True}] * 9
    new = [{"output": '{"n": 1}', "passed": False}] * 6 + old[6:]
    _, main = causes_in(compared(tmp_path, old, new), SheetCell.REGRESSED)[0]
    assert (main.name, main.counts, len(main.listing)) == ('left out the key "city"', (0, 6), 6)
    assert main.about.startswith('6 answers left out the key "city", up from 0')


def test_a_cause_found_in_a_sample_lists_all_its_items(tmp_path, monkeypatch):
    monkeypatch.setattr(drops, "MOST_ITEMS", 10)
    result = compared(tmp_path, outputs(*[GOOD] * 15), outputs(*dotted(range(13, 28))), RULES)
    [(_, main)] = causes_in(result, SheetCell.REGRESSED)
    assert (main.counts, len(main.listing)) == ((0, 15), 15)


def test_a_sampled_cause_is_not_listed_again_under_its_requirements_name(tmp_path, monkeypatch):
    monkeypatch.setattr(drops, "MOST_ITEMS", 10)
    old, new = ([{"output": said, "expected": "yes"}] * 15 for said in ("yes", "no"))
    result = compared(tmp_path, old, new, {"right": {"kind": "equals_expected"}})
    [(_, main)] = causes_in(result, SheetCell.REGRESSED)
    assert (main.counts, len(main.listing)) == ((0, 15), 15)


def test_held_out_items_are_in_no_branch(tmp_path):
    old = [{"output": GOOD, "split": split} for split in ("test", "dev")]
    result = compared(
        tmp_path, old, outputs(*dotted((13, 14))), RULES, holdout=Holdout(split="test")
    )
    tree = tree_of(findings_of(result).further().further(), SheetCell.ALL)
    assert [ids(result, branch.listing.items) for branch in tree] == [["i1"]] * 4


def test_each_of_two_unpaired_runs_has_its_own_failures(tmp_path):
    old, new = outputs(GOOD, FENCED), outputs(*dotted((13,)), GOOD)
    result = compared(tmp_path, old, new, RULES, reading=Reading(unpaired=True))
    assert [row[1:] for row in listed(result, SheetCell.NEW_FAIL)] == [
        ("DD.MM.YYYY", (0, 1), ["i0"])
    ]
    assert [row[1:] for row in listed(result, SheetCell.OLD_FAIL)] == [
        ("code fence", (1, 0), ["i1"])
    ]


def test_the_fields_that_differ_are_listed_with_nothing_scored():
    result = compare(outputs(GOOD, GOOD), outputs(GOOD, *dotted((13,))))._result
    tree = tree_of(findings_of(result).further(), SheetCell.ALL)
    fields = [
        child for branch in tree for child in branch.children if child.kind is BranchKind.FIELD
    ]
    assert [(field.name, [*field.listing.items]) for field in fields] == [("date", [1])]
