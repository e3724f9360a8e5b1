import json
import shlex
from datetime import UTC, datetime, timedelta
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from requal_tui.report.render.markdown import escaped
from requal_tui.triage.notes import Notebook, OnItem
from tests.studies import SIGNED, check, draft, edit, frozen, requal, runs, write

SUFFIXES = ("md", "html", "json", "xml")
GATE = "[aggregate]\nmax_regression = 0.05\n[per_slice.default]\nmax_regression = 0.05\n"
GOOD, BROKEN, SMALL = (380, 2, 8, 10), (60, 35, 0, 5), (18, 1, 1, 0)
HOSTILE = ["<script>alert(1)</script>", "a|b", "=1+1", "[x](y)", "`*b*` &amp; @team", "a\\|b"]
DATED = "[requirements]\ndated = { kind = 'regex', pattern = '^2026' }\n"
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


class Parsed(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), set(), []
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attrs}

    def handle_data(self, data):
        self.texts.append(data.replace("\u2060", ""))


def reported(study, *options):
    paths = {suffix: study / f"report.{suffix}" for suffix in SUFFIXES}
    ran = requal("report", study, *options, *(f"--output={path}" for path in paths.values()))
    assert not ran.err
    return ran.code, {suffix: path.read_text() for suffix, path in paths.items()}


def outcomes(xml):
    suite = ElementTree.fromstring(xml).find("testsuite")
    found = {case.get("name"): case[0] for case in suite.iter("testcase")}
    assert int(suite.get("failures")) == sum(mark.tag == "failure" for mark in found.values())
    return {name: mark.get("type", mark.tag) for name, mark in found.items()}


def secret_runs(prefix="item-"):
    old, new = runs(de=(40, 20, 0, 0))
    for i, row in enumerate(old + new):
        answer = "2026" if row.pop("passed") else f"SECRET answer {i % 60:02}"
        row |= {
            "id": f"{prefix}{i % 60:02}",
            "input": f"SECRET question {i % 60}",
            "output": answer,
        }
    return old, new


@pytest.mark.parametrize(
    ("table", "code", "verdict"),
    [(GOOD, 0, "pass"), (BROKEN, 1, "fail"), (SMALL, 3, "inconclusive")],
)
def test_every_format_and_the_exit_code_agree_on_the_verdict(tmp_path, table, code, verdict):
    exit_code, pages = reported(frozen(tmp_path, *runs(de=table), GATE))
    assert (exit_code, json.loads(pages["json"])["verdict"]) == (code, verdict)
    limit = ": at most 5 points worse" * (verdict == "pass")
    assert f" {verdict.upper()}{limit}**" in pages["md"]
    assert f" {verdict.upper()}{limit}</p>" in pages["html"]
    expected = "system-out" if verdict == "pass" else verdict
    tests = outcomes(pages["xml"])
    assert tests["verdict"] == tests["per_slice.de.max_regression"] == expected


def test_the_suggested_command_accepts_an_open_slice_and_every_format_says_so(tmp_path):
    study = frozen(tmp_path, *runs(en=GOOD, de=SMALL), GATE)
    steps = json.loads(reported(study)[1]["json"])["next_steps"]
    assert any(" in de." in step.get("text", "") for step in steps)
    (command,) = (s["command"] for s in steps if s.get("command", "").startswith("requal accept"))
    assert requal(*shlex.split(command)[1:]).code == 0
    code, pages = reported(study)
    assert code == 0
    assert all("without evidence on de" in page for page in pages.values())
    assert outcomes(pages["xml"])["per_slice.de.max_regression"] == "skipped"
    assert "inconclusive" not in outcomes(pages["xml"]).values()


def test_a_late_amendment_shows_both_verdicts_with_who_and_why(tmp_path):
    study = frozen(tmp_path, *runs(de=BROKEN), GATE)
    assert check(study).code == 1
    edit(study / "gate.toml", "0.05", "0.6")
    requal("amend", study, "--signer", "second-signer", "--reason", "the deadline is near")
    code, pages = reported(study)
    assert (code, json.loads(pages.pop("json"))["original_verdict"]) == (0, "fail")
    for page in [*pages.values(), requal("check", study).out]:
        assert "PASS: at most 60 points worse (as amended; originally FAIL)" in page
        assert "second-signer" in page
        assert "the deadline is near" in page


def test_the_document_has_the_window_validator_version_and_days_left(tmp_path):
    old, new = ([row | {"validator_version": "v7"} for row in run] for run in runs(de=GOOD))
    deadline = datetime.now(UTC).date() + timedelta(days=45)
    settings = draft(tmp_path, old, new, GATE) / "requal.toml"
    settings.write_text(f'deadline = {deadline}\nwindow = "in May"\n' + settings.read_text())
    requal("freeze", tmp_path, "--signer", "release-owner")
    _, pages = reported(tmp_path)
    for fact in ("45 days left", "window: in May", "version: v7", "by release-owner"):
        assert fact in pages["md"]
        assert fact in pages["html"]
    assert json.loads(pages["json"])["days_to_deadline"] == 45


