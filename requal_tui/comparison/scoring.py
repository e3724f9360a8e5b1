"""A result per request and requirement: 1 holds, 0 fails, null is unscored or does not apply.

Where nothing says what passes, an exact match with `expected` may be guessed, with a doubt.
"""

from collections.abc import Sequence

import polars as pl

from requal_tui import text
from requal_tui.comparison.outcomes import positions
from requal_tui.comparison.results import OVERALL, OVERALL_RESULT, RESULT
from requal_tui.doubts import Doubt, asks, blocks, resolved
from requal_tui.errors import BadInputError, suggest, typed
from requal_tui.frozen import Frozen
from requal_tui.requirements import Requirement, assess
from requal_tui.runs.frame import CHECK, FIELD, Run, spelling

RECORDED = "score"
OWN_KEY = "own_expected"
"""A candidate's answer key, where it differs from the incumbent's by design."""


class Rubric(Frozen):
    """What both runs are scored on. The incumbent and the study decide it."""

    declared: tuple[Requirement, ...]
    checks: tuple[str, ...]
    recorded_overall: str | None
    """The field that holds the overall result, where the runs record one."""
    lower_is_better: frozenset[str]
    """The names that are shown as 1 less the recorded value."""
    listed: frozenset[str]
    """The spellings of the items file's columns, which hold for every run."""

    @property
    def parts(self) -> tuple[str, ...]:
        return (*(requirement.name for requirement in self.declared), *self.checks)

    @property
    def distinct_parts(self) -> tuple[str, ...]:
        """The `parts`, unless there is one only and it is the overall score again."""
        return self.parts if self.recorded_overall or self.parts[1:] else ()

    @property
    def scores(self) -> bool:
        """False where the runs have outputs alone, so that quality is not measured."""
        return bool(self.parts or self.recorded_overall)

    @property
    def is_graded(self) -> bool:
        """Whether the runs record results of their own."""
        return bool(self.recorded_overall or self.checks)

    @property
    def only_form(self) -> bool:
        """Whether every score is a rule on form, so that nothing judges what an answer says."""
        return not self.is_graded and all(each.only_form for each in self.declared)

    @property
    def judges_refusals(self) -> bool:
        """Whether something looks at what each answer says. A refusal can meet rules on form."""
        on_content = (each for each in self.declared if not (each.only_form or each.only))
        return self.is_graded or any(on_content)

    @property
    def names(self) -> tuple[str, ...]:
        return (OVERALL, *self.parts) if self.scores else ()

    def require(self, name: str) -> None:
        """Raise BadInputError unless it is among the `names`."""
        if name not in self.names:
            raise BadInputError(f'no requirement "{name}"; {suggest(name, self.names)}')

    @property
    def overall(self) -> str:
        """What `overall` means here, for a header."""
        if not self.scores:
            return "nothing is scored"
        if self.recorded_overall:
            less = "1 less " if OVERALL in self.lower_is_better else ""
            return f'{less}the result recorded as "{self.recorded_overall}"'
        if self.lower_is_better >= set(self.parts):
            return f"1 less the {'worst of ' * (len(self.parts) > 1)}{text.listed(self.parts)}"
        if len(self.parts) == 1:
            return f"{self.parts[0]} holds"
        return f"every requirement that applies holds ({len(self.parts):,} in all)"


def rubric_of(incumbent: Run, declared: Sequence[Requirement], listed: Run | None) -> Rubric:
    """Return what the runs are scored on.

    A declared requirement takes the place of a recorded check of the same name."""
    taken = {OVERALL, *(requirement.name for requirement in declared)}
    column = _overall_column(incumbent)
    return Rubric(
        tuple(declared),
        tuple(c for c in incumbent.checks if c not in taken and incumbent.frame[CHECK + c].count()),
        column and incumbent.origins.get(column, incumbent.origins.get("passed", column)),
        frozenset(
            OVERALL if c == column else c.removeprefix(CHECK) for c in incumbent.lower_is_better
        ),
        frozenset(map(spelling, listed.frame.columns if listed else ())),
    )


def _overall_column(run: Run) -> str | None:
    return next((c for c in (RECORDED, CHECK + OVERALL) if run.column(c).count()), None)


def outputs_of(run: Run, requests: pl.DataFrame, items: pl.DataFrame) -> pl.DataFrame:
    """Return what requirements read: each request's output beside its item's labels."""
    answers = run.frame.select(r"^(output|tool_calls|steps\.(turns|unread))$")
    outputs = rows_at(items, requests["item"]).with_columns(rows_at(answers, requests["row"]))
    if OWN_KEY in run.frame:
        own = run.frame[OWN_KEY].gather(requests["row"])
        return outputs.with_columns(expected=pl.coalesce(own, "^expected$"))
    return outputs


