"""A command that requal prints works as printed."""

import json
import shlex
from xml.etree import ElementTree

from requal_tui import Study
from tests.studies import SIGNED, frozen, requal, runs, write


def printed_commands(out):
    lines = (line.strip() for line in out.splitlines())
    return [shlex.split(line)[1:] for line in lines if line.startswith("requal ")]


def test_the_command_to_read_a_drop_finds_the_same_drop(tmp_path):
    files = [
        write(tmp_path / name, [{"id": i, "team": "ab"[i % 2], "mark": mark} for i in range(60)])
        for name, mark in (("old run.jsonl", 5), ("new run.jsonl", 2))
    ]
    options = ("--column", "score=mark", "--score-range", "1,5", "--by", "team", "--independent")
    first = requal("compare", *files, *options).out
    assert "The score fell 75.0 points" in first
    [command] = printed_commands(first)
    assert requal(*command).out == first


def test_from_no_scores_to_scores_by_the_printed_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, said in (("old.jsonl", '{"n": %d}'), ("new.jsonl", "It is %d.")):
        write(tmp_path / name, [{"id": i, "zz": said % i, "team": "ab"[i % 2]} for i in range(120)])
    options = ("--column", "output=zz", "--prompts-differ")
    suggest, review = printed_commands(requal("compare", "old.jsonl", "new.jsonl", *options).out)
    assert review == ["review", "old.jsonl", "new.jsonl", "--prompts-differ", *options[:2]]
    following = requal(*suggest).out.rpartition("then requal ")[2].replace("NEW", "new.jsonl")
    scored = requal(*shlex.split(following)).out
    assert "The score fell 100.0 points" in scored
    assert requal(*printed_commands(scored)[0]).out == scored


def test_with_none_passing_the_way_on_is_for_one_that_still_can(tmp_path):
    old, unsure = runs(de=(80, 3, 3, 14))
    dear = [row | {"passed": True, "cost": 0.01} for row in unsure]
    old, unsure = ([row | {"cost": 0.001} for row in run] for run in (old, unsure))
    files = {"old": old, "dear": dear, "unsure": unsure}
    paths = [write(tmp_path / f"{n}.jsonl", [r | {"model": n} for r in files[n]]) for n in files]
    gate = tmp_path / "gate.toml"
    gate.write_text("[aggregate]\nmax_regression = 0.01\n[cost]\nmax_increase_per_request = 2")
    out = requal("compare", *paths, "--gate", gate, "-o", tmp_path / "r.md").out
    assert "dear: ✗ FAIL" in out
    assert "Not shown for unsure" in out
    assert "unsure: Read the items" in (tmp_path / "r.md").read_text()


def test_an_accepted_limit_on_all_items_is_called_the_total(tmp_path):
    study = frozen(tmp_path, *runs(de=(80, 3, 3, 14)), "[aggregate]\nmax_regression = 0.01")
    accept = printed_commands(requal("check", study).out)[-1]
    assert "without evidence on the total" in requal(*accept[:3], *SIGNED).out
    log = requal("log", study).out
    assert "“score drops at most 1 point” accepted without evidence" in log
    assert "criterion: aggregate.max_regression" in log


def test_the_record_says_when_requal_itself_made_the_run(tmp_path):
    items = [{"id": i, "input": f"say {i}"} for i in range(40)]
    old = [item | {"output": item["input"], "model": "old-1"} for item in items]
    new = [row | {"model": "new-2", "output": row["output"] + " "} for row in old]
    rule = '[requirements]\nsaid = { kind = "starts_with", text = "say" }\n'
    study = frozen(tmp_path, old, new, "[aggregate]\nmin_score = 0.5\n", rule, by="[]")
    said = "requal itself ran the candidate, after the freeze, from 20"
    assert said not in requal("check", study, "--full", "--dry-run").out
    (study / "new.jsonl").unlink()
    Study(study).run(lambda asked: f"{asked} ", model="new-2")
    assert said in requal("check", study, "--full").out.partition("\nRecord\n")[2]


def test_limits_that_one_cause_breaks_are_one_task_of_a_rollout(tmp_path):
    keys = "abcdef"
    answer = json.dumps(dict.fromkeys(keys, 1))
    old = [{"id": i, "lang": ("de", "en")[i % 2], "output": answer} for i in range(400)]
    new = [
        row | {"output": f"```json\n{answer}\n```"} if row["id"] % 4 == 0 else row for row in old
    ]
    rules = "".join(
        f'[requirements.has_{key}]\nkind = "regex"\npattern = \'^{{.*"{key}"\'\n' for key in keys
    )
    gate = "".join(f"[requirements.has_{key}]\nmax_regression = 0.1\n" for key in keys)
    study = frozen(tmp_path, old, new, gate, rules)
    requal("check", study)
    work = requal("rollout", study).out.partition("What to mend first?")[2]
    [task] = [line for line in work.splitlines() if line.startswith("- ✗")]
    assert "has_a" in task and "also behind has_b, has_c" in task and "fence" in task


def test_with_no_gate_junit_does_not_say_that_some_candidate_passes(tmp_path):
    old, new = runs(en=(40, 50, 0, 10))
    files = [write(tmp_path / f"{n}.jsonl", rows) for n, rows in enumerate((old, new, new))]
    requal("compare", *files, "-o", tmp_path / "junit.xml")
    case = ElementTree.parse(tmp_path / "junit.xml").find(".//*[@name='some candidate passes']")
    assert [each.tag for each in case] == ["skipped"]
