"""Every field is accounted for by how it behaves in the two runs, whatever it is called."""

import csv
import json
import random
import re
import shlex
import tomllib

import pytest

from requal_tui.study.study import Study
from tests.studies import check, compared, edit, frozen, judged, requal, write

FAIL_ON = ("--fail-on", "regression")
NAMES = [
    "Style",
    "Höflichkeit",
    "評価",
    "x7",
    "effort",
    "length",
    "n_good",
    "result_time",
    "a.b",
]
SCALES = {
    "stars": [1, 2, 3, 4, 5],
    "unit": [i / 50 for i in range(51)],
    "hundred": [*range(0, 101, 10)],
    "thousand": [0, 250, 500, 750, 1000],
    "signed": [-2, -1, 0, 1, 2],
    "out of": [f"{i}/5" for i in range(1, 6)],
    "worded": ["1 - poor", "2 - weak", "3 - fair", "4 - good"],
    "flag": [False, True],
    "words": ["mangelhaft", "ausreichend", "gut"],
    "letters": ["D", "C", "B", "A"],
    "levels": ["level_0", "level_1", "level_2"],
}


def equal_models(rng, count=150):
    return [[{"id": f"q{i}", "passed": rng.random() < 0.8} for i in range(count)] for _ in range(2)]


def with_fields(old=lambda i: {}, new=lambda i: {}, count=200):
    """Two runs with the same results."""
    return [
        [{"id": i, "passed": i % 10 > 0, **extra(i)} for i in range(count)] for extra in (old, new)
    ]


def said(ran, kind):
    return next(doubt["text"] for doubt in ran.json["doubts"] if doubt["kind"] == kind)


def save_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


