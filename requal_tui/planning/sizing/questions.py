"""What the calculators are asked, and how that is read from typed fields."""

from collections.abc import Callable, Mapping
from enum import StrEnum
from typing import TypeVar

from requal_tui.comparison import DEFAULT_ALPHA
from requal_tui.config import flag
from requal_tui.errors import BadInputError
from requal_tui.frozen import Frozen, replace
from requal_tui.stats.arrays import POWER
from requal_tui.stats.power import PHI, discordance
from requal_tui.stats.sizes import Canary
from requal_tui.text import counted, exact_percent, exact_points
from requal_tui.typed_numbers import Sort, read_count, read_number, read_share

T = TypeVar("T")
RUN_NOISE_SHARE = 0.5
"""Of the discordance, where no run has repeats to measure it on."""
MOST_REPEATS = 100
DAYS = 7


class Ask(StrEnum):
    """Each is named after the field that holds its target."""

    DROP = "drop"
    MARGIN = "margin"
    FLOOR = "floor"
    WIDTH = "width"
    REACH = "n"


class SizeQuestion(Frozen):
    ask: Ask = Ask.REACH
    baseline: float = 0.0
    target: float = 0.0
    """The drop, margin, floor or half-width."""
    n: int | None = None
    """The items at hand."""
    confidence: float = 1 - DEFAULT_ALPHA
    power: float = POWER
    given: float | None = None
    """A discordance that the user assumes."""
    phi: float = PHI
    overruled: bool = False
    """The user gave a discordance or a correlation, which stands over anything measured."""
    repeats: int = 1
    """Runs of each item, on each model."""
    measured: float | None = None
    """How often two models were seen to disagree."""
    measured_on: str = ""
    rerun: float | None = None
    """How often two runs of one model were seen to disagree."""

    @property
    def alpha(self) -> float:
        return round(1 - self.confidence, 12)

    @property
    def drop(self) -> float:
        """The change that is taken to be true. All other questions are about an equal model."""
        return self.target if self.ask is Ask.DROP else 0.0

    @property
    def fallen(self) -> float:
        """The candidate's true score."""
        return max(0.0, self.baseline - self.drop)

    @property
    def discordance(self) -> float:
        return self.disagreement[0]

    @property
    def basis(self) -> str:
        return "measured" if self._is_measured else "assumed"

    @property
    def _is_measured(self) -> bool:
        """Runs that disagreed too seldom to hide such a drop say nothing of one that has it."""
        return not self.overruled and self.measured is not None and self.measured >= self.drop

    @property
    def disagreement(self) -> tuple[float, str]:
        """The discordance, and where it comes from."""
        if self.given is not None:
            return max(self.given, self.drop), "assumed, as given"
        if self._is_measured:
            return self.measured or 0, f"measured, on {self.measured_on}"
        assumed = discordance(self.baseline, self.fallen, self.phi)
        if self.rerun and self.rerun > assumed and not self.overruled:
            return self.rerun, "assumed, as that between two runs of one model"
        return assumed, f"assumed, from a correlation of {self.phi:g}"

    @property
    def run_noise(self) -> float:
        """The part of the discordance that repeats average away."""
        equal = replace(self, target=0).discordance
        return RUN_NOISE_SHARE * equal if self.rerun is None else min(self.rerun, equal)

    @property
    def spread(self) -> float:
        """The discordance at which single runs would say as much as these repeats."""
        return max(self.drop, self.discordance - self.run_noise * (1 - 1 / self.repeats))

    def __str__(self) -> str:
        baseline = exact_percent(self.baseline)
        match self.ask:
            case Ask.DROP:
                return f"detect a drop from {baseline} to {exact_percent(self.fallen)}"
            case Ask.MARGIN:
                return f"prove an equal model within {exact_points(self.target)} of {baseline}"
            case Ask.FLOOR:
                return f"show that a model at {baseline} clears {exact_percent(self.target)}"
            case Ask.WIDTH:
                return f"measure a change from {baseline} to ±{exact_points(self.target)}"
        return f"see what {counted(self.n or 0, 'item')} can show at {baseline}"


