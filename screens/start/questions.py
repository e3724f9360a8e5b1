"""What the user is asked about reading runs: the answers and options, and what each changes."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from requal_tui.behaviour.suggest.extracting import comparing
from requal_tui.comparison import Baseline
from requal_tui.config import (
    CANDIDATE,
    INCUMBENT,
    ITEMS,
    OPTIONS,
    RequirementTables,
    Settings,
    read_requirements,
    with_hint,
    with_option,
)
from requal_tui.doubts import Fate, QuestionError
from requal_tui.errors import EncodingError, Hint, RequalError
from requal_tui.frozen import Frozen, replace
from requal_tui.requirements import UntrustedError
from requal_tui.runs import MappingError, SeveralModelsError, Survey, with_role
from requal_tui.runs.frame import CHECK
from requal_tui.runs.spellings import ACCOUNTS, SPELLINGS
from requal_tui.study.answering import likely_outputs
from requal_tui.study.scaffold import NothingToScoreError, extractions_for
from requal_tui.text import capital, listed
from requal_tui.typed_numbers import Sort, read_share

from ..dialogs import Choice
from ..session import Question, Request, Way

FIRST_ROLES = ("id", "input", "output", "expected", "passed", "score", "latency_ms", "latency_s")
YES_OR_NO = Choice("yes", "yes"), Choice("no", "")
AUTOMATIC, LEARNED = "\0", "learned from the model in use"


class Setting(Frozen):
    label: str
    value: str
    about: str
    change: Callable[[Request, str], Request]
    choices: Callable[[], Sequence[Choice[Any]]] = tuple
    """Called in a job. With none, the value is typed."""
    unset: str = "none"


def ways_on(settings: Settings, *, seen: bool) -> Question:
    """Return the choice between setting limits and, if there is a candidate, just looking."""
    about = "The results stay unopened until you freeze the limits. Then they give a verdict."
    label, aside = "Set limits first", "recommended"
    if seen:
        about = 'You have seen these results, so the ledger will say "set after results were seen".'
        label, aside = "Set limits now", ""
    look = (
        "Open the results at once, with no verdict. Limits that you set later are recorded as such."
    )
    ways = [Way(label, about, partial(replace, creates=True), aside)]
    if settings.candidates:
        ways.append(Way("Just look", look, partial(replace, creates=False)))
    return Question(settings, "", ways)


def from_hints(hints: Iterable[Hint]) -> list[Way]:
    """Return an answer for each distinct hint, which takes it."""
    return [*map(_taking, dict.fromkeys(hints))]


def _taking(hint: Hint) -> Way:
    label, about = hint.said, "The files are read again with this setting."
    flags = {flag for flag, _ in hint.options}
    if flags == {"--check"}:  # their rules would fill the line
        names = (rule.partition("=")[0] for _, rule in hint.options)
        label, about = f"judge {listed(names)}", f"The files are read again with {label}."
    if flags == {"--by"}:  # the last is the new one
        label, about = f"Slice by {hint.options[-1][1]} too", "Its slices are then judged."
    label = f"If {hint.when} → {label}" if hint.when else label
    return Way(label, about, lambda r: replace(r, target=with_hint(r.settings, hint)), hint=hint)


def question_of(error: RequalError, settings: Settings) -> Question:
    """Return the question that may mend an error. This may read the incumbent."""
    answers, row = from_hints(error.hints), ""
    if isinstance(error, SeveralModelsError) and "::" not in settings.runs[INCUMBENT]:
        models = [Way(model, "", partial(_in_use, model)) for model in error.models]
        return Question(settings, "Which model is the one in use?", models)
    if isinstance(error, NothingToScoreError):
        about = "Compare it with the expected answer. The share is that of the model in use."
        ways = [
            Way(capital(way.label), about, partial(with_requirement, way=way.value), way.aside)
            for way in requirement_choices(settings)
        ]
        about = "They check the form of the outputs, and not whether they are right."
        learn = Way("Learn rules from the model in use", about, partial(replace, suggest=True))
        # A hint that holds only on a condition is a guess, which Enter must not take by habit.
        answers = sorted([*ways, *answers, learn], key=lambda answer: bool(answer.hint.when))
        return Question(settings, f"{error}\nHow should it be scored?", answers)
    if isinstance(error, QuestionError) and all(d.fate is Fate.BLOCKS for d in error.doubts):
        about = "Nothing is changed, and no gate passes until it is settled or signed for."
        answers.append(Way("Leave it open", about, partial(replace, strict=False)))
    elif isinstance(error, UntrustedError):
        trust = Way(
            "I trust it: run the code", "It runs with your rights.", partial(replace, trust=True)
        )
        answers = [Way("Not yet"), trust]
    elif isinstance(error, EncodingError):
        row = "encoding"
    elif isinstance(error, MappingError):
        row = error.role
    asks = "\nHow should the files be read?" if error.hints else ""
    return Question(settings, f"{error}{asks}", answers, row)


def output_question(baseline: Baseline, settings: Settings) -> Question | None:
    """Return the question which field is the output, if none is known and some could be."""
    keeping = baseline.incumbent.run.role_fields
    about = "Pairs then shows the outputs, and requal looks in them for causes."
    ways = [
        Way(name, about, partial(_with_role, "output", path=name, found=keeping))
        for name in likely_outputs(baseline)
    ]
    none = Way("None of these", "The scores are compared without outputs.")
    return Question(settings, "Which field is the model's output?", [*ways, none]) if ways else None


def _in_use(model: str, request: Request) -> Request:
    """Make this model the incumbent. A lone file then stands for all of its other models."""
    settings = request.settings
    file = settings.runs[INCUMBENT]
    runs = {**settings.runs, INCUMBENT: f"{file}::{model}"}
    if not settings.candidates and not request.creates:
        runs[CANDIDATE] = file
    return _changed(request, runs=runs)


def first_options(request: Request, survey: Survey, *, is_study: bool) -> Iterator[Setting]:
    """Yield the options that are offered at once. A study has those that say what is judged."""
    settings = request.settings
    learn = [] if is_study else [Choice(f"rules {LEARNED}", LEARNED, "for a study")]
    yield Setting(
        "requirement",
        LEARNED if request.suggest else ", ".join(settings.requirements.tables),
        "What an output must do. Choose, or type a .toml file or a pattern for the answer.",
        with_requirement,
        lambda: [*requirement_choices(settings), *learn, Choice("(none)", "")],
        "the results or expected answers in the files, if any",
    )
    by = settings.by or ()
    toggles = [
        Choice("✓ " * (f.value in by) + f.label, "; ".join(sorted({*by} ^ {f.value})), f.aside)
        for f in sorted(_fields(survey), key=lambda f: f.value in survey.roles.values())
    ]
    about = "Fields that split the items into slices. Choose one again to take it off."
    if not is_study:
        yield Setting("slice by", "; ".join(by), about, _with_axes, lambda: toggles, "automatic")
    graded = [field for role, field in settings.reading.columns.items() if role.startswith(CHECK)]
    others = [
        replace(f, label="✓ " * (f.value in graded) + f.label)
        for f in _fields(survey)
        if f.value in graded or f.value not in survey.roles.values()
    ]
    about = "Other fields that grade an answer, which can then have limits of their own."
    yield Setting("also judge", "; ".join(graded), about, _with_grade, lambda: others)
    if is_study:
        return
    about = "The share of items, such as 30%, to keep hidden while a prompt is tuned. For a study."
    share = f"{100 * request.holdout:g}%" if request.holdout else ""
    yield Setting("holdout", share, about, _with_holdout, unset="no item is hidden")
    about = "Where the study keeps its limits and ledger. The runs stay where they are."
    yield Setting("folder", request.folder, about, lambda r, to: replace(r, folder=to or r.folder))
    about = "A file of inputs and labels, which are joined by id."
    yield Setting("items", settings.runs.get(ITEMS, ""), about, _with_items, unset="as in the runs")


def reading_options(request: Request, survey: Survey) -> Iterator[Setting]:
    """Yield every option of reading, the usual roles first."""
    reading = request.settings.reading
    yield from (_role(name, request, survey) for name in FIRST_ROLES)
    for name, option in OPTIONS.items():
        key = "checks" if name == "check" else name
        if not hasattr(reading, key):
            continue
        value = getattr(reading, key) or ""
        if key == "score_range":
            value = ",".join(f"{end:g}" for end in value)
        elif isinstance(value, tuple):
            value = "; ".join(value)
        about = option.help + (" Part several with a semicolon." if option.multiple else "")
        choices = tuple if option.metavar else lambda: YES_OR_NO
        shown = "yes" if value is True else value
        yield Setting(key.replace("_", " "), shown, about, partial(_with, key), choices)
    others = dict.fromkeys((*SPELLINGS, *ACCOUNTS, *survey.roles, *reading.columns))
    yield from (_role(name, request, survey) for name in others if name not in FIRST_ROLES)


def _role(name: str, request: Request, survey: Survey) -> Setting:
    fields = [*_fields(survey), Choice("(no field)", ""), Choice("(by its usual names)", AUTOMATIC)]
    field = request.settings.reading.columns.get(name, survey.roles.get(name, ""))
    change = partial(_with_role, name, found=survey.roles)
    rule = request.settings.reading.pass_when if name == "passed" else None
    unset = f"when {rule}" if rule else "none"
    return Setting(name, field, "The field that holds it.", change, lambda: fields, unset)


def _fields(survey: Survey) -> list[Choice[str]]:
    return [Choice(name, name, ", ".join(values)) for name, values in survey.fields.items()]


def requirement_choices(settings: Settings) -> list[Choice[dict[str, Any]]]:
    """Return the ways to find an output's answer. This reads the incumbent."""
    return [
        Choice(f"the answer is {way.says}", way.table, f"{way.share:.0%} pass today")
        for way in extractions_for(settings)
    ]