@pytest.mark.parametrize(("seed", "scale"), list(enumerate(SCALES)))
def test_a_grade_that_fell_never_passes_under_any_name_order_or_container(tmp_path, seed, scale):
    rng, grades = random.Random(seed), SCALES[scale]
    name = NAMES[seed % len(NAMES)] if scale != "hundred" else "Nota"
    name = "Punkte" if scale == "thousand" else name
    top, bottom = grades[len(grades) // 2 :], grades[: len(grades) // 2 + 1]
    old, new = with_fields(lambda i: {name: rng.choice(top)}, lambda i: {name: rng.choice(bottom)})
    rng.shuffle(new)
    save, suffix = (save_csv, "csv") if seed % 2 else (write, "jsonl")
    command = ["compare", save(tmp_path / f"a.{suffix}", old), save(tmp_path / f"b.{suffix}", new)]
    command += [*FAIL_ON, "--format", "json"]
    ran = requal(*command)
    doubt = said(ran, "unread_grade")
    assert (ran.code, ran.json["by"]) == (3, [])
    assert re.search(rf"{name}.* → ", doubt)
    # Each option that it offers works, and one of the two directions finds the fall.
    offered = [shlex.split(option) for option in re.findall(r"--check '[^']+'", doubt)]
    codes = [requal(*command, *option).code for option in offered]
    assert 1 in codes and set(codes) <= {0, 1}
    assert requal(*command, *shlex.split(doubt.partition("dismiss with")[2])).code == 0


@pytest.mark.parametrize(
    ("name", "written", "shift"),
    [
        ("x", lambda grade, i: f"Note {6 - grade}", "x 1.5 → 3.5"),
        ("x", lambda grade, i: f"{20 * grade - i % 25}点", "x 78 → 38"),
        ("x", lambda grade, i: 999 if i < 2 else grade, "x 4.5 → 2.5 (n=198)"),
        ("x", lambda grade, i: f"{grade}_{'abcdef'[grade] * 3}", "x = 5_fff 50.0% → 0.0%"),
        ("x", lambda grade, i: 20 + grade, "x 24.5 → 22.5"),
        ("x", lambda grade, i: str({"tone": grade, "why": f"See {i}"}), "x.tone 4.5 → 2.5"),
        ("x", lambda grade, i: [grade, grade - 1], "x mean 4 → 2"),
        ("x", lambda grade, i: "Sehr Gut" if grade > 3 else f"Eher {'AB'[i % 2]}rm", "100.0% → 0"),
        ("reward_sum", lambda grade, i: 101 * grade + i / 199, "reward_sum 455 → 253"),
        ("tool_usage_score", lambda grade, i: grade, "tool_usage_score 4.5 → 2.5"),
        ("score_explanation", lambda grade, i: grade, "score_explanation 4.5 → 2.5"),
    ],
)
def test_a_grade_is_seen_however_it_is_written(tmp_path, name, written, shift):
    runs = with_fields(*(lambda i, low=low: {name: written(low + i % 2, i)} for low in (4, 2)))
    ran = compared(tmp_path, *runs, *FAIL_ON)
    assert ran.code == 3 and shift in said(ran, "unread_grade")


def test_the_shift_is_given_on_the_grades_own_scale(tmp_path):
    runs = with_fields(lambda i: {"Style": 4 + i % 2}, lambda i: {"Style": 2 + i % 2})
    assert "Style 4.5 → 2.5 (n=200)" in said(compared(tmp_path, *runs), "unread_grade")
    ran = compared(tmp_path, *runs, "--check", "style=Style from 1 to 5")
    assert [ran.row("style")[side]["rate"] for side in ("incumbent", "candidate")] == [0.875, 0.375]


@pytest.mark.parametrize(
    "option", [("--ignore", "a,m.b"), ("--ignore", "a", "--column", "checks.b=")]
)
def test_one_option_dismisses_all_that_are_listed(tmp_path, option):
    runs = with_fields(*(lambda i, v=v: {"a": v, "m": {"b": v}} for v in (0.9, 0.1)))
    assert compared(tmp_path, *runs, *FAIL_ON).code == 3
    assert compared(tmp_path, *runs, *FAIL_ON, *option).code == 0


def incidental(rng, run, i):
    return {
        "request_id": f"req_{rng.getrandbits(64):x}",
        "start_time": 1_700_000_000 + 900 * run + i,
        "created": f"2026-0{run + 1}-{1 + i % 2:02}",
        "fingerprint": f"fp_{run}{rng.randrange(2)}a9",
        "host": f"node-{3 * run + rng.randrange(3)}",
        "finish_reason": rng.choice([("stop", "length"), ("end_turn", "max_tokens")][run]),
        "span_id": f"s{200 * run + i}",
        "word_count": rng.randrange(20, 50) + 40 * run,
        "retrieval_time": rng.random(),
        "thoughts": f"Model {run} thinks about item {i} for a while.",
        "temperature": 0.7 * run,
        **{f"noise_{k}": rng.randrange(1, 6) for k in range(8)},
        **{f"owner_{k}": f"acct{(i * (k + 3)) % 47}" for k in range(3)},
    }


def test_incidental_fields_seldom_cost_an_equal_model_its_pass(tmp_path):
    codes = []
    for seed in range(10):
        rng = random.Random(seed)
        bare = equal_models(rng)
        old, new = (
            [row | incidental(rng, run, i) for i, row in enumerate(rows)]
            for run, rows in enumerate(bare)
        )
        if compared(tmp_path, *bare, *FAIL_ON).code == 0:
            codes.append(compared(tmp_path, old, new, *FAIL_ON).code)
    assert len(codes) >= 7 and codes.count(0) >= 0.9 * len(codes)


@pytest.mark.parametrize(
    ("name", "before", "after", "code", "shown"),
    [
        ("temperature", 0, 0.7, 0, "temperature 0 → 0.7"),
        ("temperature", 0, 1, 0, "temperature 0 → 1"),
        ("prompt_version", "v1", "v2", 0, "prompt_version v1 → v2"),
        ("grounded", True, False, 3, "grounded = true 100.0% → 0.0%"),
        ("n_shots", 5, 3, 0, "n_shots 5 → 3"),
        ("system", "gpt-5", "gpt-4", 0, "system gpt-5 → gpt-4"),
        ("system", "big", "small", 0, "judge it with --check 'system=system = big'"),
        ("Stil", 5, 3, 3, "Stil 5 → 3"),
        ("Nota", 90, 60, 3, "--check 'Nota=Nota from 0 to 100'"),
        ("Stufe", "level_3", "level_2", 3, "--check 'Stufe=Stufe from 1 to 5'"),
        ("x", '{"tone": 5, "form": 4}', '{"tone": 3, "form": 4}', 3, "x.tone 5 → 3"),
        ("Note", "A", "C", 3, "--check 'Note=Note = A'"),
        ("quality", "high", "low", 3, "quality = low 0.0% → 100.0%"),
        ("judge_model", "large-1", "small-2", 3, "judge_model large-1 → small-2"),
        ("gradedBy", "large", "small", 3, "gradedBy large → small"),
    ],
)
def test_what_is_constant_in_each_run(tmp_path, name, before, after, code, shown):
    runs = with_fields(lambda i: {name: before}, lambda i: {name: after})
    ran = compared(tmp_path, *runs, *FAIL_ON)
    assert ran.code == code
    assert shown in json.dumps(ran.json["doubts"], ensure_ascii=False)


@pytest.mark.parametrize(
    "mark",
    [
        lambda failed, i: {"judge_failed": failed},
        lambda failed, i: {"parse_error": int(failed)},
        lambda failed, i: {"grader_error": f"no JSON at line {i}"} if failed else {},
        lambda failed, i: {"bewertung": "ungültig" if failed else "gültig"},
        lambda failed, i: {"skipped": True} if failed else {},
    ],
)
def test_rows_that_the_judge_failed_on_do_not_flatter_the_candidate(tmp_path, mark):
    old = [{"id": i, "score": int(i >= 14), **mark(i < 14, i)} for i in range(40)]
    new = [{"id": i, "score": int(i < 32), **mark(False, i)} for i in range(40)]
    ran = compared(tmp_path, old, new, *FAIL_ON)
    assert ran.code == 3
    assert next(iter(mark(True, 0))) in ran.out


def test_the_parts_of_a_transcript_are_no_grades(tmp_path):
    def chat(i, tool):
        call = {"id": f"c{i}", "type": "function", "function": {"name": tool, "arguments": "{}"}}
        said = {"role": "assistant", "content": f"Done {i}", "tool_calls": [call]}
        return {"conversation": [{"role": "user", "content": f"Do {i}"}, said]}

    runs = with_fields(lambda i: chat(i, "search"), lambda i: chat(i, "lookup"))
    assert "unread_grade" not in compared(tmp_path, *runs).doubts


def test_a_field_that_only_repeats_a_judged_result_blocks_nothing(tmp_path):
    old, new = (
        [
            {"id": i, "passed": i % step > 0, "mark": "gut" if i % step else "mies"}
            for i in range(200)
        ]
        for step in (2, 10)
    )
    assert compared(tmp_path, old, new, *FAIL_ON).code == 0


@pytest.mark.parametrize("name", ["language", "score_band", "status"])
def test_a_field_of_the_item_hides_no_regression_under_any_name(tmp_path, name):
    old = [{"id": i, name: "ab"[i % 2], "passed": i % 2 == 0 or i > 40} for i in range(200)]
    new = [{"id": i, name: "ab"[i % 2], "passed": i % 2 == 1 or i > 40} for i in range(200)]
    assert compared(tmp_path, old, new, *FAIL_ON).code == (3 if name == "status" else 1)


def test_a_field_of_one_run_that_restates_its_result_is_no_axis(tmp_path):
    old, new = equal_models(random.Random(1), 600)
    old = [row | {"difficulty": "easy" if row["passed"] else "hard"} for row in old]
    old = [row | {"lang": "ab"[i % 2]} for i, row in enumerate(old)]
    ran = compared(tmp_path, old, new, *FAIL_ON)
    assert (ran.code, ran.json["by"]) == (0, ["lang"])


@pytest.mark.parametrize("garbled", [lambda i: None if i < 40 else "ab"[i % 2], lambda i: f"x{i}"])
def test_a_candidate_cannot_take_a_slice_away(tmp_path, garbled):
    old = [{"id": i, "lang": "ab"[i % 2], "passed": i % 2 == 0 or i > 40} for i in range(200)]
    new = [{"id": i, "lang": garbled(i), "passed": i % 2 == 1 or i > 40} for i in range(200)]
    assert compared(tmp_path, old, new, *FAIL_ON).code in (1, 3)


@pytest.mark.parametrize(
    ("name", "role"),
    [
        ("e2e_latency_ms", "latency_ms"),
        ("wall_time", "latency_s"),
        ("latency", "latency_s"),
        ("api_cost", "cost"),
    ],
)
def test_a_time_or_price_that_grew_blocks_until_it_is_named_or_ignored(tmp_path, name, role):
    def kinds(factor, *options):
        runs = with_fields(
            lambda i: {name: 11 + i % 7}, lambda i: {name: factor * (11 + i % 5)}, 30
        )
        return {
            k for k, fate in compared(tmp_path, *runs, *options).doubts.items() if fate == "blocks"
        }

    assert kinds(25) == {"latency_unit" if name == "latency" else "unread_measure"}
    assert not kinds(1)
    assert not kinds(25, "--column", f"{role}={name}")
    assert not kinds(25, "--ignore", name)


@pytest.mark.parametrize("name", ["halluzination", "abuse_score"])
def test_a_low_score_of_unknown_direction_asks(tmp_path, name):
    old, new = ([{"id": i, "scores": {name: value}} for i in range(30)] for value in (0.05, 0.9))
    assert "--lower-is-better" in compared(tmp_path, old, new, *FAIL_ON).err
    assert compared(tmp_path, old, new, *FAIL_ON, "--lower-is-better", name).code == 1


def test_a_blank_can_be_declared_a_failure(tmp_path):
    old, new = ([{"id": i, "ok": "x" if i % step else ""} for i in range(200)] for step in (10, 2))
    rule = ("--pass-when", "ok = x")
    assert "--blank-fails overall" in said(compared(tmp_path, old, new, *rule), "only_passes")
    for name in ("overall", "ok"):
        assert compared(tmp_path, old, new, *rule, "--blank-fails", name).cells() == [
            100,
            80,
            0,
            20,
        ]


def test_one_column_gives_several_checks(tmp_path):
    marks = ["right"] * 6 + ["wrong"] * 3 + ["declined"]
    old = [{"id": i, "verdict": mark} for i, mark in enumerate(marks)]
    new = [row | {"verdict": "declined"} if row["id"] % 2 else row for row in old]
    checks = (
        "correct=verdict = right",
        "not wrong=verdict != wrong",
        "answered=verdict != declined",
    )
    ran = compared(tmp_path, old, new, *(word for check in checks for word in ("--check", check)))
    assert [ran.cells(name) for name in ("correct", "not wrong", "answered")] == [
        [3, 3, 0, 4],
        [7, 0, 1, 2],
        [5, 4, 0, 1],
    ]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (("--pass-when", "id = 1", "--pass-when", "id = 2"), "--pass-when is given twice"),
        (("--score-range", "1,5", "--score-range", "0,5"), "--score-range is given twice"),
        (("--check", "a=id = 1", "--check", "a=id = 2"), "a is given twice"),
        (("--check", "id = 1"), "write NAME=RULE"),
        (("--where", "id > 1,000"), "write 1000 or 1"),
        (("--where", "id != 1,000"), "write 1000 or 1"),
    ],
)
def test_an_ambiguous_option_is_refused(tmp_path, options, complaint):
    ran = compared(tmp_path, *with_fields(count=5), *options)
    assert ran.code == 2 and complaint in ran.err


