"""Which way each result is good, and doubts about a run's values, alone and beside another's."""

import re
from collections.abc import Collection, Iterator

import polars as pl

from requal_tui.config import Reading
from requal_tui.doubts import Doubt, asks, blocks, resolved
from requal_tui.errors import BadInputError, Hint, option_name, suggest, together, typed
from requal_tui.frozen import replace
from requal_tui.runs import limits
from requal_tui.runs.frame import CHECK, FIELD, Run
from requal_tui.runs.roles.hints import column_hint
from requal_tui.runs.spellings import (
    CHECK_GROUPS,
    GOOD,
    METRIC_NAMES,
    bare,
    name_key,
    name_words,
    rank,
    suggests_harm,
)
from requal_tui.runs.table import column_of
from requal_tui.runs.values.cells import is_binary
from requal_tui.runs.values.conditions import Condition, conditions_of
from requal_tui.text import one_line

LOWER, HIGHER = "--lower-is-better", "--higher-is-better"
ASSERTING = ("promptfoo", "promptfoo CSV", "pydantic-evals", "DeepEval")
"""The tools whose results of only 0 and 1 say that an assertion held, whatever its name."""
LOW_SCORE, FEWEST_ROWS = 0.5, 10
"""An incumbent that averages less than this, over so many rows, may be scored on a harm."""
FAILURE = (
    r"(?i)error|exception|time.?d?.?out|fail|limit|refus|invalid|exceed|\b[45]\d\d\b|^(true|1)$"
)
GRADERS = r"(?i)judg|grad(er|ing)|evaluator|scorer"
GENERIC_TIER = 1
"""Up to this tier, a name for the score says nothing of what was measured."""


def examined(run: Run, reading: Reading, incumbent: Run | None) -> Run:
    """Return the run `directed`, with the doubts that its values raise.

    Raises BadInputError if an option names no result, or the runs are on two scales.
    """
    rules = conditions_of(reading)
    if incumbent is None:
        _check_names(run, reading)
        run = directed(_without_empty_score(run), reading)
        return run.with_doubts(*error_doubts(run), *_nothing_passes(run, rules.get("passed")))
    old, new = incumbent, directed(run, reading, incumbent)
    check_scale(new, old.rescaled, old.source)
    check_scale(old, new.rescaled, new.source)
    return new.with_doubts(
        *error_doubts(new),
        *_scale_doubts(old, new, reading),
        *_result_doubts(old, new, set(map(column_of, rules))),
        *_nothing_passes_in_either(old, new, rules.get("passed")),
        *_refusal_doubts(old, new, rules.get("refused")),
    )


def is_named(column: str, origin: str, names: Collection[str]) -> bool:
    """Return whether any of `names` is this result's own name, or its field's."""
    known = {column, column.removeprefix(CHECK), origin}
    if column == "score":
        field = re.split(" [=!<>~]", origin)[0]  # of a rule
        known |= {"overall", field, field.rpartition(".")[2]}
    return not set(map(name_key, known)).isdisjoint(map(name_key, names))


def _named(run: Run, *names: str) -> set[str]:
    """Return the results that have any of these names."""
    return {column for column in run.results if is_named(column, run.origin(column), names)}


def _name(run: Run, column: str) -> str:
    """Return what the user calls a result: its field, or its check's name."""
    field = run.role_fields.get("passed") or run.role_fields.get("score") or column
    return one_line(field if column == "score" else column.removeprefix(CHECK))


def _check_names(run: Run, reading: Reading) -> None:
    """Refuse a name that is no result's, and a result that is given both directions."""
    lower, higher = reading.lower_is_better, reading.higher_is_better
    for option, names in (LOWER, lower), (HIGHER, higher), ("--blank-fails", reading.blank_fails):
        for name in names:
            if not _named(run, name):
                hint = suggest(name, [_name(run, column) for column in run.results])
                raise BadInputError(
                    f"{option_name(option)}: {run.source} has no score or check "
                    f'"{one_line(name)}"; {hint}',
                )
    if both := _named(run, *lower) & _named(run, *higher):
        ways = f"{option_name(LOWER)} and {option_name(HIGHER)}"
        raise BadInputError(f"{_name(run, min(both))} has both {ways}; keep one")