def _changed(request: Request, **changes: Any) -> Request:
    return replace(request, target=replace(request.settings, **changes))


def with_requirement(request: Request, way: str | dict[str, Any]) -> Request:
    """Return the request with a requirement: a table, a file of them, a pattern or a choice."""
    tables = request.settings.requirements
    if way in ("", LEARNED):
        tables = RequirementTables()
    elif isinstance(way, str) and way.endswith(".toml"):
        tables = read_requirements(Path(way))
    else:
        table = comparing(way) if isinstance(way, str) else way
        alike = (
            n
            for n, t in tables.tables.items()
            if t.get("kind") == table["kind"] and "field" not in t
        )
        tables = replace(tables, tables={**tables.tables, next(alike, "answer"): table})
    return replace(_changed(request, requirements=tables), suggest=way == LEARNED)


def _with(key: str, request: Request, written: str) -> Request:
    reading = request.settings.reading
    for role in ("passed", "score") if key == "pass_when" and written else ():
        reading = with_role(reading, role, None)
    return _changed(request, reading=with_option(reading, key, written))


def _with_role(role: str, request: Request, path: str, found: Mapping[str, str] = {}) -> Request:
    """Give a field a role. `found` has the roles as they are.

    Some names mean a result only in a run with no output, so naming the output pins the result.
    """
    reading = request.settings.reading
    if role == "output" and role not in found and found.get("passed", path) != path:
        reading = with_role(reading, "passed", found["passed"])
    return _changed(request, reading=with_role(reading, role, None if path == AUTOMATIC else path))


def _with_grade(request: Request, path: str) -> Request:
    """Judge this field too or, if it is judged already, stop judging it."""
    is_judged = CHECK + path in request.settings.reading.columns
    return _with_role(CHECK + path, request, AUTOMATIC if is_judged else path)


def _with_axes(request: Request, written: str) -> Request:
    return _changed(request, by=tuple(filter(None, map(str.strip, written.split(";")))) or None)


def _with_holdout(request: Request, written: str) -> Request:
    share = read_share(written or "0", Sort.SHARE).value
    return replace(request, holdout=share or None)


def _with_items(request: Request, file: str) -> Request:
    runs = {**request.settings.runs, ITEMS: file}
    if not file:
        del runs[ITEMS]
    return _changed(request, runs=runs)
