"""Every view says the same, and its advice works."""

import html
import json
import re
import shlex
from contextvars import copy_context
from pathlib import Path
from xml.etree import ElementTree

import pytest
import tomli_w
from markdown_it import MarkdownIt
from scipy.stats import binomtest

from requal_tui.screens.shell.loading import load
from requal_tui.screens.slices.words import background
from tests.laws.trials import seeds, trial
from tests.screens.driving import opened
from tests.studies import frozen, requal, write


def flat(text):
    return " ".join(text.split())


def unmarked(page):
    return flat(html.unescape(re.sub("<[^>]*>", " ", page.rpartition("</style>")[2])))


def views(study):
    """The JSON, and the text of every other view."""
    files = [study.folder / f"report.{suffix}" for suffix in ("json", "md", "html", "xml")]
    study.report(files)
    data, markdown, page, junit = (file.read_text() for file in files)
    result = study.check()
    return json.loads(data), {
        "brief": flat(result.to_text()),
        "full": flat(result.to_text(full=True)),
        "markdown": unmarked(MarkdownIt().enable("table").render(markdown)),
        "html": unmarked(page),
        "junit": flat(" ".join(ElementTree.fromstring(junit).itertext())),
    }


def brackets(interval):
    ends = (f"{100 * interval[end]:+z.1f}".replace("+0.0", "0.0") for end in ("low", "high"))
    return f"[{', '.join(ends)}]".replace("-", "−")


@pytest.mark.parametrize("seed", seeds(10))
def test_every_view_has_one_verdict_cause_interval_and_number_to_add(tmp_path, seed):
    data, texts = views(trial(seed).frozen(tmp_path))
    sentences = [flat(said) for answer in data["answers"].values() for said in answer]
    drop = next(c for c in data["criteria"] if c["name"] == "aggregate.max_regression")
    for view, text in texts.items():
        assert data["verdict"].upper() in text, view
        assert [said for said in sentences if said not in text] == [], view
        assert brackets(drop) in text, view
        shown = re.findall(r"\ball [\d,]+ [\d.,\[\] ]*[+−\d.]+ (\[[+−][^]]*\])", text)
        assert set(shown) <= {brackets(drop)}, view
    for added in re.findall(r"Add ([\d,]+) item", " ".join(sentences)):
        assert int(added.replace(",", "")) == sum(data["items_to_add"].values())
    barring = {
        c["name"]
        for c in data["criteria"]
        if c["verdict"] == "fail"
        or (c["verdict"] == "inconclusive" and (c["suspect"] or not c["alarm_only"]))
    }
    assert {each["criterion"] for each in data["blockers"]} - {None} == barring


@pytest.mark.parametrize("seed", seeds(9))
async def test_the_app_says_it_too(tmp_path, seed):
    study = trial(seed).frozen(tmp_path)
    data = study.check().to_dict()
    async with opened(study.folder, size=(140, 40)) as user:
        assert data["verdict"].upper() in user.prose
        # What got worse is a list of rows above the slices, and a sentence only if there are none.
        above = user.text.partition("Slices by lang")[0]
        rows = re.findall(r"^.[✗?▼✓·] (.{1,90})", above, re.MULTILINE)
        assert rows or data["answers"]["What got worse?"][0] in user.prose
        for blocker in data["blockers"]:
            name, *_ = *blocker["slice"].values(), blocker["metric"] or blocker["name"]
            word = name.replace("overall", "total").partition("_")[0]
            assert any(re.search(rf"\b{re.escape(word)}\b", row) for row in rows), (blocker, rows)
        page = " ".join(said for part in background(user.app.session).values() for said in part)
    for said in (said for answer in data["answers"].values() for said in answer):
        assert said.replace("`requal run` makes the calls. ", "") in page  # the app has no shell


@pytest.mark.parametrize("seed", seeds(8))
@pytest.mark.parametrize("way", ["check", "--gate", "--fail-on", "plain"])
def test_each_step_is_a_command_that_runs(tmp_path, monkeypatch, seed, way):
    case, limits = trial(seed), iter([0.5, 0.6])
    case.gate["aggregate"]["rollback_below"] = 0.5
    monkeypatch.chdir(case.frozen(tmp_path).folder if way == "check" else case.saved(tmp_path))
    options = {"--gate": [way, "gate.toml"], "--fail-on": [way, "regression"]}.get(way, [])
    asked = ["check", "."] if way == "check" else ["compare", "old.jsonl", "new.jsonl", *options]
    first = requal(*asked)
    monkeypatch.setattr("requal_tui.cli.app.has_terminal", lambda: True)
    monkeypatch.setattr("requal_tui.cli.app.start", lambda target, **_: 0)
    monkeypatch.setattr("builtins.input", lambda _: "")  # `init` asks, and Enter keeps its limits
    write(tmp_path / "LOGS.jsonl", case.new)
    steps = re.findall(r"^ +(requal .*)", first.out, re.MULTILINE)
    said = requal(*asked, "--format", "json").json["answers"].get("What now?", [])
    assert len(said) == len(steps) <= 3 and (steps or first.code == 0)
    for step in steps:
        for command in step.replace("LOGS", f"{tmp_path}/LOGS.jsonl").split(" && "):
            program, *words = shlex.split(command)
            if words[0] == "amend":  # the step says what to edit first
                case.gate["errors"] = {"max_rate_increase": next(limits)}
                Path("gate.toml").write_text(tomli_w.dumps(case.gate))
            ran = requal(*words)
            assert program == "requal" and ran.code in (0, 1, 3), (command, ran.err)
            if words[0] == "compare":
                assert ran.code == first.code
            if words[0] == "accept":
                assert requal(*asked).code == 0