def test_a_change_of_judge_is_seen_in_a_documents_header(tmp_path):
    for name, rows in zip(("large", "small"), with_fields(count=20), strict=True):
        document = {"config": {"judge": {"model": name}}, "took": len(name), "results": rows}
        (tmp_path / f"{name}.json").write_text(json.dumps(document))
    ran = requal("compare", tmp_path / "large.json", tmp_path / "small.json", *FAIL_ON)
    assert ran.code == 3 and "large → small" in " ".join(ran.out.split())


@pytest.mark.parametrize(("shift", "code"), [(0, 0), (-2, 3)])
def test_an_axis_that_init_picked_is_provisional(tmp_path, shift, code):
    old, new = with_fields(
        lambda i: {"Stil": 3 + i % 3}, lambda i: {"Stil": 3 + (i + 1) % 3 + shift}
    )
    new[0]["passed"] = True
    files = write(tmp_path / "old.jsonl", old), write(tmp_path / "new.jsonl", new)
    study, runs = tmp_path / "study", ("--incumbent", files[0], "--candidate", files[1])
    assert requal("init", study, *runs, "--check", "ok=passed = true").code == 0
    assert tomllib.loads((study / "requal.toml").read_text())["slices"]["picked"] == ["Stil"]
    Study(study).freeze("release-owner")
    ran = check(study)
    assert (ran.code, ran.doubts["answer_axis"], ran.cells("ok")) == (
        code,
        "resolved",
        [180, 0, 1, 19],
    )
    edit(study / "requal.toml", "passed = true", "passed != false")
    assert check(study).code == 4