def own_rows(run: Run, rows: pl.Series, outputs: pl.DataFrame, rubric: Rubric) -> pl.DataFrame:
    """Return `outputs` with the fields of the run's own `rows` in place of the incumbent's."""
    if not any(requirement.reads_item for requirement in rubric.declared):
        return outputs

    def is_per_run(column: str) -> bool:
        is_field = column.startswith(FIELD) or column in ("input", "input_tokens")
        return is_field and spelling(column) not in rubric.listed

    names = {spelling(column): column for column in outputs.columns}
    own = [
        c.gather(rows).alias(names.get(spelling(c.name), c.name))
        for c in run.frame
        if is_per_run(c.name)
    ]
    # An input describes the item, so a run that does not record it may have the incumbent's.
    return outputs.drop(c for c in outputs.columns if is_per_run(c) and c != "input").with_columns(
        own
    )


def rows_at(frame: pl.DataFrame, rows: pl.Series) -> pl.DataFrame:
    """Return these rows. Gathering copies text, so it is spared where it would change nothing."""
    return frame if not frame.width or rows.equals(positions(frame.height)) else frame[rows]


def grade(
    run: Run, requests: pl.DataFrame, items: pl.DataFrame, rubric: Rubric
) -> tuple[pl.DataFrame, list[Doubt]]:
    """Return `requests` with the validators' and the recorded results, and `empty` for no output,
    and the validators' doubts."""
    rows = requests["row"]
    sources = {name: CHECK + name for name in rubric.checks}
    if rubric.recorded_overall:
        sources[OVERALL] = _overall_column(run) or RECORDED
    results = {RESULT + name: run.column(c).cast(float)[rows] for name, c in sources.items()}
    outputs = outputs_of(run, requests, items)
    doubts: list[Doubt] = []
    if rubric.declared:
        own = own_rows(run, rows, outputs, rubric)
        try:
            held, found = assess(rubric.declared, own, errored=requests["errored"], items=outputs)
        except BadInputError as error:
            raise type(error)(f"{run.source}: {error}") from error
        results |= {RESULT + each.name: each for each in held}
        doubts = [doubt.at(run.source) for doubt in found]
    empty: pl.Series | bool = False
    if "output" in outputs:
        empty = ~outputs["output"].str.contains(r"\S").fill_null(False)
        if "tool_calls" in outputs:
            empty &= outputs["tool_calls"].is_null()
    return requests.with_columns(**results, empty=empty), doubts


def applicability(
    items: pl.DataFrame, rubric: Rubric, graded: Sequence[pl.DataFrame]
) -> pl.DataFrame:
    """Return a Boolean column per requirement, a row per item.

    A recorded check applies where either run has a result for it, and to every item when the
    incumbent has one wherever it answered.
    """
    applies = [r.applies(items).alias(RESULT + r.name) for r in rubric.declared]
    every = positions(items.height)
    for column in (RESULT + name for name in rubric.checks):
        recorded = every
        if graded[0].filter(pl.col(column).is_null(), errored=False, empty=False).height:
            recorded = pl.concat(side.drop_nulls(column)["item"] for side in graded)
        applies.append(every.is_in(recorded.implode()).alias(column))
    everywhere = pl.repeat(rubric.is_graded, items.height)
    overall = pl.any_horizontal(everywhere, *applies)
    return pl.select(overall.alias(OVERALL_RESULT), *applies)


def settle(graded: pl.DataFrame, applies: pl.DataFrame, rubric: Rubric) -> pl.DataFrame:
    """Return the requests with errors and empty outputs failed, and with `overall` worked out."""
    here = rows_at(applies, graded["item"])
    if not rubric.scores:
        return graded.with_columns(pl.lit(None, pl.Float64).alias(OVERALL_RESULT))
    recorded = {RESULT + name for name in (OVERALL, *rubric.checks)}

    def result(column: str) -> pl.Expr:
        unanswered = pl.col("empty")
        if column in recorded:
            unanswered &= pl.col(column).is_null()
        given = pl.col(column).cast(float)
        value = pl.when(pl.col("errored") | unanswered).then(0.0).otherwise(given)
        return pl.when(here[column]).then(value).alias(column)

    parts = [RESULT + name for name in rubric.parts]
    settled = graded.with_columns(map(result, parts))
    if rubric.recorded_overall:
        return settled.with_columns(result(OVERALL_RESULT))
    worst = pl.min_horizontal(parts)
    unscored = pl.any_horizontal(pl.col(part).is_null() & here[part] for part in parts)
    failed = (pl.col("errored") & here[OVERALL_RESULT]) | (worst == 0)
    return settled.with_columns(
        pl.when(failed).then(0.0).when(~unscored).then(worst).alias(OVERALL_RESULT)
    )


