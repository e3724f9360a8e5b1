"""Reads the runs again with each likely option, and keeps the options that work."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from msgspec import Struct

from requal_tui.comparison.advice.items import id_steps, variant_steps
from requal_tui.comparison.advice.results import result_steps
from requal_tui.comparison.advice.sheets import FieldSheet, HintStep, Sheets, read_sheet, sheet_of
from requal_tui.comparison.baseline import Baseline
from requal_tui.comparison.comparison import Comparison
from requal_tui.comparison.fields.changes import UNREAD_GRADE
from requal_tui.comparison.scoring import COULD_SCORE
from requal_tui.config import INCUMBENT, Settings, with_hint
from requal_tui.doubts import Doubt, Fate, QuestionError, resolved, unresolved
from requal_tui.errors import (
    BadInputError,
    Hint,
    RefusedError,
    RequalError,
    option_name,
    together,
    typed,
)
from requal_tui.frozen import replace
from requal_tui.runs import MappingError, models_in, split_location

Loaded = Baseline | tuple[Comparison, ...]
MOST_HINTS, MOST_TRIALS, FEWEST_TRIALS = 3, 23, 4
ROWS_TO_TRY = 200_000
"""Large runs get fewer trials, so that about this many rows are read again."""
ON_IDS = {"different_items", "repeats"}
ON_RESULTS = {"exact_match", "near_miss", "scale", "unreadable"}
"""The kinds of doubt that another id, or another result, may settle."""


class Adviser(Struct):
    """Each method takes the settings that have been reached so far."""

    load: Callable[[Settings], Loaded]
    sealed: bool
    """No candidate may be opened."""
    trials: int = MOST_TRIALS

    def compared(
        self, settings: Settings, outcome: Loaded | BadInputError
    ) -> tuple[Comparison, ...]:
        """Return the comparisons that follow from a first `outcome`, with their advice."""
        settings, found, notes = self.settled(settings, outcome)
        assert not isinstance(found, Baseline)
        if _is_scored(found[0]):
            found = tuple(self.with_tried_hints(settings, each) for each in found)
        elif hints := self.hints(settings, self.scoring_steps(found[0])):
            # The runs were compared on their outputs alone, or on a doubtful exact match.
            offer = resolved(COULD_SCORE, "Some fields could score the runs")
            notes.append(replace(offer, hints=hints))
            found = tuple(map(_without_offers, found))
        return tuple(replace(each, doubts=(*each.doubts, *notes)) for each in found)

    def settled(
        self, settings: Settings, outcome: Loaded | BadInputError
    ) -> tuple[Settings, Loaded, list[Doubt]]:
        """Take each step that needs no asking. Raise the error that is left, with its hints."""
        notes = []
        while isinstance(outcome, BadInputError):
            steps = self.steps(settings, outcome)
            if not (steps and steps[0].settles):
                raise outcome.offering(self.hints(settings, steps)) from None
            step, *others = steps
            tried = with_hint(settings, step.hint)
            after = self.attempt(tried)
            if step.hint.sets("id") and isinstance(after, BadInputError) and _topic(after) == "id":
                raise outcome.offering(self.hints(settings, others)) from None
            settings, outcome = tried, after
            notes.append(resolved("settled", step.settles))
        return settings, outcome, notes

    def attempt(self, settings: Settings) -> Loaded | BadInputError:
        """Return what loads under these settings, or the error. It spends a trial."""
        self.trials -= 1
        try:
            return self.load(settings)
        except BadInputError as error:
            return error

    def with_tried_hints(self, settings: Settings, found: Comparison) -> Comparison:
        """Return the comparison without any checks on offer under which it cannot be read."""

        def tried(doubt: Doubt) -> Doubt:
            if doubt.kind == UNREAD_GRADE and doubt.hints[1:]:
                judging, *_, ignoring = doubt.hints
                if isinstance(self.attempt(with_hint(settings, judging)), BadInputError):
                    return replace(doubt, remedy=f"dismiss with {ignoring}", hints=(ignoring,))
            return doubt

        return replace(found, doubts=tuple(map(tried, found.doubts)))

    def hints(self, settings: Settings, steps: Sequence[HintStep]) -> tuple[Hint, ...]:
        """Return the first few ways from these steps to a comparison, each with all its options."""
        found: list[Hint] = []
        for step in steps:
            if self.trials <= 0 or len(found) >= MOST_HINTS or (found and step.is_last_resort):
                break
            hint = together(step.hint, *_displaced(settings, step.hint))
            ways = [together(hint, rest) for rest in self.ways_after(settings, step)]
            found += ways
            if ways and not step.hint.when:  # it leaves nothing in doubt
                break
        return tuple(found[:MOST_HINTS])

    def ways_after(self, settings: Settings, step: HintStep) -> tuple[Hint, ...]:
        """Return what must be added to a step: an empty hint if nothing, and none if it fails."""
        tried = with_hint(settings, step.hint)
        try:
            outcome = self.attempt(tried)
        except RefusedError:
            return ()
        if isinstance(outcome, BadInputError):
            # A result that cannot be read is not helped by a second one.
            further = [s for s in self.steps(tried, outcome) if not (s.scores and step.scores)]
            for role in filter(step.hint.sets, ("id", "score")):
                further = [each for each in further if not each.hint.sets(role)]
            ways = self.hints(tried, further)
            if ways or not self.sealed or _topic(outcome) != "passed":
                return ways
            held = self.sheets(tried)[0].roles.keys() & {"output", "passed", "score"}
            is_open = held == {"output"} and (step.hint.sets("expected") or not step.scores)
            return (Hint((), "a requirement will score the outputs"),) if is_open else ()
        found = outcome if isinstance(outcome, Baseline) else outcome[0]
        # An exact match that may be too strict still shows the runs, though it cannot pass.
        if _is_scored(found, may_guess=step.hint.sets("expected")):
            return (Hint(()),)
        if step.scores:
            return ()
        further = [] if isinstance(found, Baseline) else self.scoring_steps(found)
        return self.hints(tried, further) or (Hint(()),)

    def scoring_steps(self, found: Comparison) -> list[HintStep]:
        """Return the ways to score runs that were read, but not surely scored."""
        sheets = [sheet_of(side.run) for side in found.sides]
        self.limit_trials(sheets)
        steps = result_steps(sheets, found.baseline.settings.reading)
        return [step for step in steps if step.scores and step.hint.options]

    def steps(self, settings: Settings, error: BadInputError) -> list[HintStep]:
        """Return the steps that the runs suggest, and then those that the error itself offers."""
        topic, reading, found = _topic(error), settings.reading, list[HintStep]()
        given = self.in_view(settings)
        paths, models = zip(*map(split_location, given), strict=True)
        with suppress(RequalError):
            may_be_stacked = topic == "id" and len(set(paths)) == 1 and not self.sealed
            if "model" not in reading.columns and (topic == "model" or may_be_stacked):
                wanted = [m for path, m in map(split_location, given) if m and path == paths[0]]
                whole = paths[0] if models[0] else given[0]
                found += variant_steps(read_sheet(whole, reading, settings.folder), wanted)
            if topic in ("id", "passed"):
                sheets = self.sheets(settings)
                self.limit_trials(sheets)
                found += id_steps(sheets) if topic == "id" else result_steps(sheets, reading)
        if "id" in reading.columns:  # the user's own choice is not overruled unasked
            found = [replace(step, settles="") if step.hint.sets("id") else step for step in found]
        offered = [*map(HintStep, error.hints)]
        is_surer = topic == "passed" and isinstance(error, MappingError)
        distinct = dict[object, HintStep]()
        for step in offered + found if is_surer else found + offered:
            distinct.setdefault(step.hint.options, step)
        return [s for s in distinct.values() if with_hint(settings, s.hint) != settings]

    def in_view(self, settings: Settings) -> list[str]:
        """Return the incumbent's location and, unless it is sealed, the first candidate's."""
        names = [INCUMBENT, *settings.candidates]
        return [settings.runs[name] for name in names[: 1 if self.sealed else 2]]

    def sheets(self, settings: Settings) -> list[FieldSheet]:
        """Return the fields of the runs that are in view."""
        reading, folder = settings.reading, settings.folder
        old, *others = locations = self.in_view(settings)
        path, model = split_location(old)
        if not self.sealed and others in ([], [path]):  # one file holds them all
            models = dict.fromkeys(filter(None, [model, *models_in(old, reading, folder=folder)]))
            locations = [f"{path}::{each}" for each in models][:2] or [old]
        return [read_sheet(location, reading, folder) for location in locations]

    def limit_trials(self, sheets: Sheets) -> None:
        """Allow fewer trials where the runs are large."""
        self.trials = min(self.trials, max(FEWEST_TRIALS, ROWS_TO_TRY // max(1, len(sheets[0]))))


def _displaced(settings: Settings, hint: Hint) -> Iterator[Hint]:
    """Yield a condition for each option that the hint would contradict, were it only added."""
    before, after = settings.reading, with_hint(settings, hint).reading
    given = [
        typed(f"--column {role}", f"“{role}”")
        for role, path in before.columns.items()
        if after.columns[role] != path
    ]
    for name in ("pass_when", "score_range", "records"):
        if getattr(before, name) not in (None, getattr(after, name)):
            given.append(option_name("--" + name.replace("_", "-")))
    yield from (Hint((), f"it takes the place of your {option}") for option in given)


def _topic(error: BadInputError) -> str:
    """Return the role that an error is about: id, model, passed for any result, or "" for none."""
    if isinstance(error, MappingError):
        is_result = error.role == "score" or error.role.startswith("checks.")
        return "passed" if is_result else error.role
    kinds = {doubt.kind for doubt in error.doubts} if isinstance(error, QuestionError) else set()
    if kinds & ON_IDS:
        return "id"
    return "passed" if kinds & ON_RESULTS else ""


def _is_scored(found: Baseline | Comparison, *, may_guess: bool = False) -> bool:
    """Return whether there is a score on which the runs can differ, and which is no mere guess."""
    unsure = {"only_passes"} if may_guess else {"only_passes", "exact_match", "near_miss"}
    if not found.rubric.parts[1:]:  # of several, no item need meet them all
        unsure.add("never_met")
    return found.rubric.scores and not any(d.kind in unsure for d in unresolved(found.doubts))


def _without_offers(comparison: Comparison) -> Comparison:
    """Take away the advice on unread grades, which the ways to score the runs give better."""
    doubts = tuple(
        replace(doubt, remedy="", hints=()) if doubt.kind == UNREAD_GRADE else doubt
        for doubt in comparison.doubts
        if (doubt.kind, doubt.fate) != (UNREAD_GRADE, Fate.RESOLVED)
    )
    return replace(comparison, doubts=doubts)
