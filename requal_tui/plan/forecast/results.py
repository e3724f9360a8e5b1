"""What a forecast finds, and the words for it that the screen and the commands share."""

from dataclasses import dataclass

from requal_tui import text
from requal_tui.comparison.results import WHOLE, Estimate
from requal_tui.gate.cost_cap import CostCap
from requal_tui.gate.criterion import Criterion
from requal_tui.stats.power import POWER

RARELY = 0.5
"""A chance below this is warned of."""


def in_percent(chance: float) -> str:
    """A chance, never rounded to a certainty, or up to the target.

    >>> in_percent(0.154), in_percent(0.002), in_percent(0.9993), in_percent(0), in_percent(1)
    ('15%', '<1%', '>99%', '<1%', '100%')
    """
    if chance < 0.01 or 0.99 < chance < 1:
        return "<1%" if chance < 0.5 else ">99%"
    return f"{100 * (min(chance, POWER - 0.01) if chance < POWER else chance):.0f}%"


@dataclass(frozen=True, slots=True)
class Outlook:
    """One criterion, for a model exactly as good as the incumbent."""

    criterion: Criterion
    n: int
    effective_n: int
    incumbent: Estimate | None
    """Its own score, rate, percentile or mean cost, with a 95% interval."""
    floor: float | None
    """The detection floor."""
    chance: float
    """Of passing; for an alarm, of staying quiet."""
    needed: int | None
    """Items in all for an 80% chance of passing; None if no number would do."""
    discordance: float | None
    phi: float | None
    """The correlation between the two models' results, where the criterion rests on it."""
    measured: bool
    """Whether `discordance` and `phi` come from a pilot or a judged run."""
    rough: bool
    """Weights, clusters or fractional scores make it a guide only."""
    obstacle: str | None
    """Why no limit would pass."""
    cap: CostCap | None
    """For a cost limit: the most that one request is taken to cost."""

    @property
    def in_gate(self) -> bool:
        return self.criterion.in_gate

    @property
    def must_pass(self) -> bool:
        return self.in_gate and not self.criterion.alarm_only

    @property
    def more(self) -> int | None:
        """Items to add for an 80% chance; None if no number would do."""
        if self.chance >= POWER and not self.criterion.alarm_only:
            return 0
        return None if self.needed is None else max(0, self.needed - self.n)

    @property
    def shown_value(self) -> str:
        if self.incumbent is None or not self.criterion.is_test:
            return text.ABSENT
        return self.criterion.measure.show(self.incumbent.value)

    @property
    def shown_interval(self) -> str:
        if self.incumbent is None or not self.criterion.is_test:
            return ""
        return self.criterion.measure.show_interval(self.incumbent)

    @property
    def shown_floor(self) -> str:
        return "" if self.floor is None else f"±{text.points(self.floor)}"

    @property
    def shown_chance(self) -> str:
        if not self.n and self.criterion.is_test:
            return "no data"
        verb = "quiet" if self.criterion.alarm_only else "passes"
        return f"{verb} {'~' if self.rough else ''}{self._percent}"

    @property
    def _percent(self) -> str:
        """Only a count is ever sure to be met, or missed."""
        if not self.criterion.is_test:
            return f"{self.chance:.0%}"
        return in_percent(min(self.chance, 0.999))

    @property
    def shown_needed(self) -> str:
        if not self.must_pass or self.more == 0:
            return ""
        return "never" if self.needed is None else f"{self.needed:,}"

    @property
    def explanation(self) -> str:
        """The chance, what would raise it, and what it assumes."""
        if self.obstacle:
            return f"It cannot pass: {self.obstacle}."
        criterion, chance = self.criterion, f"{self._percent} of the time"
        if not criterion.is_test:
            short = f", {self.more:,} too few" if self.more else ""
            return f"It has {text.counted(self.n, 'item')}{short}."
        if not self.in_gate:
            return f"For `requal monitor`, not the verdict. An equal model clears it {chance}."
        if criterion.alarm_only:
            said = (
                f"It need not pass, but can stop the gate; an equal model leaves it quiet {chance}"
            )
        elif self.more == 0:
            said = f"An equal model passes {chance}"
        elif self.needed is None:
            said = f"An equal model passes {chance}, and no number of items makes that 80%"
        else:
            said = f"An equal model passes {chance}; 80% takes {self.needed:,} items"
        rough = f" A rough guide, as for {self.effective_n:,} plain items." if self.rough else ""
        cap = f" On one request, {self.cap.assumption}." if self.cap else ""
        return f"{said}.{cap}{self._assumption}{rough}"

    @property
    def _assumption(self) -> str:
        if self.phi is None:
            return ""
        if self.discordance is None:
            link = f"correlate by {self.phi:.2f}" if self.measured else "are independent"
            amounts = self.criterion.metric.replace("_", " ").removesuffix("s") + "s"
            return f" {'Measured' if self.measured else 'Assumed'}: the models' {amounts} {link}."
        share = f"the models disagree on {text.percent(self.discordance)}"
        return f" Measured: {share}." if self.measured else f" Assumed: {share} (phi {self.phi:g})."