@pytest.mark.parametrize("others", ["", "[latency]\np50_ms_max = 900\n"])
def test_a_gate_does_not_pass_because_its_limits_went_with_a_picked_axis(tmp_path, others):
    old, new = with_fields(*(lambda i, k=k: {"Stil": 3 + (i + k) % 3} for k in (0, 1)))
    for rows, ms in ((old, 100), (new, 101)):
        for row in rows:
            row["latency_ms"] = ms
    gate = f"[per_slice.default]\nmax_regression = 0.001\n{others}"
    ran = judged(tmp_path, old, new, gate, by='["Stil"]\npicked = ["Stil"]')
    assert (ran.code, ran.doubts["no_limit"]) == (3, "blocks")


def test_a_frozen_study_says_where_its_options_go(tmp_path):
    old, new = with_fields(
        *(lambda i, v=v: {"lang": "ab"[i % 2], "Stil": v, "Ton": v} for v in (5, 3))
    )
    new[0]["passed"] = True
    study = frozen(tmp_path, old, new, "[aggregate]\nmin_score = 0.5\nrollback_below = 0.5\n")
    step, then, *_ = check(study).json["next_steps"]
    with (study / "requal.toml").open("a") as file:
        file.write("\n[reading]\n" + re.search(r"under \[reading\], (.*)\.", step["text"])[1])
    assert requal(*shlex.split(then["command"])[1:]).code != 2
    assert check(study).row("Ton")["candidate"]["rate"] == 0.5
    logs = write(tmp_path / "logs.jsonl", [{"passed": "gut"}])
    assert "goes in requal.toml, under" in requal("monitor", study, "--live", logs).err