def directed(run: Run, reading: Reading, like: Run | None = None) -> Run:
    """Return the run with 1 minus each lower-is-better result, and 0 for each blank that fails.

    The options decide first, then the harness. A candidate follows the incumbent, `like`.
    """
    lower, doubts = set(), []
    for column in run.results:
        name, is_lower, cause = _name(run, column), _stated(run, column, reading), ""
        if like and column in like.results:
            if is_lower not in (None, column in like.lower_is_better):
                cause = f"the runs disagree on which way {name} is better"
            is_lower = column in like.lower_is_better
        elif like is None and is_lower is None and not _is_assertion(run, column):
            if _may_be_harm(run, column):
                cause = f"by its name, less {name} may be better"
            elif _is_low_and_unknown(run, column):
                cause = f"the incumbent scores low on {name}, and nothing says which way is better"
        if cause:
            ways = [
                Hint(((LOWER, name),), f"a low {name} is good"),
                Hint(((HIGHER, name),), f"a high {name} is good"),
            ]
            doubts.append(asks("direction", cause, hints=ways))
        if is_lower:
            lower.add(column)
            cause = f"less {name} is better, so it is shown as 1 minus its value"
            doubts.append(resolved("direction", cause))
    frame = run.frame.with_columns((1 - run.frame[column]).alias(column) for column in lower)
    frame = frame.with_columns(frame[c].fill_null(0) for c in _named(run, *reading.blank_fails))
    return replace(run, frame=frame, lower_is_better=frozenset(lower)).with_doubts(*doubts)


def _stated(run: Run, column: str, reading: Reading) -> bool | None:
    """Return whether lower is better, if the user or the harness has said."""
    same = [column]
    # A harness with one scorer gives its result twice: as that check, and as the overall result.
    if column == "score" and not (run.role_fields or reading.pass_when):
        twins = [c for c in run.results if c != column and run.frame[c].equals(run.frame[column])]
        if len(twins) == 1 and not _is_assertion(run, column):
            same += twins
    for each in same:
        if is_named(each, run.origin(each), reading.lower_is_better + reading.higher_is_better):
            return is_named(each, run.origin(each), reading.lower_is_better)
    return run.declared_lower.get(column, run.declared_lower.get(same[-1]))


def _is_assertion(run: Run, column: str) -> bool:
    """Return whether a result says that a tool's assertion held, so that 1 is good."""
    return run.format in ASSERTING and is_binary(run.frame[column])


def _is_low_and_unknown(run: Run, column: str) -> bool:
    """Return whether the run scores low on a result, and nothing says which way is good.

    A verdict, a check and a name such as `accuracy` do say so.
    """
    scores, fields = run.frame[column], run.role_fields
    words = name_words(run.origin(column))
    if column == "score":  # a tool's is the worst of its checks, which are asked about
        is_said = "passed" in fields or rank("score", fields.get("score", "score")) is not None
    else:
        is_said = bool(fields and CHECK_GROUPS.intersection(words[:1]))
    is_low = scores.count() >= FEWEST_ROWS and scores.sum() < LOW_SCORE * scores.count()
    return is_low and not is_said and GOOD.isdisjoint(words)


def _may_be_harm(run: Run, column: str) -> bool:
    """Return whether a result, or a metric that its rows name, is called after something bad."""
    names = [f"{column} {run.origin(column)}"]
    if column == "score":  # a row may name its metric in a field
        for field in run.frame.select(pl.col(pl.String)):
            if bare(field.name.removeprefix(FIELD)) in METRIC_NAMES:
                names.extend(field.drop_nulls().unique()[: limits.MAX_KEYS])
    return run.frame[column].count() > 0 and any(map(suggests_harm, names))


def _without_empty_score(run: Run) -> Run:
    """Blank a result that is recorded only for failed requests, as some scripts write it."""
    scores = _scores(run)
    if not scores.count() or not _is_left_unscored(run):
        return run
    cause = "the overall result is recorded only where a request failed, so it was left out"
    frame = run.frame.with_columns(scores.clear(len(scores)))
    return replace(run, frame=frame).with_doubts(resolved("result", cause))


def _scores(run: Run) -> pl.Series:
    """Return each row's overall result, which is null where there is none."""
    return run.column("score" if "score" in run.frame else CHECK + "overall").cast(pl.Float64)


def _went_through(run: Run, values: pl.Series) -> pl.Series:
    """Return the values that are not null, of the rows whose request did not fail."""
    return values.filter(run.column("error").is_null()).drop_nulls()


def _is_left_unscored(run: Run) -> bool:
    """Return whether some request was answered, and none that went through has a result."""
    answers = run.column("output" if "output" in run.frame else "id")
    is_scored = _went_through(run, _scores(run)).count()
    return not is_scored and _went_through(run, answers).str.contains(r"\S").any()