class Form:
    """Reads typed fields, and keeps how each was read.

    At the first that cannot be used it raises BadInputError, and keeps that in `problems`.
    A field that was not given has its default; one with no default is required.
    """

    def __init__(self, typed: Mapping[str, str]) -> None:
        self.typed = typed
        self.read_as: dict[str, str] = {}
        self.problems: dict[str, str] = {}
        self._in_percent = True  # as a baseline that was measured is shown

    @property
    def by_flag(self) -> dict[str, str]:
        """How each field was read, by its option on the command line."""
        return {flag(name): meaning for name, meaning in self.read_as.items()}

    def require(self, name: str, holds: object, problem: str) -> None:
        """Raise BadInputError for this field unless the condition holds."""
        if not holds:
            self.problems[name] = problem
            raise BadInputError(f"{flag(name)}: {problem}")

    def read(
        self, name: str, reader: Callable[[str], T], shown: str, default: T | None = None
    ) -> T:
        """Return a field's value. `shown` is the format in which it is echoed."""
        if name not in self.typed and default is not None:
            return default
        try:
            value = reader(self.typed.get(name, ""))
        except BadInputError as error:
            self.require(name, False, str(error))
        self.read_as[name] = shown.format(value)
        return value

    def share(self, name: str, sort: Sort, default: float | None = None) -> float:
        """Return a field as a fraction."""
        if name not in self.typed and default is not None:
            return default
        found = self.read(
            name, lambda t: read_share(t, sort, beside_percent=self._in_percent), "{}"
        )
        if name == "baseline":
            self._in_percent = found.in_percent
        return found.value

    def count(self, name: str, default: int | None = None) -> int:
        """Return a field as a whole number."""
        return self.read(name, read_count, "{:,}", default)

    def level(self, name: str, default: float) -> float:
        """Return the confidence or the power."""
        level = self.share(name, Sort.RATE, default)
        self.require(name, 0.5 <= level <= 0.9999, "must be from 50% to 99.99%")
        return level

    def question(self, ask: Ask, known: SizeQuestion | None = None) -> SizeQuestion:
        """Return what the fields ask. What a study has measured is `known`."""
        baseline = self.share("baseline", Sort.RATE, known.baseline if known else None)
        self.require("baseline", baseline or "baseline" not in self.typed, "must be above 0")
        known = known or SizeQuestion()
        found = replace(
            known,
            ask=ask,
            baseline=baseline,
            n=self.count("n", None if ask is Ask.REACH else 0) or None,
            target=0 if ask is Ask.REACH else self._target(ask, baseline),
            confidence=self.level("confidence", known.confidence),
            power=self.level("power", known.power),
            given=self.share("discordance", Sort.SHARE) if "discordance" in self.typed else None,
            phi=self.read("phi", read_number, "{:g}", known.phi),
            overruled="discordance" in self.typed or "phi" in self.typed,
            repeats=self.read("repeats", lambda t: read_count(t, MOST_REPEATS), "{} per item", 1),
        )
        if found.given is not None:
            less = (
                f"{exact_percent(found.given)} is less than the drop of {exact_points(found.drop)}"
            )
            self.require("discordance", found.given >= found.drop - 1e-12, less)
        self.require("phi", abs(found.phi) <= 1, "must be from −1 to 1")
        self.require("repeats", ask is not Ask.FLOOR or found.repeats == 1, "not for a minimum")
        return found

    def _target(self, ask: Ask, baseline: float) -> float:
        """Return the drop, margin, floor or half-width, which must suit the baseline."""
        target = self.share(ask, Sort.RATE if ask is Ask.FLOOR else Sort.CHANGE)
        self.require(ask, target, "must be above 0; no sample can show 0")
        than = f"the baseline of {exact_percent(baseline)}"
        if ask is Ask.FLOOR:
            self.require(ask, target < baseline, f"{exact_percent(target)} is not below {than}")
        elif ask is Ask.WIDTH:
            self.require(ask, target < 0.5, "must be under 50 points")
        else:
            fits = target <= baseline and (ask is Ask.DROP or target < 1)
            self.require(ask, fits, f"{exact_points(target)} is more than {than} can lose")
        return target


def read_canary(form: Form, error_rate: float | None, *, needs_slice: bool = False) -> Canary:
    """Return the canary that the fields describe. `error_rate` is that field's default."""

    def share(name: str) -> float:
        found = form.share(name, Sort.SHARE)
        form.require(name, found, "must be above 0")
        return found

    slice_share = share("slice_share") if needs_slice or "slice_share" in form.typed else None
    requests = form.count("canary_requests", 0) or round(
        share("canary_share") * form.count("requests_per_day") * form.count("canary_days", DAYS)
    )
    return Canary(
        requests,
        form.share("quiet_sd", Sort.CHANGE),
        form.share("error_rate", Sort.SHARE, error_rate),
        slice_share,
        form.level("confidence", 1 - DEFAULT_ALPHA),
        form.level("power", POWER),
    )
