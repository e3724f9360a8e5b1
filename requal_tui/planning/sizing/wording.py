"""The calculators' answers in the words that the command and the screen share."""

from requal_tui import text
from requal_tui.frozen import Frozen
from requal_tui.planning.forecast.forecast import in_percent
from requal_tui.planning.sizing.answers import Reach, SizeAnswer
from requal_tui.planning.sizing.questions import Ask, SizeQuestion
from requal_tui.stats.sizes import Size
from requal_tui.text import exact_percent

NEVER = "none"


class Figure(Frozen):
    label: str
    value: str
    calls: int | None = None
    cost: float | None = None
    currency: str | None = None
    key: str = ""
    """What the JSON calls its calls and its cost."""

    @property
    def spending(self) -> str:
        if self.calls is None:
            return ""
        cost = "" if self.cost is None else f", costing {text.money(self.cost, self.currency)}"
        return text.counted(self.calls, "call") + cost

    def __str__(self) -> str:
        return f"{self.value} ({self.spending})" if self.calls else self.value


def size(found: Size | None) -> str:
    """Return a number of items, with "~" where it is an approximation."""
    if found is None:
        return NEVER
    return f"{found.n:,}" if found.exact else f"~{found.n:,}"


def change(fraction: float | None) -> str:
    """Return a change in points, or `NEVER` where the items can show none."""
    return NEVER if fraction is None else f"{text.points(fraction)} pt"


def figures(
    found: SizeAnswer, cost: float | None = None, currency: str | None = None
) -> list[Figure]:
    """Return the answer's lines, the main one first. `cost` is that of an item on both models."""

    def spent(key: str, value: str, calls: int) -> Figure:
        total = cost and cost * calls / 2
        return Figure(key.replace("_", " "), value, calls, total, currency, key)

    if found.reach:
        return _reach(found.reach)
    lines = []
    if found.paired:
        runs = found.question.repeats
        times = f" × {runs}" if runs > 1 else ""
        lines.append(
            spent("paired", f"{size(found.paired)} items{times}", 2 * runs * found.paired.n)
        )
    if found.unpaired:
        lines.append(spent("unpaired", f"{found.unpaired:,} per model", 2 * found.unpaired))
    if found.single:
        lines.append(spent("one_score", f"{size(found.single)} items", found.single.n))
    return lines


def _reach(reach: Reach) -> list[Figure]:
    return [
        Figure("finds a drop of", change(reach.drop)),
        Figure("unpaired, a drop of", change(reach.unpaired_drop)),
        Figure("proves a margin of", change(reach.margin)),
        Figure("clears a minimum of", NEVER if reach.floor is None else text.percent(reach.floor)),
        Figure("a score to within", f"±{change(reach.score_half_width)}"),
        Figure("a change to within", f"±{change(reach.change_half_width)}"),
    ]


def heading(question: SizeQuestion) -> str:
    """Return the question, as the line that leads to its answer."""
    power = "" if question.ask is Ask.WIDTH else f" and {exact_percent(question.power)} power"
    return f"To {question}, at {exact_percent(question.confidence)} confidence{power}:"


def chance_line(found: SizeAnswer) -> str | None:
    """Return the power of the items at hand, if the question has any."""
    if found.chance is None:
        return None
    items = text.counted(found.question.n or 0, "item")
    return f"Power on {items}: {in_percent(found.chance)}"


def basis_line(question: SizeQuestion) -> str:
    """Return the disagreement, and where it comes from."""
    if question.ask is Ask.FLOOR:
        return "A minimum is on one model's score, so disagreement plays no part."
    return f"Disagreement of {text.percent(question.discordance)} is {question.origin}."


def repeats_line(question: SizeQuestion) -> str | None:
    """Return what repeats are taken to save, or None for single runs."""
    if question.repeats == 1:
        return None
    noise = text.percent(question.run_noise)
    if question.rerun is None:
        return f"Assumed: a re-run changes {noise} of items. If none, repeats save nothing."
    return f"Measured: a re-run changes {noise} of items. Repeats average only that away."