def test_the_same_items_have_one_interval_and_the_json_has_it(tmp_path):
    old = [{"id": i, "lang": "de" if i < 100 else "en", "passed": True} for i in range(200)]
    old = [row | ({"checks": {"umlauts": True}} if row["lang"] == "de" else {}) for row in old]
    new = [row | ({"checks": {"umlauts": False}} if row["id"] < 10 else {}) for row in old]
    (tmp_path / "gate.toml").write_text("[per_slice.de.requirements.umlauts]\nmin_score = 0.99\n")
    pair = write(tmp_path / "old.jsonl", old), write(tmp_path / "new.jsonl", new)
    asked = "compare", *pair, "--by", "lang", "--gate", tmp_path / "gate.toml"
    shown = re.findall(r"90\.0%? +(\[.*?\])", requal(*asked, "--full").out)
    assert len(shown) == 3 and set(shown) == {"[82.4, 95.1]"}  # Clopper-Pearson, 90 of 100
    criteria = requal(*asked, "--format", "json").json["criteria"]
    (judged,) = (c for c in criteria if (c["slice"], c["metric"]) == ({"lang": "de"}, "umlauts"))
    assert (judged["low"], judged["high"]) == pytest.approx((0.8238, 0.9510), abs=1e-4)


def test_the_step_that_opens_the_app_keeps_the_labels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("old", "new"):
        rows = [{"id": f"q{i}", "output": f"{name} {i}", "passed": True} for i in range(60)]
        write(tmp_path / f"{name}.jsonl", rows)
    grades = "".join(f"q{i},pass,{'fail' if i % 2 else 'pass'}\n" for i in range(60))
    Path("grades.csv").write_text(f"id,incumbent,candidate\n{grades}")
    asked = "compare", "old.jsonl", "new.jsonl", "--labels", "grades.csv", "--format", "json"
    words = shlex.split(requal(*asked).json["next_steps"][-1]["command"])[1:]
    fell = "By people's labels the score fell 50.0 points"
    assert words[0] == "old.jsonl" and fell in requal(*words).out
    apps = []
    monkeypatch.setattr("requal_tui.cli.app.has_terminal", lambda: True)
    monkeypatch.setattr("requal_tui.screens.app.RequalApp.run", lambda app: apps.append(app))
    assert copy_context().run(requal, *words).code == 0  # or later tests get the app's wording
    assert load(apps[0].request).result.reviewed.whole.delta.value == pytest.approx(-0.5)


def test_a_study_with_a_mix_and_requirements_can_be_monitored(tmp_path):
    old = [{"id": i, "lang": "de" if i % 2 else "en", "passed": True} for i in range(200)]
    old = [row | {"checks": {"short": True, "polite": row["id"] % 9 > 0}} for row in old]
    new = [row | {"model": "new"} for row in old]
    gate, mix = "[aggregate]\nrollback_below = 0.5\n", "[mixes.live.lang]\nen = 0.9\nde = 0.1\n"
    study = frozen(tmp_path, old, new, f"{gate}min_score = 0.5\n", mix)
    requal("check", study)
    ran = requal("monitor", study, "--live", write(tmp_path / "logs.jsonl", new))
    assert ran.code == 0 and "polite" in ran.out


def test_a_candidates_score_has_the_interval_that_its_limit_judged(tmp_path):
    old = [{"id": i, "passed": i >= 10} for i in range(100)]
    files = [write(tmp_path / f"{m}.jsonl", [row | {"model": m} for row in old]) for m in "abc"]
    (tmp_path / "gate.toml").write_text("[aggregate]\nmin_score = 0.88\n")
    page = requal("compare", *files, "--gate", tmp_path / "gate.toml").out
    shown = re.findall(r"^[AB?] .*90\.0%? (\[.*?\])", page, re.MULTILINE)
    low, high = (100 * end for end in binomtest(90, 100).proportion_ci(0.975))
    assert shown == [f"[{low:.1f}, {high:.1f}]"] * 3
