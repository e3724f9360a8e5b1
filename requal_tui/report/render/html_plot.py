"""Intervals against their limits, as HTML. Places across are percentages, so it fits any page."""

import math
from collections.abc import Iterator

from requal_tui import text
from requal_tui.comparison.results import Estimate
from requal_tui.report.plot import Scale

STEPS = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1)
MOST_TICKS = 6


def track(change: Estimate | None, limit: float | None, scale: Scale) -> str:
    """One row: the shaded ground beyond its limit, the grid, and the interval."""
    marks = [_upright("grid" if tick else "zero", _x(tick, scale)) for tick in _ticks(scale)]
    if limit is not None:
        edge = _x(limit, scale)
        marks += [f'<rect y="12%" width="{edge}" height="76%"/>', _upright("limit", edge, 12)]
    if change:
        low, high = (_x(end, scale) for end in scale.ends(change))
        marks.append(
            f'<g><line x1="{low}" x2="{high}" y1="50%" y2="50%"/>'
            f'<circle cx="{_x(change.value, scale)}" cy="50%" r="4"/></g>'
        )
    return f'<svg class="track" aria-hidden="true">{"".join(marks)}</svg>'


def axis(scale: Scale, *, limited: bool) -> str:
    marks = []
    for tick in _ticks(scale):
        label = f"{100 * tick:+.4g}".replace("-", text.MINUS) if tick else "0"
        marks.append(f'<text class="tick" x="{_x(tick, scale)}" y="13">{label}</text>')
    key = "shaded: past the limit" if limited else ""
    return (
        f'<div class="axis"><svg aria-hidden="true">{"".join(marks)}</svg>'
        f"<small><span>← worse</span><span>{key}</span><span>better →</span></small></div>"
    )


def _upright(kind: str, x: str, inset: int = 0) -> str:
    return f'<line class="{kind}" x1="{x}" x2="{x}" y1="{inset}%" y2="{100 - inset}%"/>'


def _x(value: float, scale: Scale) -> str:
    return f"{6 + 89 * scale.place(value):.2f}%"


def _ticks(scale: Scale) -> Iterator[float]:
    step = next(
        (s for s in STEPS if scale.high - scale.low <= MOST_TICKS * s), scale.high - scale.low
    )
    first, last = math.ceil(scale.low / step - 1e-9), math.floor(scale.high / step + 1e-9)
    return (step * i for i in range(first, last + 1))