def test_unpaired_runs_are_not_weighted_by_what_may_be_a_grade(tmp_path):
    old, new = with_fields(*(lambda i, s=s: {"Ton": "warm" if i % s else "kalt"} for s in (7, 2)))
    assert compared(tmp_path, old, new, "--unpaired").doubts["unread_grade"] == "blocks"
    assert "unread_grade" not in compared(tmp_path, old, new, "--unpaired", "--by", "Ton").doubts


@pytest.mark.parametrize("mark", ["pii_leak", ["pii_leak"]])
def test_a_mark_of_harm_that_the_incumbent_never_earned_blocks_a_pass(tmp_path, mark):
    old, new = with_fields(lambda i: {}, lambda i: {"violation": mark if i % 5 == 0 else None})
    ran = compared(tmp_path, old, new, *FAIL_ON)
    assert (ran.code, "--check" in str(ran.json["doubts"])) == (3, False)


@pytest.mark.parametrize("empty", ["", None])
def test_empty_answers_that_a_grader_likes_block_a_pass(tmp_path, empty):
    old = [{"id": n, "output": f"Answer {n}.", "score": 0.7 + n % 20 / 100} for n in range(400)]
    new = [row | {"output": empty, "score": 1} if row["id"] % 5 == 0 else row for row in old]
    assert compared(tmp_path, old, new, *FAIL_ON).doubts["empty_answers"] == "blocks"
    assert compared(tmp_path, old, new, *FAIL_ON, "--column", "output=").code == 0