@dataclass(frozen=True, slots=True)
class Forecast:
    rows: tuple[Outlook, ...]
    chance: float
    """That an equal model passes the whole gate, at one look."""
    fail_chance: float
    """That it gets a FAIL; the rest is inconclusive."""
    n: int
    needed: int | None
    """Items in all, every slice grown alike, for a `chance` of 80%; None if none would do."""
    looks: int
    mix: str | None
    cost_cap: float | None
    """As the gate declares it."""
    paired: bool
    holdout: "Forecast | None"
    """For a re-tuned run, which is judged on the held-out items alone."""
    warnings: tuple[str, ...] = ()
    """What to know before freezing. They hold names from users' files."""
    doubted: bool = False
    """A doubt about the incumbent bars any pass, which the chances leave out."""

    @property
    def rarely_passes(self) -> bool:
        return self.chance < RARELY

    @property
    def likely_passes(self) -> bool:
        return self.chance >= POWER

    @property
    def summary(self) -> str:
        said = f"An equally good model passes this gate {in_percent(self.chance)} of the time"
        if self.doubted:
            said += " once the doubts that block a pass are settled"
        if self.likely_passes:
            return f"{said}."
        if self.needed is None:
            return f"{said}, and no realistic sample would make that 80%."
        return f"{said}; 80% takes about {self.needed:,} items, not {self.n:,}."

    @property
    def holdout_summary(self) -> str | None:
        if self.holdout is None:
            return None
        items, chance = text.counted(self.holdout.n, "held-out item"), self.holdout.chance
        return f"A re-tuned run, judged on the {items}, passes {in_percent(chance)} of the time."

    @property
    def cap_assumption(self) -> str | None:
        """What the cost limits assume; the whole set's cap, if it has such a limit."""
        capped = [row for row in self.rows if row.cap]
        row = min(capped, key=lambda row: row.criterion.slice is not WHOLE, default=None)
        if row is None or row.cap is None:
            return None
        where = "" if row.criterion.slice is WHOLE else f"in {row.criterion.subject}, "
        return (
            f"A cost limit allows for rare dear requests up to a cap; {where}{row.cap.assumption}. "
            "A lower cap takes fewer items."
        )

    @property
    def assumption(self) -> str:
        """Where the discordance comes from."""
        if not self.paired:
            return "The runs are unpaired, so they are taken as independent samples."
        sources = {row.measured for row in self.rows if row.discordance is not None}
        assumed = "assumed (phi 0.4; 0 for format rules)"
        how = assumed
        if True in sources:
            how = f"measured or, in small slices, {assumed}" if False in sources else "measured"
        return f"How often the models disagree is {how}."
