"""`requal run ITEMS`: nothing that was paid for is lost, or paid for twice."""

import asyncio
import json
import os
import random
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from functools import partial
from pathlib import Path

import pytest

import requal_tui
from tests.studies import read, requal, write

ITEMS = [
    {
        "id": f"q{n}",
        "input": f"ask {n}",
        "expected": f"ASK {n}",
        "lang": ["de", "en"][n % 2],
        "n": n,
    }
    for n in range(30)
]
UPPER = ["tr", "a-z", "A-Z"]


@pytest.fixture(autouse=True)
def items(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(Path("items.jsonl"), ITEMS)


def run(*options, command=UPPER):
    return requal(
        "run", "items.jsonl", "-o", "out.jsonl", "--format", "json", *options, "--", *command
    )


def compare(old, new):
    Path("rules.toml").write_text('[requirements.correct]\nkind = "equals_expected"')
    return requal("compare", old, new, "--requirements", "rules.toml", "--format", "json")


def sh(script):
    return ["sh", "-c", script]


def rows():
    return read(Path("out.jsonl"))


def outputs():
    return {row["id"]: row.get("output") for row in rows()}


RIGHT = {item["id"]: item["expected"] for item in ITEMS}


def test_two_runs_can_be_compared_as_they_are_and_a_second_go_makes_no_call():
    assert run("--model", "a").json["calls"] == 30
    assert outputs() == RIGHT
    assert run("--model", "a").json["calls"] == 0
    requal(
        "run", "items.jsonl", "-o", "new.jsonl", "--model", "b", "--", *sh("tr a-z A-Z | tr 1 7")
    )
    ran = compare("out.jsonl", "new.jsonl")
    assert (ran.cells(), ran.json["by"]) == ([18, 12, 0, 0], ["lang"])
    assert "requal_run" not in ran.out


def test_the_input_is_text_and_reaches_no_shell():
    hostile = "$(touch made) `touch made`; é\n'\"\x1b[2J"
    write(Path("items.jsonl"), [{"id": "a", "input": hostile}])
    run(command=["cat"])
    assert outputs() == {"a": hostile} and not Path("made").exists()


def test_with_json_it_gets_the_item_but_no_answer_key_or_earlier_result():
    earlier = {"output": "x", "passed": True, "reference": "ASK", "judge_score": 5}
    write(Path("items.jsonl"), [ITEMS[3] | earlier])
    run("--json", command=sh("""cat > seen; echo '{"output": "hi", "id": "z", "latency_s": 2}'"""))
    assert json.loads(Path("seen").read_text()) == {
        "id": "q3",
        "input": "ask 3",
        "lang": "en",
        "n": 3,
    }
    (row,) = rows()
    assert row.keys() - {"requal_run"} == {*ITEMS[3], "output", "latency_s"} and row["id"] == "q3"


def test_with_json_no_field_is_spelled_anew():
    item = {"id": "007", "input": "x", "version": "1.10", "account": "12345678901234567"}
    write(Path("items.jsonl"), [item])
    run("--json", command=sh("""cat > seen; echo '{"output": "hi"}'"""))
    assert json.loads(Path("seen").read_text()) == item


@pytest.mark.parametrize(
    "response",
    [
        {
            "id": "chatcmpl-1",
            "choices": [
                {"message": {"role": "assistant", "content": "Hi"}, "finish_reason": "stop"}
            ],
            "usage": {"prompt_tokens": 3, "completion_tokens": 5},
        },
        {
            "role": "assistant",
            "content": [{"type": "text", "text": "Hi"}],
            "usage": {"input_tokens": 3, "output_tokens": 5},
        },
        {
            "candidates": [{"content": {"parts": [{"text": "Hi"}]}, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": 3, "candidatesTokenCount": 5},
        },
    ],
)
def test_a_providers_raw_response_becomes_a_row(response):
    run("--json", command=["echo", json.dumps(response)])
    assert {(r["output"], r["input_tokens"], r["output_tokens"]) for r in rows()} == {("Hi", 3, 5)}
    assert outputs().keys() == RIGHT.keys()


def test_it_adds_to_no_file_of_another_command_or_of_the_users():
    run("--max-calls", "5")
    before = Path("out.jsonl").read_bytes()
    assert [run(command=["cat"]).code, run("--model", "b").code] == [4, 4]
    assert Path("out.jsonl").read_bytes() == before
    Path("out.jsonl").write_text('{"id": "mine"}')
    assert run().code == 4 and rows() == [{"id": "mine"}]
    assert requal("run", "items.jsonl", "-o", "items.jsonl", "--", "cat").code == 2


def test_max_calls_pauses_and_a_row_cut_short_is_run_again():
    ran = run("--max-calls", "7")
    assert (ran.code, ran.json["calls"], ran.json["left"], len(rows())) == (3, 7, 23, 7)
    os.truncate("out.jsonl", Path("out.jsonl").stat().st_size - 20)
    assert run().json["calls"] == 24
    assert outputs() == RIGHT and len(rows()) == 30


def test_a_run_that_was_begun_under_format_1_goes_on():
    Path("out.jsonl").write_bytes(Path(__file__).with_name("format_1.jsonl").read_bytes())
    assert run("--model", "a").json["calls"] == 28
    assert outputs() == RIGHT


def test_a_bad_key_is_shown_and_records_nothing():
    ran = run(command=sh("echo call >> calls; echo 'bad key sk-123' >&2; exit 1"))
    assert ran.code == 2 and "bad key sk-123" in ran.err
    assert not Path("out.jsonl").exists() and len(Path("calls").read_text().split()) <= 8 + 4


def test_a_long_run_of_failures_pauses_it_and_they_can_be_redone():
    outage = sh('read x; test -e up -o "$x" = "ask 0" || { echo secret >&2; exit 7; }; echo "$x"')
    ran = run("--jobs", "1", command=outage)
    assert (ran.code, ran.json["paused"]) == (3, "failures")
    assert Counter(row.get("error") for row in rows()) == {None: 1, "exit status 7": 20}
    assert "secret" not in Path("out.jsonl").read_text()
    Path("up").touch()
    assert run(command=outage).json["calls"] == 9
    assert run("--redo-errors", command=outage).json["calls"] == 20
    assert outputs() == {item["id"]: item["input"] for item in ITEMS} and len(rows()) == 30


def test_a_retry_is_recorded_but_the_first_attempt_is_scored():
    flaky = sh(
        'read x; test "$x" = "ask 4" -a ! -e tried && { touch tried; exit 1; }; echo "ASK ${x#* }"'
    )
    assert run("--retries", "2", "--repeats", "2", "--jobs", "1", command=flaky).json["calls"] == 61
    tries = [(r["repeat"], r["attempt"], "error" in r) for r in rows() if r["id"] == "q4"]
    assert tries == [(1, 1, True), (1, 2, False), (2, 1, False)]
    requal("run", "items.jsonl", "-o", "old.jsonl", "--", *UPPER)
    ran = compare("old.jsonl", "out.jsonl")
    assert ran.row()["candidate"]["rate"] == pytest.approx(29.5 / 30)


def is_running(pid):
    status = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, check=False)
    return status.stdout[:1] not in (b"", b"Z")


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_time_out_or_endless_output_is_an_error_row_and_ends_the_children():
    write(Path("items.jsonl"), ITEMS[:3])
    script = (
        'read x; case "$x" in *1) sleep 99 & echo $! > child; wait;; *2) yes;; *) echo ok;; esac'
    )
    run("--timeout", "3", command=sh(script))
    errors = {row["id"]: row.get("error", "")[:11] for row in rows()}
    assert errors == {"q0": "", "q1": "timed out a", "q2": "more than 8"}
    until(lambda: not is_running(Path("child").read_text().strip()))


def started(script):
    command = [sys.executable, "-m", "requal_tui", "run", "items.jsonl", "-o", "out.jsonl", "--"]
    # A shell's background job ignores Ctrl-C, and its children would too.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return subprocess.Popen([*command, *sh(script)], stderr=subprocess.DEVNULL)
    finally:
        signal.signal(signal.SIGINT, before)


def lines_in(name):
    return Path(name).read_text().splitlines() if Path(name).exists() else []


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_child_and_no_false_error(ending):
    process = started("sleep 99 & echo $! >> children; wait")
    until(lambda: len(lines_in("children")) == 4)
    assert run().code == 4  # it is still writing
    process.send_signal(ending)
    assert process.wait(30) == 130
    until(lambda: not any(map(is_running, lines_in("children"))))
    assert not Path("out.jsonl").exists()


def test_a_kill_loses_no_row_and_repeats_no_more_calls_than_were_under_way():
    script, chance = (
        'read x; echo "$x" >> calls; sleep 0.1; echo "$x" | tr a-z A-Z',
        random.Random(0),
    )
    for kill in range(1, 3):
        process = started(script)
        until(lambda kill=kill: len(lines_in("out.jsonl")) >= 6 * kill)
        time.sleep(chance.random() / 10)
        process.kill()
        process.wait()
    kept = rows()
    run(command=sh(script))
    assert rows()[: len(kept)] == kept and outputs() == RIGHT and len(rows()) == 30
    assert len(lines_in("calls")) <= 30 + 2 * 4


def test_the_api_takes_a_plain_or_an_async_function():
    loops = set()

    async def ask(item):
        loops.add(asyncio.get_running_loop())
        await asyncio.sleep(99 if item["n"] == 5 else 0)
        return {"output": f"ASK {item['n'] // (item['n'] != 7)}", "cost": 0.5}

    assert requal_tui.run(ITEMS, str.upper, output="plain.jsonl").to_dict()["calls"] == 30
    assert {row["id"]: row["output"] for row in read(Path("plain.jsonl"))} == RIGHT
    done = requal_tui.run(ITEMS, ask, output="out.jsonl", json=True, timeout=2).to_dict()
    assert (done["errors"], done["cost"], len(loops)) == (2, 14, 1)
    assert outputs() == RIGHT | {"q5": None, "q7": None}


def test_an_input_that_looks_like_python_data_is_sent_as_it_is():
    requal_tui.run([{"id": "q", "input": "[{1, 2}]"}], str.upper, output="out.jsonl")
    assert outputs() == {"q": "[{1, 2}]"}


def test_an_answer_to_an_input_that_has_changed_is_not_kept_silently():
    run()
    write(Path("items.jsonl"), [ITEMS[0] | {"input": "other"}, *ITEMS[1:]])
    ran = run()
    assert ran.code == 4 and "input of 1 of the items has changed" in ran.err


def ask(model, text):
    return model + text


def asking(model):
    return lambda text: ask(model, text)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (partial(ask, "a"), partial(ask, "b")),
        (asking("a"), asking("b")),
        (lambda text: ask("a", text), lambda text: ask("b", text)),
    ],
)
def test_a_function_that_is_bound_to_another_model_is_another_function(first, second):
    requal_tui.run(ITEMS, first, output="out.jsonl", max_calls=3)
    with pytest.raises(requal_tui.RefusedError, match="another command"):
        requal_tui.run(ITEMS, second, output="out.jsonl")