def test_hostile_slice_names_are_plain_text_in_every_format(tmp_path):
    names = [*HOSTILE, "esc\x1b[2J\x00\uffff", "two\nlines"]
    study = frozen(tmp_path, *runs(**dict.fromkeys(names, SMALL)), GATE)
    _, pages = reported(study)
    rendered, page = Parsed(MARKDOWN.render(pages["md"])), Parsed(pages["html"])
    for parsed in (rendered, page):
        assert set(HOSTILE) <= {text.removeprefix("lang=") for text in parsed.texts}
        assert not parsed.tags & {"script", "a", "em", "img", "link", "iframe"}
        assert not parsed.attributes & {"href", "src"}
    assert {"svg", "circle"} <= page.tags
    assert "url(" not in pages["html"]
    assert {f"per_slice.{name}.max_regression" for name in HOSTILE} <= set(outcomes(pages["xml"]))
    for shown in [*pages.values(), requal("check", study).out]:
        assert not set(shown) & {"\x1b", "\x00"}


@given(st.text("[]()!<>&*_`~\\|#-+=.:/ 1a,%", min_size=1).filter(str.strip))
def test_markdown_shows_any_text_as_it_is(raw):
    parsed = Parsed(MARKDOWN.render(escaped(raw)))
    assert (parsed.tags, "".join(parsed.texts).strip()) == ({"p"}, raw.strip())


def test_inputs_and_outputs_are_quoted_only_on_request(tmp_path):
    old, new = secret_runs(prefix="SECRET prompt ")
    new[0]["latency_ms"] = "SECRET"
    study = frozen(tmp_path, old, new[:-2], GATE, DATED)
    Notebook(study).put(OnItem("SECRET prompt 45"), "bad label")
    _, pages = reported(study)
    for page in [*pages.values(), requal("check", study, "--format", "markdown").out]:
        assert "SECRET" not in page
    assert "bad label" in pages["html"]
    assert sum(kind["new"] for kind in json.loads(pages["json"])["failures"]) == 18
    quoted = reported(study, "--include-text")[1]["md"]
    assert all(f"SECRET {word}" in quoted for word in ("answer", "question", "prompt 45"))


def test_held_out_items_never_appear(tmp_path):
    old, new = secret_runs()
    held = {0, 1, 2, *range(40, 55), 59}
    for i, row in enumerate(old):
        row["split"] = "test" if i in held else "dev"
    study = frozen(tmp_path, old, new[:-1], GATE, DATED + '[holdout]\nsplit = "test"\n')
    Notebook(study).put(OnItem("item-41"), "bad label")
    _, pages = reported(study, "--include-text")
    assert "item-55" in pages["md"]
    assert "19 held-out items" in pages["md"]
    for page in pages.values():
        assert not [i for i in held if f"item-{i:02}" in page or f"answer {i:02}" in page]


def test_both_prompts_and_their_gap_are_shown(tmp_path):
    old, new = runs(de=(100, 100, 0, 0))
    write(tmp_path / "tuned.jsonl", [row | {"passed": True} for row in new])
    study = frozen(tmp_path, old, new, GATE, 'retuned = "tuned.jsonl"\n[holdout]\nshare = 0.5\n')
    requal("check", study)
    page = reported(study, "--candidate", "retuned")[1]["md"]
    assert "| slice | n | existing | re-tuned |" in page
    assert "held-out items alone" in page


def test_a_bad_output_is_refused_before_a_look_is_spent(tmp_path):
    (tmp_path / "schema.json").write_text('{"type": "integer"}')
    (tmp_path / "tuned").mkdir()
    (tmp_path / "folder.md").mkdir()
    (tmp_path / "link.md").symlink_to("new.jsonl")
    (tmp_path / "ledger.md").symlink_to("requal.ledger")
    settings = (
        'retuned = "tuned"\ncandidate_b = "b-*.json"\n'
        '[requirements]\nfits = { kind = "schema", schema = "schema.json" }\n'
    )
    study = frozen(tmp_path, *secret_runs(), GATE, settings)
    (tmp_path / "hard.md").hardlink_to(tmp_path / "old.jsonl")

    def contents():
        return {path: path.read_bytes() for path in study.rglob("*") if path.is_file()}

    before = contents()
    names = (
        "r.pdf absent/r.md folder.md link.md hard.md ledger.md schema.json tuned/r.json b-1.json"
    )
    for name in names.split():
        ran = requal("report", study, "-o", study / "fine.md", "-o", study / name)
        assert (ran.code, name in ran.err) == (2, True), name
    assert contents() == before


def test_a_dry_run_records_nothing_and_says_so(tmp_path):
    study = frozen(tmp_path, *runs(de=GOOD), GATE)
    before = (study / "requal.ledger").read_bytes()
    _, pages = reported(study, "--dry-run")
    assert (study / "requal.ledger").read_bytes() == before
    assert json.loads(pages.pop("json"))["dry_run"]
    assert all("Dry run" in page for page in pages.values())


def test_no_report_is_written_before_the_freeze(tmp_path):
    ran = requal("report", draft(tmp_path, *runs(de=GOOD), GATE), "-o", tmp_path / "r.md")
    assert (ran.code, (tmp_path / "r.md").exists()) == (4, False)


def test_json_output_names_the_verdict_and_the_files(tmp_path):
    study, path = frozen(tmp_path, *runs(de=GOOD), GATE), tmp_path / "r.MD"
    found = requal("report", study, "-o", path, "--format", "json").json
    assert (found["verdict"], found["written"]) == ("pass", [str(path)])
    assert requal("amend", study, *SIGNED).code == 2  # the report changed nothing that is pinned
