"""The signs of some requests, each beside the other run's answer to the same item."""

from collections.abc import Iterator

import polars as pl

from requal_tui.agents.causes import Cause, Kind
from requal_tui.behaviour.traits import BY_NAME, READ, TRAITS, measure, readable
from requal_tui.comparison.comparison import Comparison
from requal_tui.comparison.rows.tally import TIE
from requal_tui.comparison.scores.outcomes import Outcomes
from requal_tui.comparison.scores.requests import REFUSALS
from requal_tui.comparison.scores.scoring import RESULT, outputs_of
from requal_tui.requirements.failures.signatures import NO_LAYOUT, shape
from requal_tui.requirements.kinds.python import PythonFunction
from requal_tui.requirements.kinds.text import NotRegex
from requal_tui.runs.steps import is_agents
from requal_tui.triage.failures import signs
from requal_tui.triage.failures.reasons import ranking_of, reason_column, reasons
from requal_tui.triage.failures.signs import Answer, Reshaped, Sign
from requal_tui.triage.failures.symptoms import gist

TIMED_OUT = r"(?i)time[d -]*out|deadline"
_ERRORS = {
    TIMED_OUT: "timed out",
    r"(?i)rate.?limit|\b429\b|quota": "hit a rate limit",
    r"(?i)context.{0,12}(length|window)|too (long|many tokens)": "overran the context window",
    r"(?i)content.{0,12}(filter|policy)|safety": "met a content filter",
    r"(?i)\b5\d\d\b|overloaded|server error": "met a server error",
}
_GROUPS = {"refused": "refusal", "came back empty": "empty output"}
_OF_AGENTS = {
    Kind.BAD_ARGUMENT: 0.89,
    Kind.TOOL_ERROR: 0.88,
    Kind.GAVE_UP: 0.87,
    Kind.LOOP: 0.87,
}
"""The other kinds show in the calls alone, where `signs.in_calls` finds them."""
_SAYS_LITTLE = frozenset(
    ("wrong answer", "wrong number", "the answer differs", "other", "other ending", *NO_LAYOUT)
)
"""Kinds that only repeat that the requirement failed."""
_MOST_LABELS = 30
_MOST_LOOKED_AT = 2_000
_READ_WHOLE = 3_000
_NO_ANSWER = Answer("", None, {})


def kind_of_error(error: pl.Expr) -> pl.Expr:
    """What happened to a request, in words that quote nothing."""
    known = (pl.when(error.str.contains(p)).then(pl.lit(words)) for p, words in _ERRORS.items())
    return pl.coalesce(*known, pl.lit("ended in an error"))


def evidence(
    comparison: Comparison, side: Outcomes, requirement: str, requests: pl.DataFrame
) -> list[set[Sign]]:
    """The signs of each of `requests`, which are rows of `side.requests`."""
    found = _in_answers(comparison, side, requirement, requests)
    for at, sign in _from_graders(comparison, side, requirement, requests):
        found[at].add(sign)
    if is_agents(comparison.old.run) or is_agents(comparison.new.run):
        causes = ranking_of(comparison, requirement).causes(side, requests)
        for own, in_transcript in zip(found, causes, strict=True):
            own.update(sign for cause in in_transcript for sign in _of_agent(cause))
    frame = side.run.frame
    error = frame["error"].gather(requests["row"]) if "error" in frame else None
    endings = requests.with_columns(error=error).select(
        pl.when("errored")
        .then(kind_of_error(pl.col("error").cast(pl.String)))
        .when(pl.col(REFUSALS) > 0 if REFUSALS in requests else False)
        .then(pl.lit("refused"))
        .when("empty")
        .then(pl.lit("came back empty"))
    )
    for at, (ending, errored) in enumerate(
        zip(endings.to_series(), requests["errored"], strict=True)
    ):
        if ending:  # nothing else is to be learned from what is left of the answer
            found[at] = {Sign(ending, signs.ROOT, kind=_GROUPS.get(ending, "error"))}
        if errored:
            found[at].add(Sign("ended in an error", signs.EXACT, kind="error"))
    return found


def _of_agent(cause: Cause) -> Iterator[Sign]:
    if cause.renames:
        breaks = cause.kind is Kind.BAD_ARGUMENT
        yield Sign(cause.deed, signs.ROOT, kind=cause.name, is_breaking_rename=breaks)
    elif cause.kind in _OF_AGENTS:
        yield Sign(cause.deed, _OF_AGENTS[cause.kind], kind=cause.name)


