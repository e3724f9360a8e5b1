import hashlib

import pytest

from requal_tui.errors import BadInputError
from requal_tui.requirements import UntrustedError, explain, score
from tests.requirements.building import frame, load, verdicts, why, write

TABLE = {"kind": "python", "function": "checks.py:check"}


def check(folder, body):
    write(folder, "checks.py", f"import sys\ndef check(output, item):\n    {body}\n")


def test_code_is_not_imported_without_trust(tmp_path):
    mark = tmp_path / "ran"
    write(tmp_path, "checks.py", f"open({str(mark)!r}, 'w').close()\ncheck = lambda o, i: True")
    requirement = load(TABLE, tmp_path)
    requirement.pin()
    with pytest.raises(UntrustedError, match="--trust"):
        score([requirement], frame(["a"]))
    with pytest.raises(UntrustedError):
        explain(requirement, frame(["a"]))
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
        ("return 1", 'returned 1 for item "0"'),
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
        return load(TABLE, tmp_path).pin()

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
    digests = load(TABLE, tmp_path).pin()["digests"]
    assert digests == {"checks.py": hashlib.sha256(canonical.encode()).hexdigest()}


def test_a_module_beside_it_is_pinned_and_run_as_it_was_loaded(tmp_path):
    check(tmp_path, "from limits import Limit; return len(output) <= Limit().most")
    module = "from dataclasses import dataclass\n@dataclass\nclass Limit:\n    most: 'int' = {}"
    write(tmp_path, "limits.py", module.format(1))
    strict = load(TABLE, tmp_path, trust=True)
    write(tmp_path, "limits.py", module.format(2))
    loose = load(TABLE, tmp_path, trust=True)
    assert [path.name for path in strict.files] == ["checks.py", "limits.py"]
    assert strict.pin() != loose.pin()
    assert [score([r], frame(["ab"])).item() for r in (strict, loose)] == [False, True]


def test_an_answer_that_is_only_tool_calls_reaches_the_function(tmp_path):
    check(tmp_path, "return False, repr(output) + item['tool_calls']")
    assert why(TABLE, None, tmp_path, trust=True, tool_calls="[{}]")["reason"] == "''[{}]"