def error_doubts(run: Run) -> Iterator[Doubt]:
    """Ask where the rows that an error would fail seem to have been answered all the same.

    The field may hold the item's category, a distance, or the failure of a grader.
    """
    frame, name = run.frame, run.origins.get("error")
    if name is None or "error" in run.mapped:
        return
    errors, outputs = frame["error"], run.column("output")
    checks = () if "score" in frame else run.results
    best = frame.select(pl.max_horizontal(*checks, _scores(run))).to_series()
    is_status, names_failure = bare(name) == "status", errors.str.contains(FAILURE)
    is_common = 2 * errors.count() > frame.height
    graders = [GRADERS, *(rf"\b{pl.escape_regex(check)}\b" for check in run.checks)]
    names_grader = errors.str.contains("|".join(graders))
    if not run.role_fields:  # a tool knows its own errors, but people add to its exports
        odd = names_grader & (best > 0)
    elif "output" not in frame:  # a script may record a pass by default, where the request failed
        odd = (best > 0) & (names_grader | ~names_failure | (best < 1) | is_status | is_common)
    else:  # with no result to go by, the words have to tell
        is_other = names_grader | (~names_failure & is_common)
        is_other |= ~outputs.str.contains(FAILURE) & is_status
        odd = (best > 0).fill_null(is_other) & outputs.str.contains(r"\S")
    if (odd & errors.is_not_null()).sum() > max(2, errors.count() / 10):
        cause = f'rows with a value in "{one_line(name)}" were answered all the same'
        ways = [
            column_hint("error", "", "those requests went through"),
            column_hint("error", name, "they failed"),
        ]
        yield asks("errors", f"{cause}, and it would fail them", hints=ways)


def check_scale(run: Run, scaled: frozenset[str], others: str) -> None:
    """Raise BadInputError if a run is off the --score-range scale where `others` are on it."""
    for column in sorted(scaled - run.rescaled):
        if run.column(column).count():
            raise BadInputError(
                f"{column} is on the {option_name('--score-range')} scale in only one of {others} "
                f"and {run.source}; in the other it is all within 0 to 1. Write both on one scale."
            )


def _scale_doubts(old: Run, new: Run, reading: Reading) -> Iterator[Doubt]:
    """Block where --score-range was applied to both runs, but one seems to be on 0 to 1 already."""
    if reading.score_range is None or "score" not in old.rescaled & new.rescaled:
        return
    worst, best = sorted(reading.score_range, reverse="score" in old.lower_is_better)
    written = [worst + (best - worst) * run.frame["score"] for run in (old, new)]
    for unit, other in (written, written[::-1]):
        in_unit = unit.is_between(-1e-9, 1 + 1e-9).all() and unit.is_between(1e-9, 1 - 1e-9).any()
        if in_unit and 2 * (other > 1 + 1e-9).sum() > other.count():
            cause = "one run's scores are all within 0 to 1, and most of the other's are above 1"
            yield blocks("scale", cause, f"write both on the {option_name('--score-range')} scale")


def _result_doubts(old: Run, new: Run, ruled: set[str]) -> Iterator[Doubt]:
    """Ask where the candidate lacks the overall result, or may measure another thing.

    The `ruled` results are not asked about, since one rule makes each of them in both runs.
    """
    if _went_through(old, _scores(old)).count() and _is_left_unscored(new):
        neither = together(column_hint("passed", ""), column_hint("score", ""))
        yield asks(
            "result",
            "it has no overall result for any request that went through, and the incumbent has",
            f"record one, or judge both runs by their checks and requirements with {neither}",
            hints=[neither],
        )
    for column in old.results:
        if column not in ruled:
            yield from kind_doubts(column, old, new, "the incumbent")