EXACT_MATCH = {"correct": {"kind": "equals_expected"}}
GUESSED = "exact_match"
COULD_SCORE = "could_score"
"""The kind of the doubts that are shown beside "quality was not measured"."""
MOST_LABELS = 200
WHOLE_NUMBER = r"^(0|-?[1-9][0-9]*)$"
"""Each has one spelling, so they serve as labels however many there are."""
MOST_STRAYS, MOST_NEAR_MISSES = 1 / 3, 1 / 5
"""Up to these shares of the outputs, an exact match is still shown, though it cannot pass."""


def answers_of(run: Run, requests: pl.DataFrame, items: pl.DataFrame) -> pl.DataFrame:
    """Return `output` and `expected`, stripped, for each answered request that has both."""
    outputs = outputs_of(run, requests, items)
    if "output" not in outputs or "expected" not in outputs:
        return pl.DataFrame(schema={"output": str, "expected": str})
    answers = outputs.select(pl.col("output", "expected").str.strip_chars())
    return answers.filter(~requests["errored"]).drop_nulls()


def _remedy(requirement: str = 'correct = { kind = "equals_expected" }') -> str:
    return typed(f"pass --requirements FILE with {requirement}", "choose a requirement")


def exact_match_doubt(answers: pl.DataFrame, *, needs_scores: bool) -> Doubt | None:
    """Return what must be said of scoring the incumbent's `answers` by exact match, or None if
    they are not to be scored so. It is only a note where they are a closed set of labels."""
    answers = answers.filter(pl.col("output") != "")
    if _is_closed_set(answers["expected"]):
        strays, near = _strays(answers)
        if 20 * strays < answers.height and not near:
            cause = "The answers are a closed set of labels, so an output must equal `expected`."
            return resolved(GUESSED, cause)
        if strays <= MOST_STRAYS * answers.height and near <= MOST_NEAR_MISSES * answers.height:
            # A study would write the guess down as a requirement, and so lose the doubt.
            return (asks if needs_scores else blocks)(
                GUESSED,
                f"an exact match with `expected` fails {text.counted(strays, 'output')} of the "
                "incumbent's that may be right in other words",
                f"if only an exact match counts, {_remedy()}",
            )
    matches = (answers["output"] == answers["expected"]).sum()
    if not (needs_scores and 0 < answers.height <= 2 * matches):
        return None
    return asks(
        GUESSED,
        "nothing to score: no result is recorded, and the answers are not a closed set of labels, "
        "so one that differs from `expected` may still be right",
        "if only an exact match counts, "
        + _remedy('\n  [requirements]\n  correct = { kind = "equals_expected" }'),
    )


def _is_closed_set(expected: pl.Series) -> bool:
    """Return whether the expected answers are whole numbers, or a few labels that recur."""
    words = expected.filter(~expected.str.contains(WHOLE_NUMBER))
    return expected.n_unique() > 1 and words.n_unique() <= min(MOST_LABELS, (words.len() + 1) // 2)


def _strays(answers: pl.DataFrame) -> tuple[int, int]:
    """Return how many outputs are no label, and how many of those have the right one in them."""
    output, expected = pl.col("output"), pl.col("expected")
    is_number = output.str.contains(WHOLE_NUMBER) & expected.str.contains(WHOLE_NUMBER)
    words = pl.all().str.to_lowercase().str.replace_all(r"^|\W+|$", " ")
    strays = answers.filter(~output.is_in(expected.unique().implode()), ~is_number).select(words)
    return strays.height, strays.filter(output.str.contains(expected, literal=True)).height


def near_misses(answers: pl.DataFrame, *, needs_scores: bool) -> Doubt | None:
    """Return a doubt if a guessed exact match fails a candidate's "Yes." for "yes", or "7.0"
    for "7"."""
    _, count = _strays(answers)
    if not count:
        return None
    is_rare = count <= MOST_NEAR_MISSES * answers.height
    return (blocks if is_rare and not needs_scores else asks)(
        "near_miss",
        f"nothing says what passes, and the candidate has {text.counted(count, 'answer')} "
        "with `expected` in another case, format or wording, which an exact match would fail",
        "say what counts: " + _remedy('correct = { kind = "equals_expected", ignore_case = true }'),
    )


def could_match() -> Doubt:
    """Return the note for runs that have expected answers, and are not scored on them."""
    remedy = typed(f"{_remedy()} under [requirements]", "press ! and choose a requirement")
    cause = "An exact match with the expected answers would be a guess; if it is right, "
    return resolved(COULD_SCORE, cause + remedy)
