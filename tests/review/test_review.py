from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from pytest import approx

from requal_tui.errors import BadInputError
from requal_tui.frozen import replace
from requal_tui.review.review import Review
from requal_tui.review.store import Mode, read_labels
from requal_tui.stats.paired import tango
from tests.review.reviews import comparison_of, label_first, lenient_runs, truth


@pytest.fixture(scope="module")
def comparison(tmp_path_factory):
    return comparison_of(tmp_path_factory.mktemp("runs"), *lenient_runs())


@pytest.fixture
def review(comparison, tmp_path):
    return Review(comparison, tmp_path / "requal.labels")


def test_all_labels_give_the_true_change_and_the_judges_lean(review):
    label_first(review, 100)
    found = review.reviewed()
    delta, agreement = found.whole.delta, found.agreement
    expected = map(float, tango(regressed=30, fixed=10, n=100, alpha=0.05))
    assert (delta.value, delta.low, delta.high) == approx((-0.2, *expected), abs=1e-6)
    assert (found.whole.incumbent.value, found.whole.candidate.value) == approx((0.9, 0.7))
    assert (agreement.incumbent, agreement.candidate, agreement.favours) == (1, 0.8, "candidate")
    assert agreement.disagreements == tuple(f"q{n}" for n in range(70, 90))
    assert [(row.labelled, row.delta.value) for row in found.by_slice] == [(50, approx(-0.2))] * 2
    assert review.next_pair("anyone") is None


def test_every_cell_leads_the_order_and_sides_are_shuffled(review):
    cells = review.pairs.frame["cell"]
    assert Counter(cells[item] for item in review.queue()[:15]) == {0: 5, 1: 5, 2: 5}
    assert 30 < sum("reply" in review.show(item).a for item in review.queue()) < 70
    assert review.queue() != Review(review.pairs.comparison, review.path, seed=1).queue()


def test_identical_outputs_are_ties_and_never_shown(tmp_path):
    review = Review(comparison_of(tmp_path, *lenient_runs(tied=100)), tmp_path / "labels")
    assert len(label_first(review, 200)) == 100
    found = review.reviewed()
    assert (found.ties, found.whole.delta.value) == (100, approx(-0.1))
    assert found.whole.incumbent.value is None


def test_labels_after_a_hole_wait(review):
    pairs = [review.show(item) for item in review.queue()[:40]]
    review.record([review.label(p.id, truth(p), "one") for p in pairs if p is not pairs[25]])
    assert review.reviewed().whole.labelled == 25
    review.answer(pairs[25].id, None, "one")
    assert (review.reviewed().whole.labelled, review.reviewed().whole.skipped) == (39, 1)


def test_few_labels_correct_nothing(review):
    label_first(review, 19)
    assert review.reviewed().whole.delta is None
    assert review.reviewed().uncorrected == "an interval takes 20 labels"


def test_a_round_counts_only_its_own_size(review):
    label_first(review, 60)
    assert [each.size for each in review.standing().rounds] == [25, 50, 100]
    assert review.reviewed(by_rounds=True).whole.labelled == 50
    assert review.last_round().row.labelled == 50


def test_labels_aimed_at_a_slice_do_not_skew_the_whole(review):
    piece = review.pairs.comparison.baseline.slicing.find("de")
    label_first(review, 50, piece=piece)
    found = review.reviewed()
    assert found.whole.delta is None
    assert next(r for r in found.by_slice if r.slice == piece).delta.value == approx(-0.2)


def test_mending_the_failures_that_were_seen_starts_a_new_order(review, tmp_path):
    seen = {pair.id for pair in label_first(review, 30) if "bad reply" in pair.a + pair.b}
    old, new = lenient_runs()
    new = [row | {"output": "good now"} if row["id"] in seen else row for row in new]
    again = Review(comparison_of(tmp_path, old, new), review.path)
    assert (again.reviewed().void, again.draw) == (len(seen), 1)
    label_first(again, 30)
    assert Review(review.pairs.comparison, review.path).draw == 0


def test_regrading_a_labelled_pair_starts_a_new_order_each_time(review, tmp_path):
    missed = [p.id for p in label_first(review, 60) if 70 <= int(p.id[1:]) < 90]
    old, new = lenient_runs()
    for draw, name in enumerate(missed[:2], 1):
        new = [row | {"passed": False} if row["id"] == name else row for row in new]
        regraded = comparison_of(tmp_path, old, new)
        again = Review(regraded, review.path)
        assert (again.draw, len(again.labels)) == (draw, 59 + draw)
        pair = again.next_pair("first-reviewer")
        again.answer(pair.id, truth(pair), "first-reviewer")
        assert Review(regraded, review.path).draw == draw