def _in_answers(
    comparison: Comparison, side: Outcomes, requirement: str, requests: pl.DataFrame
) -> list[set[Sign]]:
    items, score = comparison.baseline.items, pl.col(RESULT + requirement)
    visible = comparison.baseline.scope & ~comparison.baseline.hidden
    listed = comparison.old.requests.filter(visible.gather(comparison.old.requests["item"]))
    if comparison.paired:
        other = comparison.old if side is comparison.new else comparison.new
        same = other.requests.filter(pl.col("item").is_in(requests["item"].implode()))
        best = same.sort(-score, "row", nulls_last=True).unique("item", keep="first")
        models = requests.select("item").join(best, on="item", maintain_order="left")
        are_right = models.select(score > TIE).to_series().to_list()
        answers, others = _answers(comparison, (side, requests), (other, models))
    else:  # one of the incumbent's best answers stands for the form of them all
        best = listed.filter(score == score.max()).head(1)
        answers, others = _answers(comparison, (side, requests), (comparison.old, best))
        others = (others or [_NO_ANSWER]) * requests.height
        are_right = [False] * requests.height
    expected = items.get_column(
        "expected", default=pl.Series([None] * items.height, dtype=pl.String)
    )
    labels = _labels(expected.filter(visible)) or _labels(_right_outputs(comparison, listed, score))
    found: list[set[Sign]] = [set() for _ in others]
    reshaped: list[tuple[int, Reshaped]] = []
    is_agent = is_agents(comparison.old.run)
    rows = zip(answers, others, expected.gather(requests["item"]), are_right, strict=True)
    for at, (own, model, wanted, is_right) in enumerate(rows):
        in_output = signs.in_output(own, model, wanted, labels, is_right=is_right)
        if is_agent:
            in_output = (_as_last_words(sign) for sign in in_output)
        for sign in (*signs.in_calls(own, model, wanted, is_right=is_right), *in_output):
            if isinstance(sign, Reshaped):
                reshaped.append((at, sign))
            else:
                found[at].add(sign)
    texts = pl.DataFrame([pair[1:] for _, pair in reshaped], {"a": str, "b": str}, orient="row")
    shapes = texts.select(before=shape(pl.col("a")), after=shape(pl.col("b")))
    for (at, value), (before, after) in zip(reshaped, shapes.iter_rows(), strict=True):
        if before != after:
            found[at].update(signs.in_layout(value, after))
    return found


def _as_last_words(sign: Sign | Reshaped) -> Sign | Reshaped:
    """An agent's last message follows from what it did, so it tells less."""
    return sign._replace(weight=0.75 * sign.weight) if isinstance(sign, Sign) else sign


def _right_outputs(comparison: Comparison, listed: pl.DataFrame, score: pl.Expr) -> pl.Series:
    rows = listed.filter(score >= 1 - TIE)["row"].head(_MOST_LOOKED_AT)
    return readable(comparison.old.run.frame[rows])["output"]


def _labels(answers: pl.Series) -> tuple[str, ...]:
    """These right answers, longest first, if they are a few short ones."""
    distinct = answers.drop_nulls().head(_MOST_LOOKED_AT).str.strip_chars().unique()
    if distinct.len() > _MOST_LABELS or not all(map(signs.is_short, distinct)):
        return ()
    return tuple(sorted(distinct, key=lambda label: (-len(label), label)))


def _answers(comparison: Comparison, *wanted: tuple[Outcomes, pl.DataFrame]) -> list[list[Answer]]:
    """The answers of each run's requests. Compiling the traits' patterns takes longer than
    matching a few thousand outputs, so all are measured at once, and a small run only once."""
    known: dict[tuple[bool, int], Answer] = comparison.remembered.setdefault("answers", {})
    keys, parts = list[tuple[bool, int]](), []
    for side, requests in wanted:
        is_new = side is comparison.new
        if any((is_new, row) not in known for row in requests["row"]):
            read = side.requests if side.requests.height <= _READ_WHOLE else requests
            keys += ((is_new, row) for row in read["row"])
            parts.append(
                readable(outputs_of(side.run, read, comparison.baseline.items)).select(READ)
            )
    if parts:
        outputs = pl.concat(parts)
        had = measure(outputs, TRAITS).drop("json", "empty", "tool_call")
        traits = list[dict[str, str]]({} for _ in keys)
        for column in had:
            for at in column.arg_true():
                traits[at][column.name] = BY_NAME[column.name].wording
        found = map(Answer, outputs["output"].fill_null(""), outputs["tool_calls"], traits)
        known.update(zip(keys, found, strict=True))
    return [[known[side is comparison.new, row] for row in each["row"]] for side, each in wanted]


def _from_graders(
    comparison: Comparison, side: Outcomes, requirement: str, requests: pl.DataFrame
) -> Iterator[tuple[int, Sign]]:
    """What a declared requirement or a run's own grader says, with the request's position."""
    declared = {each.name: each for each in comparison.baseline.rubric.declared}
    frame, column = side.run.frame, reason_column(requirement)
    if isinstance(declared.get(requirement), PythonFunction):
        return  # its reasons would cost another run of the user's code, and are private
    if requirement in declared:
        found = reasons(comparison, side, requirement, requests)
        kinds = found.join(requests.select("row").with_row_index("at"), on="row").select(
            "at", "public_signature", has_finer=pl.col("signature") != pl.col("public_signature")
        )
        is_ban = isinstance(declared[requirement], NotRegex)
        for at, kind, has_finer in kinds.iter_rows():
            is_vague = has_finer or is_ban or kind in _SAYS_LITTLE
            yield at, Sign("", signs.VAGUE - 0.01 if is_vague else signs.KIND, kind=kind)
    elif column in frame:
        said = pl.select(gist(pl.lit(frame[column].gather(requests["row"])))).to_series()
        for at, reason in enumerate(said):
            if reason:
                yield at, Sign("got the same reason from the grader", signs.VAGUE, quote=reason)
