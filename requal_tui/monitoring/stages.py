"""Live traffic once a stage is signed: each moved slice is judged, and every request's model is
held to its slice's route."""

from collections import Counter
from collections.abc import Mapping, Sequence

import polars as pl

from requal_tui import text
from requal_tui.comparison import NO_VALUE, Shares, Slice
from requal_tui.config import Gate
from requal_tui.errors import BadInputError
from requal_tui.frozen import Frozen, replace
from requal_tui.gate import Ruling, Verdict, built_in, gate_verdict, gravity
from requal_tui.monitoring.counting import FEW_STRAYS, Live, LiveLogs
from requal_tui.monitoring.rollback import Monitoring, judge_live, require_levels
from requal_tui.monitoring.scoring import bounded
from requal_tui.result import Result
from requal_tui.runs.frame import Run

ROUTING = "routing"
FEW = 0.1
"""The share of a slice's requests that may stay on the incumbent, or name no model, in a pass."""


class SignedRoute(Frozen, eq=False):
    """The slices that have moved to one run."""

    slices: Sequence[Slice]
    model: str
    qualified: Result
    """On those slices alone."""
    is_rerun: bool
    """Later results have taken the place of those that were signed on."""
    is_judged: bool


class Misrouted(Frozen):
    """Of a slice's `requests`, `n` went to a `model` that is not the `expected` one."""

    slice: str
    moved: bool
    expected: str
    model: str | None
    n: int
    requests: int
    blocks: bool


class StagedMonitoring(Frozen):
    axis: str
    incumbent: str
    stages: Mapping[SignedRoute, Monitoring]
    misrouted: Sequence[Misrouted]
    """Those that block a pass first, and then the most."""
    held: int
    """The requests that rightly stayed on the incumbent."""

    @property
    def routing(self) -> Ruling:
        names = [*dict.fromkeys(each.slice for each in self.misrouted if each.blocks)]
        objection = f"some requests in {text.listed(names)} are not on their model"
        return built_in(ROUTING, objection if names else None)

    @property
    def gravest(self) -> Monitoring:
        return min(self.stages.values(), key=lambda s: min(map(gravity, s.judgement.rulings)))

    @property
    def verdict(self) -> Verdict:
        return gate_verdict([self.routing, *self.gravest.judgement.rulings])


class _Router:
    """Splits batches among the routes, and counts the requests of each slice and model.

    Slices and models are compared by their folded names. A slice with no route is the incumbent's.
    """

    def __init__(self, routes: Sequence[SignedRoute]) -> None:
        comparison = routes[0].qualified.comparison
        slicing, axis = comparison.baseline.slicing, routes[0].slices[0].axis
        self.axis = next(each for each in slicing.axes if each.name == axis)
        self.incumbent = comparison.incumbent_name
        self._names = {
            text.fold(p.value): p.name for p in slicing.slices if p.axis == axis and not p.merged
        }
        self._routes = {
            text.fold(part.value): route
            for route in routes
            for piece in route.slices
            for part in piece.members
        }
        self._models = {text.fold(m): m for m in (self.incumbent, *(r.model for r in routes))}
        self._unknown: set[str] = set()
        self._requests, self._strays = Counter[str](), Counter[tuple[str, str | None]]()
        self.held, self.sees_models, self.sees_slices = 0, False, False

    def split(self, run: Run, items: pl.DataFrame) -> dict[SignedRoute, Run]:
        """Return each route's rows: those of its slices that name its model, or name none."""
        rows = (
            Shares("", [self.axis], []).strata(items).hstack(run.frame["model", "first", "errored"])
        )
        kept: dict[SignedRoute, list[int]] = {}
        cells = rows.with_row_index().group_by(rows.columns, maintain_order=True).agg("index")
        for key, model, is_first, errored, positions in cells.iter_rows():
            self.sees_models |= model is not None
            self.sees_slices |= NO_VALUE not in key or key in self._names
            key = key if key in self._names else bounded(key, self._requests)
            model = model and self._spelled(model)
            route, n = self._routes.get(key), len(positions)
            is_due = model in (None, self._spelled(self._due(key)))
            # A retry may fall back on the incumbent. On any other wrong model it is one more stray.
            is_retry = not is_first and (is_due or model == self.incumbent)
            if route and (is_due or is_retry):
                kept.setdefault(route, []).extend(positions)
            if is_retry:
                continue
            self._requests[key] += n
            if not is_due or not (model or (errored and key in self._names)):
                self._strays[key, model] += n
            elif not route:
                self.held += n
        return {route: replace(run, frame=run.frame[sorted(at)]) for route, at in kept.items()}

    def _spelled(self, model: str) -> str:
        if text.fold(model) not in self._models:
            model = bounded(model, self._unknown)
            self._unknown.add(model)
        return self._models.get(text.fold(model), model)

    def _due(self, key: str) -> str:
        return self._routes[key].model if key in self._routes else self.incumbent

    @property
    def misrouted(self) -> list[Misrouted]:
        """The requests off their route. One on a model that was not qualified blocks a pass."""
        found = []
        for (key, model), n in self._strays.items():
            requests = self._requests[key]
            fewest = 0 if key in self._names else FEW_STRAYS * self._requests.total()
            blocks = model not in (None, self.incumbent) or n > max(FEW * requests, fewest)
            name, moved = self._names.get(key, key), key in self._routes
            found.append(Misrouted(name, moved, self._due(key), model, n, requests, blocks))
        return sorted(found, key=lambda m: (not m.blocks, -m.n, m.slice, m.model or ""))


def monitor_stages(routes: Sequence[SignedRoute], gate: Gate, logs: LiveLogs) -> StagedMonitoring:
    """Return the verdict on each stage and on the routing.

    Raise BadInputError for logs in which no row names its model, or none its slice.
    """
    first, router = routes[0].qualified.comparison, _Router(routes)
    require_levels(gate, first)
    lives = {r: Live(r.qualified.comparison) for r in routes if r.is_judged}
    scorer = next(iter(lives.values())).scorer
    for run in logs.batches(first.baseline.settings.reading):
        for route, own in router.split(run, scorer.items_of(run)[0]).items():
            if route in lives:
                lives[route].add(own)
    if not router.sees_models:
        models = [*dict.fromkeys([router.incumbent, *(route.model for route in routes)])]
        raise BadInputError(
            f"{logs}: no row names its model. A stage is signed, so the traffic of "
            f"{text.listed(models)} must be told apart; name the field with --column model=FIELD"
        )
    if not router.sees_slices:
        raise BadInputError(
            f"{logs}: no row has a value for {router.axis.name}. A stage is signed by that axis, "
            "so each request must say which slice it is in; add the field to the logs"
        )
    stages = {r: judge_live(r.qualified, gate, live, r.model) for r, live in lives.items()}
    return StagedMonitoring(
        router.axis.name, router.incumbent, stages, router.misrouted, router.held
    )
