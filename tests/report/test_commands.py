"""A command that requal prints works as printed."""

import shlex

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
    assert "a limit on the total accepted" in requal("log", study).out