def test_a_preference_gives_no_rate(comparison, tmp_path):
    label_first(Review(comparison, tmp_path / "labels", mode=Mode.PREFER), 100)
    found = Review(comparison, tmp_path / "labels").reviewed()
    assert found.whole.delta.value == approx(-0.2)
    assert (found.mode, found.whole.candidate, found.agreement) == (Mode.PREFER, None, None)


def test_undo_brings_the_pair_back(review):
    pair = review.next_pair("one")
    review.answer(pair.id, (True, True), "one")
    assert review.undo("another") is None
    assert review.undo("one") == pair == Review(review.pairs.comparison, review.path).next_pair("x")


def test_two_people_share_the_work_and_lose_nothing(review):
    def work(name):
        own = Review(review.pairs.comparison, review.path)
        for _ in range(15):
            pair = own.next_pair(name)
            own.answer(pair.id, truth(pair), name)

    with ThreadPoolExecutor() as pool:
        list(pool.map(work, ["one", "two"]))
    assert Counter(label.by for label in read_labels(review.path)) == {"one": 15, "two": 15}


def test_the_first_opinion_counts_and_the_second_is_compared(review):
    first, second = label_first(review, 100)[:2]
    review.answer(first.id, truth(first), "two")
    review.answer(second.id, (False, False), "two")
    found = review.reviewed()
    assert (found.overlap.pairs, found.overlap.agreed) == (2, 1)
    assert found.whole.candidate.value == approx(0.7)


def test_a_line_cut_short_by_a_crash_loses_no_other(review):
    label_first(review, 3)
    review.path.write_bytes(review.path.read_bytes()[:-30])
    label_first(review, 1, by="two")
    assert [label.by for label in read_labels(review.path)] == ["first-reviewer"] * 2 + ["two"]


def test_the_file_has_no_text_of_the_runs(review):
    label_first(review, 100)
    assert not {"answer", "reply", "question"} & set(
        review.path.read_text().replace('"', " ").split()
    )


def test_held_out_items_are_not_drawn(comparison, tmp_path):
    german = comparison.baseline.items["fields.lang"] == "de"
    held = replace(comparison, baseline=replace(comparison.baseline, holdout=german))
    review = Review(held, tmp_path / "labels")
    assert {int(pair.id[1:]) % 2 for pair in label_first(review, 100)} == {0}
    assert review.reviewed().held_out == 50


def test_clusters_of_five_say_as_much_as_a_fifth_of_the_items(tmp_path):
    def interval(times, **field):
        runs = lenient_runs(60 * times, 10 * times, 20 * times, 10 * times)
        runs = [[r | dict.fromkeys(field, n // 5) for n, r in enumerate(run)] for run in runs]
        review = Review(comparison_of(tmp_path, *runs), tmp_path / f"labels-{times}")
        label_first(review, 100 * times)
        delta = review.reviewed().whole.delta
        return delta.low, delta.value, delta.high

    assert interval(5, cluster=True) == pytest.approx(interval(1))


def test_gaps_can_be_taken_at_their_worst(tmp_path):
    old, new = lenient_runs()
    review = Review(comparison_of(tmp_path, old, new[2:]), tmp_path / "labels")
    label_first(review, 100)
    sample = review.sample(lambda piece: 0 if piece.parts else 98)
    assert sample.change().estimate()[0] == approx(-20 / 98)
    assert sample.at_worst().change().estimate()[0] == approx(-22 / 100)


def test_format_1_still_opens(comparison):
    review = Review(comparison, Path(__file__).with_name("format_1.labels"), mode=Mode.GRADE)
    assert review.standing().answered == 3
    assert [label.remark for label in review.labels.values()] == ["", "too long", "unsure"]


@pytest.mark.parametrize(
    ("line", "message"), [('{"format":2}', "upgrade requal"), ("q7,yes,no", "not a label")]
)
def test_a_line_that_is_no_label_is_named(review, line, message):
    review.path.write_text(f"\n{line}\n")
    with pytest.raises(BadInputError, match=f"labels:2: .*{message}"):
        review.refresh()


def test_a_loss_is_settled_only_at_the_share_of_the_level_that_a_gate_gives_it(review):
    label_first(review, 100)
    assert review.last_round().within_limit is False
    shared = Review(review.pairs.comparison, review.path, criteria=10**6)
    assert shared.last_round().within_limit is None
