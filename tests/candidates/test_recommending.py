"""A recommendation can be defended."""

import pytest

import requal_tui
from tests.candidates.runs import OLD_FAILS, frozen_study, run, saved
from tests.review.reviews import truth
from tests.studies import SIGNED, check, frozen, requal, runs, write


def using(rows, cost=None, latency_ms=None):
    usage = {"cost": cost, "latency_ms": latency_ms}
    return [row | {key: value for key, value in usage.items() if value} for row in rows]


def choice(folder, **candidates):
    old = using(run("old", OLD_FAILS), 0.01, 500)
    found = requal_tui.compare(*saved(folder, {"old": old, **candidates})).to_dict()
    return found["recommended"], found["headline"]


LEVEL, ONE_BETTER, FAR_BETTER = run("a", range(2, 42)), run("b", range(39)), run("b", range(10))


@pytest.mark.parametrize(
    ("a", "b", "chosen"),
    [
        (using(LEVEL, 0.002), using(ONE_BETTER, 0.5), "a"),
        (using(LEVEL, 0.01, 400), using(ONE_BETTER, 0.01, 9000), "a"),
        (using(LEVEL, 0.01, 400), using(ONE_BETTER, 0.0094, 9000), "a"),
        (using(LEVEL, 0.01, 400), using(ONE_BETTER, 0.01, 600), "b"),
        (LEVEL, using(ONE_BETTER, 0.5), "a"),
        (using(LEVEL, 0.01), using(FAR_BETTER, 0.015), "b"),
    ],
)
def test_no_lead_that_is_noise_is_worth_many_times_the_cost_or_wait(tmp_path, a, b, chosen):
    assert choice(tmp_path, a=a, b=b)[0] == chosen


def test_one_unknown_cost_leaves_the_others_compared(tmp_path):
    candidates = {"dear": using(ONE_BETTER, 0.012), "cheap": using(LEVEL, 0.008), "local": LEVEL}
    assert choice(tmp_path, **candidates)[0] == "cheap"


@pytest.mark.parametrize(
    ("a", "b", "said"),
    [
        (using(LEVEL, 0.001, 9000), using(ONE_BETTER, 0.02, 400), "a is 3 or more times as slow"),
        (using(LEVEL, 0.001), using(FAR_BETTER, 0.02), "a is shown to score lower"),
    ],
)
def test_a_true_trade_off_is_called_one(tmp_path, a, b, said):
    chosen, headline = choice(tmp_path, a=a, b=b)
    assert chosen is None
    assert all(words in headline for words in ("trade-off", said, "b is 3 or more times as dear"))


def test_signs_of_a_drop_are_not_worth_a_small_saving(tmp_path):
    """Five worse and none better is no regression, at a two-sided p of 1/16."""
    worse = using(run("worse", range(45)), 0.008)
    assert choice(tmp_path, level=using(LEVEL, 0.01), worse=worse)[0] == "level"


def test_leaving_out_hard_items_does_not_give_the_top_score(tmp_path):
    full = run("full", range(38))
    assert choice(tmp_path, skipping=run("skipping", range(39))[15:], full=full)[0] == "full"


def test_a_file_of_several_models_is_judged_as_several_that_share_its_level(tmp_path):
    gate = "[aggregate]\nmax_regression = 0.05\n"
    frozen(tmp_path, run("old", OLD_FAILS), [], gate)
    write(tmp_path / "new.jsonl", FAR_BETTER + run("c", range(150)))
    for _ in range(2):
        ran = check(tmp_path)
        found = {
            c["candidate"]: (c["verdict"], c["record"]["level"]) for c in ran.json["candidates"]
        }
        assert found == {"new.jsonl::b": ("pass", 0.0125), "new.jsonl::c": ("fail", 0.0125)}
    assert ran.json["absent"] == []
    assert check(tmp_path, "--candidate", "new.jsonl::c").json["record"]["look"] == 1


def test_where_all_show_signs_of_a_drop_none_is_recommended(tmp_path):
    """Five worse and none better is one chance in 32."""
    a, b = (
        run(name, [*OLD_FAILS, *range(start, start + 5)])
        for name, start in (("a", 100), ("b", 110))
    )
    chosen, said = choice(tmp_path, a=a, b=b)
    assert (chosen, "a shows signs of a drop" in said) == (None, True)


def test_a_candidate_that_left_out_its_failed_repeats_is_not_recommended(tmp_path):
    def repeats(passes):
        return [
            {"id": n, "repeat": k, "passed": (n + k) % 5 < passes}
            for n in range(300)
            for k in range(1, 6)
        ]

    files = {
        "old": repeats(4),
        "equal": repeats(4)[:-1],
        "lossy": [r for r in repeats(3) if r["passed"]],
    }
    paths = [write(tmp_path / f"{name}.jsonl", rows) for name, rows in files.items()]
    assert "Recommended: equal" in requal("compare", *paths).out