def test_items_that_always_fail_at_the_top_of_the_file_are_no_bad_key():
    def model(item):
        return {"output": 1 // (item["n"] >= 12)}

    done = requal_tui.run(ITEMS, model, output="out.jsonl", json=True, jobs=1)
    assert (done.to_dict()["errors"], len(rows())) == (12, 30)


def test_quick_failures_do_not_stop_a_run_whose_answers_are_on_their_way():
    def model(item):
        time.sleep(0.3 * (item["n"] == 0))
        return {"output": 1 // (item["n"] == 0 or 10 < item["n"] < 20)}

    done = requal_tui.run(ITEMS, model, output="out.jsonl", json=True, jobs=2)
    assert (done.to_dict()["paused"], len(rows())) == (None, 30)


def test_an_interrupt_does_not_wait_for_a_function_that_hangs():
    release, began = threading.Event(), time.monotonic()

    def interrupt(_):
        raise KeyboardInterrupt

    def model(text):
        return text if text == "ask 3" else release.wait(40)

    with pytest.raises(KeyboardInterrupt):
        requal_tui.run(ITEMS, model, output="out.jsonl", progress=interrupt)
    release.set()
    assert time.monotonic() - began < 30 and outputs() == {"q3": "ask 3"}


def test_an_item_keeps_its_shape_whatever_the_function_does_to_it():
    asked = [{"role": "user", "content": "hi"}]
    item, seen = {"id": "a", "input": asked, "vars": {"t": 0.5}, "tools": [{"name": "f"}]}, []

    def model(given):
        seen.append(given == item)
        given["input"].append({"role": "assistant", "content": "ho"})
        return {"output": "ho"}

    requal_tui.run([item], model, output="out.jsonl", json=True, repeats=2, jobs=1)
    assert seen == [True, True] and rows()[1]["input"] == asked
