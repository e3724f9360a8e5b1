"""How many items a question needs, and what a canary can see.

An exact test's power can dip as n grows, so each size given here is the smallest from
which the power stays at the target. Where finding it would be slow, the answer is a close
approximation and says so.
"""

import math
from collections.abc import Callable

from requal_tui.frozen import Frozen
from requal_tui.stats.arrays import (
    POWER,
    Bools,
    Floats,
    critical_z,
    first_whole,
    floats,
)
from requal_tui.stats.paired import tango_spread
from requal_tui.stats.power import EXACT_UP_TO, margin_power, mcnemar_power, power_z
from requal_tui.stats.rates import at_least, items_to_pass
from requal_tui.text import counted, exact_percent, exact_points

# Past this many disagreements per unit of change, the normal formula is within about 1%.
_NOISY = 8
# Past this many items, neighbouring sizes differ in power by no more than rounding does.
_LARGEST_SEARCH = 1e10
_WINDOW = 64


class Size(Frozen):
    """A number of items; "about" that many unless `exact`."""

    n: int
    exact: bool


def n_paired(drop: float, psi: float, *, alpha: float, power: float = POWER) -> Size | None:
    """Return pairs for the exact test to find `drop` at discordance `psi`; None for no drop.

    >>> n_paired(0.04, 0.06, alpha=0.05)
    Size(n=307, exact=True)
    """
    z = critical_z(alpha) + power_z(power, alpha)
    if drop == 0:
        return None
    about = _normal_size(z * math.sqrt(psi), drop, lattice=1)
    if psi > _NOISY * drop or about > _LARGEST_SEARCH:
        return Size(about, exact=False)
    return _stable(lambda sizes: mcnemar_power(sizes, drop, psi, alpha) >= power, about, _WINDOW)


def n_margin(margin: float, psi: float, *, alpha: float, power: float = POWER) -> Size | None:
    """Return pairs for an equal model to pass "drops by at most `margin`"; None for a margin of 0.

    >>> n_margin(0.02, 0.05, alpha=0.05)
    Size(n=1043, exact=True)
    """
    z = critical_z(alpha)
    z_power = power_z(power, alpha)
    if margin == 0:
        return None
    if psi > _NOISY * margin:
        return Size(_normal_size((z + z_power) * math.sqrt(psi), margin), exact=False)
    about = _normal_size(z * _spread_at(margin, psi) + z_power * math.sqrt(psi), margin)
    if about > _LARGEST_SEARCH:
        return Size(about, exact=False)
    # With few disagreements a tooth is as long as it takes the margin to allow one more.
    window = max(_WINDOW, math.ceil(2 / margin)) if 0 < about * psi < 50 else _WINDOW
    return _stable(lambda sizes: margin_power(sizes, margin, psi, alpha) >= power, about, window)


def n_floor(floor: float, rate: float, *, alpha: float, power: float = POWER) -> Size | None:
    """Return items for a model whose true rate is `rate` to pass `floor`; None unless it is
    above it.

    >>> n_floor(0.86, 0.9, alpha=0.05)
    Size(n=567, exact=True)
    """
    z, z_power = critical_z(alpha), power_z(power, alpha)
    if floor == 0:
        return Size(1, exact=True)
    if rate <= floor:
        return None
    variance = floor * (1 - floor)
    spread = z * math.sqrt(variance) + z_power * math.sqrt(rate * (1 - rate))
    about = _normal_size(spread, rate - floor, lattice=1)
    if about * variance > EXACT_UP_TO or about > _LARGEST_SEARCH:
        return Size(about, exact=False)

    # While the allowed number of failures stays the same, each further item lowers the power.
    # So only the last size of each such tooth can miss. Tooth i allows i - 1 failures.
    def meets(teeth: Floats) -> Bools:
        last = items_to_pass(failures=teeth, floor=floor, alpha=alpha) - 1
        return at_least(k=last - (teeth - 1), n=last, p=rate) >= power

    # Rounding the pass mark costs up to one item, which 2 / (rate - floor) more items win back.
    window = math.ceil(3 * (1 - floor) / (rate - floor)) + 8
    tooth = _stable(meets, math.ceil(about * (1 - rate)), window, probes=700)
    return Size(int(items_to_pass(failures=tooth.n - 1, floor=floor, alpha=alpha)), tooth.exact)


