import hashlib
import os
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

from requal_tui import compare
from requal_tui.doubts import Fate
from requal_tui.errors import BadInputError
from requal_tui.requirements import UntrustedError, assess, diagnose
from requal_tui.requirements.kinds import python
from tests.requirements.building import frame, load, score, verdicts, why, write

TABLE = {"kind": "python", "function": "checks.py:check"}


def check(folder, body):
    write(folder, "checks.py", f"import sys\ndef check(output, item):\n    {body}\n")


def test_code_is_not_imported_without_trust(tmp_path):
    mark = tmp_path / "ran"
    write(tmp_path, "checks.py", f"open({str(mark)!r}, 'w').close()\ncheck = lambda o, i: True")
    requirement = load(TABLE, tmp_path)
    assert requirement.pinned
    with pytest.raises(UntrustedError, match="--trust"):
        score([requirement], frame(["a"]))
    with pytest.raises(UntrustedError):
        diagnose(requirement, frame(["a"]))
    assert not mark.exists()
    assert verdicts(TABLE, ["a"], tmp_path, trust=True) == [True]
    assert mark.exists()


def test_the_function_gets_the_item_as_a_dict_and_cannot_print_to_stdout(tmp_path, capsys):
    check(tmp_path, "print('hi'); return item == {'id': '0', 'expected': output, 'lang': 'de'}")
    columns = {"expected": ["a"], "fields.lang": ["de"]}
    assert verdicts(TABLE, ["a"], tmp_path, trust=True, **columns) == [True]
    assert capsys.readouterr() == ("", "hi\n")


def test_a_row_on_which_it_raises_is_unscored(tmp_path):
    check(tmp_path, "return sys.exit(0) if output == 'exit' else int(output) > 1")
    found = verdicts(TABLE, ["2", "x", "1", "exit"], tmp_path, trust=True)
    assert found == [True, None, False, None]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return 1", "returned a value of type int"),
        ("pass", "returned None"),
        ("return 'no', 'why'", "return True or False"),
        ("return item['nope']", "raised on every output; first: KeyError at checks.py:3"),
        ("return True\nsys.exit(0)", "importing it raised SystemExit"),
        ("return True\nchecks = check\ndel check", 'did you mean "checks"'),
        ("return (", "checks.py:3: not Python"),
    ],
)
def test_a_broken_function_is_an_error(tmp_path, body, message):
    check(tmp_path, body)
    with pytest.raises(BadInputError, match=message):
        verdicts(TABLE, ["a", None], tmp_path, trust=True)


def test_its_reason_is_grouped_without_numbers_and_kept_out_of_reports(tmp_path):
    check(tmp_path, "return False, f'{output} is 12 too long'")
    found = why(TABLE, "Ada", tmp_path, trust=True)
    assert (found["reason"], found["signature"]) == ("Ada is 12 too long", "Ada is # too long")
    assert found["public_signature"] == "check returned False"


def test_the_pin_follows_what_the_code_does(tmp_path):
    def pinned(source):
        write(tmp_path, "checks.py", source)
        return load(TABLE, tmp_path).pinned

    plain = pinned("def check(o, i):\n    return o == 'a'\n")
    assert (
        pinned('# Note\r\ndef check(o,i):\r\n\t"""Why."""\r\n\treturn (o=="a")  # x\r\n') == plain
    )
    assert pinned("def check(o, i):\n    return o == 'a '\n") != plain
    assert pinned("def check(o, i):\n    return o != 'a'\n") != plain


def test_the_pinned_form_is_the_same_on_every_python(tmp_path):
    write(tmp_path, "checks.py", "def check():\n    f'a{{{x}'\n")
    value = '["FormattedValue",{"conversion":-1,"value":["Name",{"id":"x"}]}]'
    body = '[["Expr",{"value":["JoinedStr",["a{",' + value + ',""]]}]]'
    function = '["FunctionDef",{"args":["arguments",{}],"body":' + body + ',"name":"check"}]'
    canonical = '["Module",{"body":[' + function + "]}]"
    digests = load(TABLE, tmp_path).pinned["digests"]
    assert digests == {"checks.py": hashlib.sha256(canonical.encode()).hexdigest()}