def kind_doubts(column: str, old: Run, new: Run, where: str) -> Iterator[Doubt]:
    """Ask if a result may not measure one thing in both runs. `where` is what to call `old`."""
    olds, news = (_went_through(run, run.column(column)) for run in (old, new))
    roles = ("passed", "score") if column == "score" else (column,)
    if olds.is_empty() or news.is_empty():
        return
    was, now = old.origin(column), new.origin(column)
    both = f'"{one_line(now)}" here and "{one_line(was)}" in {where}'
    is_turned = column == "score" and column in old.lower_is_better and bare(was) != bare(now)
    if is_turned and "passed" in {*old.role_fields} ^ {*new.role_fields}:
        cause = f"the result is {both}, and only one of them is better when it is lower"
        yield asks("direction", cause, "record the same result in both")
        return
    if new.mapped.intersection(roles):
        return
    binary, are_home_made = (is_binary(olds), is_binary(news)), old.role_fields and new.role_fields
    if bare(was) == bare(now):
        # Grades may all be 0 or 1 by chance, but then the other run's are not all in between.
        is_apart = any(binary) and not (news if binary[0] else olds).is_in([0.0, 1.0]).any()
        # A stated scale makes them one measure, and a fall from full marks is a fall on any.
        is_apart &= column not in old.rescaled & new.rescaled and (olds < 1).any()
        if is_apart and min(len(olds), len(news)) > 10 and are_home_made:
            role = next(filter(new.role_fields.get, roles), column)
            cause = f"{both} are pass or fail in one, and never either in the other"
            yield asks("result", cause, hints=[column_hint(role, now, "they are one measure")])
        return
    if all(binary):
        is_unsure = "passed" in {*old.role_fields, *new.role_fields} and any(
            "score" in run.role_fields and len(found) == found.sum() > 10
            for run, found in ((old, olds), (new, news))
        )
    else:
        is_specific = column == "score" and not (_is_generic(old) and _is_generic(new))
        is_unsure = any(binary) or is_specific
    if is_unsure and (column == "score" or are_home_made):
        cause = f"the result is {both}, which may not be one kind of result"
        yield asks("result", cause, "if they are, give the field one name in both")
    elif column == "score":
        yield resolved("result", f"the result is {both}")


def _is_generic(run: Run) -> bool:
    """Return whether the score's field has a name that says nothing of what was measured."""
    order = rank("score", run.role_fields.get("score", "score"))
    return order is not None and order[1] <= GENERIC_TIER


def _always(value: float, *runs: Run) -> bool:
    """Return whether it is the one overall result of these runs, which list all their items."""
    return all(
        not run.listing and _scores(run).min() == value == _scores(run).max() for run in runs
    )


def _nothing_passes(run: Run, rule: Condition | None) -> Iterator[Doubt]:
    """Yield a doubt if the incumbent passes no item, or --pass-when seems to compare two fields."""
    option = option_name("--pass-when")
    fields = [*(c.removeprefix(FIELD) for c in run.frame.columns), *run.origins.values()]
    names_field = rule and bare(rule.value) in filter(None, map(bare, fields))
    if rule and names_field and rule.sign in ("=", "!=") and _always(rule.sign == "!=", run):
        how = typed(
            "with --column output=FIELD --column expected=FIELD", "as “output” and “expected”"
        )
        yield asks(
            "rule",
            f"{option} compares {one_line(rule.field)} with a value, not with another field",
            f"to compare outputs with their answers, leave it out and name the two {how}",
        )
    elif _always(0, run):
        yield blocks(
            "no_passes",
            "the incumbent passes no item, so no candidate could do worse",
            f"check the value in {option}" if rule else "check that it lists more than failures",
        )


def _nothing_passes_in_either(old: Run, new: Run, rule: Condition | None) -> Iterator[Doubt]:
    """Yield a doubt if no row of either run passes, or if a rule with `!=` fails none."""
    option, all_fail = option_name("--pass-when"), _always(0, old, new)
    remedy = "check its value against the field's (a harness's results are read as 0 to 1)"
    if rule and all_fail:
        yield asks("rule", f"{option} holds on no row of either run", remedy)
    elif rule and rule.sign == "!=" and _always(1, old, new):
        yield blocks("rule", "the rule for a pass fails no row of either run", remedy)
    elif (
        all_fail and old.role_fields and new.role_fields and {*old.frame["id"]} ^ {*new.frame["id"]}
    ):
        how = typed(
            "give --items FILE; if not, name another result with --column passed=FIELD",
            "choose the items; if not, name another result",
        )
        yield asks(
            "no_passes",
            "no row of either run passes and their items differ: they may list only failures",
            f"if so, put the word failures in their names and {how}",
        )


def _refusal_doubts(old: Run, new: Run, rule: Condition | None) -> Iterator[Doubt]:
    """Block where --refused-when was applied to the candidate alone, or holds on no row."""
    if rule is None or new.origin("refused") != str(rule):
        return
    option = option_name(rule.option)
    if old.origin("refused") != str(rule):
        cause = f"refusals are found by {option} here, but are recorded in the incumbent"
        yield blocks("refusals", cause, f"use the rule in both with {column_hint('refused', '')}")
    elif not any(run.frame["refused"].any() for run in (old, new)):
        cause = f"{option} holds on no row of either run"
        yield blocks("refusals", cause, "correct it, or leave it out if nothing was refused")