def n_half_width(
    half: float, *, rate: float | None = None, psi: float | None = None, alpha: float
) -> Size | None:
    """Return items for an interval of ±`half`: Wilson's at `rate`, or Tango's at discordance `psi`.

    None for a half-width of 0.

    >>> n_half_width(0.02, rate=0.9, alpha=0.05)
    Size(n=868, exact=True)
    """
    z = critical_z(alpha)
    if rate is not None and psi is None:
        # Wilson's half-width is `half` at the larger root of a quadratic in n.
        variance, square = rate * (1 - rate), half * half
        root = math.sqrt(variance**2 + square * (1 - 4 * variance))
        spread = z * math.sqrt(max(0, (variance + root) / 2 - square))
    elif psi is not None and rate is None:
        spread = z * _spread_at(half, psi)
    else:
        raise ValueError("give either rate or psi")
    return Size(_normal_size(spread, half), exact=True) if half else None


def n_to_settle(*, variance: float, at_limit: float, distance: float, alpha: float) -> float:
    """Return about how many items in all would settle a criterion, were its estimate the truth.

    `variance` is that of one item's value and `distance` runs from the estimate to the limit.
    `at_limit` is the variance that the test allows for.

    >>> round(n_to_settle(variance=0.1, at_limit=0.1, distance=0.02, alpha=0.05))
    1962
    """
    tested = critical_z(alpha) * math.sqrt(at_limit)
    spread = tested + power_z(POWER, alpha) * math.sqrt(variance)
    return spread * spread / distance / distance if distance else math.inf


def _spread_at(drop: float, psi: float) -> float:
    """Return the standard deviation that Tango's test of `drop` gives an equal model's item."""
    each = floats(psi / 2)
    return float(tango_spread(regressed=each, fixed=each, n=floats(1), delta=-drop))


def _normal_size(spread: float, distance: float, lattice: int = 0) -> int:
    """Return the n at which n * distance outgrows spread * sqrt(n) by about `lattice` items."""
    root = max(0, spread) / distance
    size = root * root + 2 * lattice / distance
    if math.isinf(size):
        raise ValueError(f"{distance:g} is too small to plan for")
    return max(1, math.ceil(size))


def _stable(meets: Callable[[Floats], Bools], guess: int, window: int, probes: int = 200) -> Size:
    """Return the first whole number after which `meets` holds for a whole window.

    A window longer than `probes` is sampled, and the answer is then not exact.
    """

    def is_met(n: int) -> bool:
        return bool(meets(floats([n]))[0])

    stride = math.ceil(window / probes)
    ahead = floats(range(0, window, stride))
    start = first_whole(is_met, guess=guess, low=1, step=max(1, guess // 32))
    while (misses := (start + ahead)[~meets(start + ahead)]).size:
        start = first_whole(is_met, guess=misses[-1] + stride, low=misses[-1] + 1, step=stride)
    return Size(start, exact=stride == 1)


class Resolution(Frozen):
    """The slice regressions that show; None where even losing the whole slice would not."""

    half_the_time: float | None
    at_power: float | None


class Canary(Frozen):
    """Some live requests, of which only the overall error rate is watched."""

    requests: int
    quiet_sd: float
    """Of that rate, between quiet weeks. It adds to the sampling noise of the `requests`."""
    error_rate: float
    slice_share: float | None
    confidence: float
    power: float

    def resolution(self, share: float | None) -> Resolution | None:
        """Return how far a slice with this share of the traffic must fall to move the rate; None
        if the share is not known.

        >>> seen = Canary(10_000, 0.004, 0.05, None, 0.95, 0.8).resolution(0.04)
        >>> f"{seen.half_the_time:.2f} {seen.at_power:.2f}"
        '0.22 0.32'
        """
        if share is None:
            return None
        if share == 0 or self.requests == 0:
            return Resolution(None, None)
        alpha, rate = 1 - self.confidence, self.error_rate
        noise = math.hypot(self.quiet_sd, math.sqrt(rate * (1 - rate) / self.requests)) / share
        z = critical_z(alpha)
        drops = z * noise, (z + power_z(self.power, alpha)) * noise
        return Resolution(*(drop if drop <= 1 else None for drop in drops))

    def __str__(self) -> str:
        return (
            f"{counted(self.requests, 'canary request')}, at an error rate of "
            f"{exact_percent(self.error_rate)} that wanders by {exact_points(self.quiet_sd)}"
        )