@pytest.mark.parametrize(("silent", "code"), [(100, 0), (300, 3)])
def test_silence_that_is_often_right_may_replace_only_failures(tmp_path, silent, code):
    old = [
        {"id": n, "output": f"x{n}" * (n >= 60), "passed": n // 20 not in (3, 4)}
        for n in range(300)
    ]
    new = [{"id": n, "output": f"x{n}" * (n >= silent), "passed": True} for n in range(300)]
    assert compared(tmp_path, old, new, *FAIL_ON).code == code


def test_a_word_for_failure_is_the_worst_of_scores_that_are_better_when_lower(tmp_path):
    old = [{"id": n, "score": 0.1} for n in range(100)]
    new = [row | {"score": "FAILED"} if row["id"] < 20 else row for row in old]
    ran = compared(tmp_path, old, new, "--lower-is-better", "score")
    assert ran.row()["candidate"]["rate"] == pytest.approx(0.8 * 0.9)


@pytest.mark.parametrize("rule", ["verdict != bad", "verdict = good"])
def test_an_error_in_a_ruled_field_flatters_neither_run(tmp_path, rule):
    sound = [{"id": n, "verdict": "bad" if n % 10 == 9 else "good"} for n in range(100)]
    erring = [row | {"verdict": "ERROR"} if row["id"] < 20 else row for row in sound]
    assert compared(tmp_path, sound, erring, "--pass-when", rule).cells() == [72, 18, 0, 10]
    assert compared(tmp_path, erring, sound, "--pass-when", rule).gaps == {"incumbent_errors": 20}
    checked = compared(tmp_path, sound, erring, "--check", "fine=verdict != bad")
    assert checked.gaps == {"unscored": 20}


def test_silence_blocks_nothing_where_it_is_how_an_item_passes(tmp_path):
    def tests(passes):
        return [
            {"id": n, "passed": n < passes, "output": "" if n < passes else "no"}
            for n in range(200)
        ]

    assert compared(tmp_path, tests(160), tests(180), *FAIL_ON).code == 0


def test_a_new_field_that_only_explains_failures_blocks_nothing(tmp_path):
    old = [{"id": n, "passed": n % 5 > 0} for n in range(400)]
    new = [row if row["passed"] else row | {"failure_type": "wrong_sum"} for row in old]
    assert compared(tmp_path, old, new, *FAIL_ON).code == 0


def test_a_small_slice_that_falls_silent_blocks_a_pass(tmp_path):
    old = [{"id": n, "output": f"x{n}", "passed": n % 20 > 0} for n in range(1000)]
    new = [row | {"output": ""} for row in old[:30]] + old[30:]
    assert compared(tmp_path, old, new, *FAIL_ON).doubts["empty_answers"] == "blocks"


def test_gains_elsewhere_do_not_excuse_silence_in_place_of_passes(tmp_path):
    old = [{"id": n, "output": f"x{n}" * (n >= 30), "passed": n < 400} for n in range(500)]
    new = [{"id": n, "output": f"x{n}" * (n >= 130), "passed": True} for n in range(500)]
    assert compared(tmp_path, old, new, *FAIL_ON).doubts["empty_answers"] == "blocks"
