"""What re-tuning the prompt bought, and whether that was measured on unseen items."""

from dataclasses import replace

from requal_tui import text
from requal_tui.comparison.comparison import Comparison
from requal_tui.comparison.results import OVERALL, Row, Slice
from requal_tui.comparison.rows.measurements import Measurements
from requal_tui.comparison.rows.scores import paired_rows
from requal_tui.config.settings import RETUNED
from requal_tui.gate.criterion import HOLDOUT
from requal_tui.gate.verdicts import Ruling, built_in
from requal_tui.ledger.entries import Seal, Seen
from requal_tui.ledger.history import History
from requal_tui.result import PromptRow


def side_by_side(this: Comparison, that: Comparison) -> tuple[PromptRow, ...]:
    """Nothing where the runs name two models, whose gap is not the re-tuning's."""
    if len({text.fold(model) for c in (this, that) if (model := c.new.run.model)}) > 1:
        return ()
    return _prompt_rows(that, this) if this.name.startswith(RETUNED) else _prompt_rows(this, that)


def _prompt_rows(existing: Comparison, retuned: Comparison) -> tuple[PromptRow, ...]:
    """On the items that `retuned` is judged on."""
    measured, slices = retuned.measured(), retuned.baseline.slicing.slices

    def rows(sides: Measurements) -> dict[Slice, Row]:
        found = paired_rows(OVERALL, sides.scores(OVERALL), slices, alpha=retuned.baseline.alpha)
        return {row.slice: row for row in found}

    columns = [
        rows(replace(measured, new=existing.new)),
        rows(measured),
        rows(replace(measured, old=existing.new)),
    ]
    return tuple(PromptRow(piece, *(column[piece] for column in columns)) for piece in slices)


def holdout_ruling(history: History, *, revealed_first: bool) -> Ruling:
    """Whether a re-tuned run was judged on items that its tuning could not have used."""
    drawn = [entry.settings.get(HOLDOUT) for entry in history.each(Seal)]
    if drawn[-1] is None:
        return built_in(HOLDOUT, "the study has no holdout, so the prompt was tuned on these items")
    if history.each(Seen) or any(other != drawn[-1] for other in drawn):
        return built_in(HOLDOUT, "no longer held out: it was drawn after the items were in view")
    if revealed_first:
        return built_in(HOLDOUT, "no longer held out: the items were revealed before this run")
    return built_in(HOLDOUT, None)