def test_a_module_beside_it_is_pinned_and_run_as_it_was_loaded(tmp_path):
    check(tmp_path, "from limits import Limit; return len(output) <= Limit().most")
    module = "from dataclasses import dataclass\n@dataclass\nclass Limit:\n    most: 'int' = {}"
    write(tmp_path, "limits.py", module.format(1))
    strict = load(TABLE, tmp_path, trust=True)
    write(tmp_path, "limits.py", module.format(2))
    loose = load(TABLE, tmp_path, trust=True)
    assert [path.name for path in strict.files] == ["checks.py", "limits.py"]
    assert strict.pinned != loose.pinned
    assert [score([r], frame(["ab"])).item() for r in (strict, loose)] == [False, True]


def test_an_answer_that_is_only_tool_calls_reaches_the_function(tmp_path):
    check(tmp_path, "return False, repr(output) + item['tool_calls']")
    assert why(TABLE, None, tmp_path, trust=True, tool_calls="[{}]")["reason"] == "''[{}]"


def test_an_exception_asks_by_type_and_line_and_quotes_no_output(tmp_path):
    check(tmp_path, "return int(output) > 1")
    rows = frame(["2", "Ada", "Bob", " ", "cut off"])
    errored = pl.Series([False, False, False, False, True])
    results, doubts = assess([load(TABLE, tmp_path, trust=True)], rows, errored=errored)
    assert results["r"].to_list() == [True, None, None, None, None]
    assert [(doubt.fate, doubt.cause) for doubt in doubts] == [
        (Fate.ASKS, "the check r raised ValueError at checks.py:3 on 2 outputs")
    ]


def test_a_check_that_ends_its_process_is_an_error(tmp_path):
    check(tmp_path, "return output == 'a' or __import__('os')._exit(0)")
    with pytest.raises(BadInputError, match="ended its process"):
        verdicts(TABLE, ["a", "b"], tmp_path, trust=True)


def test_a_hang_is_stopped_with_all_that_it_started(tmp_path, monkeypatch):
    monkeypatch.setattr(python, "CHECK_SECONDS", 0.2)
    os.mkfifo(fifo := tmp_path / "held")
    reader = os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)
    source = f"""import re, subprocess
held = open({str(fifo)!r}, "w")
print("started", file=held, flush=True)
subprocess.Popen(["sleep", "600"], stdout=held)
check = lambda output, item: bool(re.fullmatch(r"(a+)+", output))
"""
    write(tmp_path, "checks.py", source)
    with pytest.raises(BadInputError, match=r"took more than 0\.2 s"):
        verdicts(TABLE, ["a" * 80 + "!"], tmp_path, trust=True)
    os.set_blocking(reader, True)
    with os.fdopen(reader) as held:  # it ends only once no process holds it open
        assert held.read() == "started\n"


def test_a_child_neither_reads_the_rows_nor_prints_to_stdout_even_from_a_thread(tmp_path, capfd):
    check(tmp_path, "return __import__('os').system('cat; echo child') == 0")
    with ThreadPoolExecutor() as pool:
        found = pool.submit(verdicts, TABLE, ["a", "b"], tmp_path, trust=True).result()
    assert found == [True, True]
    assert capfd.readouterr() == ("", "child\nchild\n")


def test_a_data_file_is_read_again_for_each_scoring(tmp_path):
    data = tmp_path / "banned.txt"
    check(tmp_path, f"return output != BANNED\nBANNED = open({str(data)!r}).read()")
    requirement = load(TABLE, tmp_path, trust=True)
    for banned, passes in (("a", False), ("b", True)):
        data.write_text(banned)
        assert score([requirement], frame(["a"])).item() is passes


def test_the_function_sees_its_own_runs_row_and_the_items_file(tmp_path):
    check(tmp_path, "return item.get('finish') == item['wanted'], str(item.get('finish'))")
    rules = write(
        tmp_path, "r.toml", '[requirements]\nr={kind="python",function="checks.py:check"}'
    )
    items = write(tmp_path, "items.csv", "id,wanted\na,stop\nb,stop\nc,stop\n")
    old = [{"id": name, "output": "x", "finish": "stop"} for name in "abc"]

    def regressed(new):
        found = compare(old, new, requirements=rules, items=items, trust=True).to_dict()
        return found["rows"][0]["pairs"]["regressed"]

    assert regressed([old[2] | {"finish": "length"}, old[1] | {"finish": None}, old[0]]) == 2
    assert regressed([{"id": name, "output": "x"} for name in "abc"]) == 3