def test_the_cheapest_is_that_on_the_gates_mix(tmp_path):
    old, new = runs(en=(800, 5, 5, 90), de=(90, 1, 1, 8))

    def priced(rows, model, **cost):
        return [row | {"model": model, "cost": cost[row["lang"]]} for row in rows]

    # On the items they cost 1.3 and 1.9. With nine tenths in German, they cost 3.7 and 1.1.
    write(tmp_path / "other.jsonl", priced(new, "new-3", en=2, de=1))
    gate = '[aggregate]\nmax_regression = 0.15\nmix = "live"\n'
    settings = 'other = "other.jsonl"\n[mixes.live.lang]\nen = 1\nde = 9\n'
    frozen(
        tmp_path, priced(old, "old-1", en=3, de=3), priced(new, "new-2", en=1, de=4), gate, settings
    )
    assert "Recommended: other" in requal("check", tmp_path, "--all-candidates").out


def test_an_outage_of_the_incumbent_makes_no_worse_model_a_choice(tmp_path):
    old, new = runs(en=(780, 120, 0, 100))
    old = [row | {"error": "rate limit"} if n % 5 == 0 else row for n, row in enumerate(old)]
    files = {"old": old, "a": new, "b": [row | {"model": "new-3"} for row in new]}
    paths = [write(tmp_path / f"{name}.jsonl", rows) for name, rows in files.items()]
    assert "None will do yet" in requal("compare", *paths).out


def test_a_cost_of_nothing_that_no_price_explains_is_unknown(tmp_path):
    unpriced = [row | {"cost": 0} for row in run("b", range(2, 42))]
    assert choice(tmp_path, unpriced=unpriced, cheap=using(LEVEL, 0.005))[0] == "cheap"


@pytest.mark.parametrize("cost", [0.003, 0.018])
@pytest.mark.parametrize("rivals_hits", [0, 40])
def test_cache_hits_do_not_hide_that_a_candidate_is_dearer(tmp_path, cost, rivals_hits):
    def cached(rows, cost, hits):
        return [row | {"cost": cost * (n >= hits)} for n, row in enumerate(rows)]

    dear, cheap = cached(ONE_BETTER, cost, 40), cached(LEVEL, 0.002, rivals_hits)
    assert choice(tmp_path, dear=dear, cheap=cheap)[0] == "cheap"


def test_a_judge_that_labels_discredit_ranks_no_rival_above_the_labelled_one(tmp_path):
    """Both candidates are as good as the incumbent, and the judge passes all their answers."""

    def answers(model, passes):
        said = ("bad" if n % 5 == 0 else "good" for n in range(400))
        return [
            {"id": n, "model": model, "output": f"{word} {model} {n}", "passed": passes(word)}
            for n, word in enumerate(said)
        ]

    lenient = {name: answers(name, lambda _: True) for name in "ab"}
    files = saved(tmp_path, {"old": answers("old", lambda word: word == "good"), **lenient})
    review = requal_tui.Review(*files[:2], labels=tmp_path / "a.labels", reviewer="first-reviewer")
    for _ in range(150):
        pair = review.next_pair()
        a_ok, b_ok = truth(pair)
        review.grade(pair, a_ok=a_ok, b_ok=b_ok)
    found = requal("compare", *files, "--labels", tmp_path / "a.labels", "--format", "json").json
    assert found["recommended"] == "a"


def test_a_pass_on_a_judge_that_a_rivals_labels_discredit_is_to_be_labelled(tmp_path):
    def answers(model, fails):
        return [row | {"output": f"{model} {row['id']}"} for row in run(model, fails)]

    fails = {"old": OLD_FAILS, "a": range(30), "b": OLD_FAILS}
    frozen_study(tmp_path, {name: answers(name, fails[name]) for name in fails})
    labels = [{"id": f"q{n}", "incumbent": n >= 40, "candidate": n >= 120} for n in range(400)]
    check(tmp_path, "--candidate", "a", "--labels", write(tmp_path / "people.jsonl", labels))
    alone = check(tmp_path, "--candidate", "b")
    assert (alone.code, alone.doubts["lenient_to_a_rival"]) == (3, "blocks")
    assert "top score" not in requal("check", tmp_path).out
    agreeing = [row | {"candidate": row["incumbent"]} for row in labels]
    own = write(tmp_path / "more.jsonl", agreeing)
    assert check(tmp_path, "--candidate", "b", "--labels", own).code == 3
    for file, more, code in (("gate", "min_score = 0.5\n", 3), ("requal", "[review]\n", 0)):
        with (tmp_path / f"{file}.toml").open("a") as settings:
            settings.write(more)
        assert requal("amend", tmp_path, *SIGNED).code == 0
        assert check(tmp_path, "--candidate", "b").code == code
