"""The kinds of criterion, in the order in which the editor offers them."""

from requal_tui.comparison import (
    COST,
    ERRORS,
    ERRORS_OR_TIMEOUTS,
    LATENCY,
    REFUSALS,
    RETRIES,
)
from requal_tui.gate import units
from requal_tui.gate.criterion import Kind
from requal_tui.gate.families import CappedRise, Floor, ItemCount, LatencyLimit, Margin
from requal_tui.gate.measures import Costs, Incidence, Within

_RATES = {ERRORS: ERRORS_OR_TIMEOUTS, REFUSALS: REFUSALS, RETRIES: RETRIES}

DROP = Kind(
    "max_regression",
    Margin,
    units.POINTS,
    "drop at most",
    0.05,
    requirement_limit=0.02,
    asks="{name} drops at most {limit}",
)
MINIMUM = Kind(
    "min_score",
    Floor,
    units.SCORE,
    "at least",
    0.9,
    requirement_limit=0.95,
    at_least=True,
    topic="score",
)
ROLLBACK = Kind(
    "rollback_below",
    Floor,
    units.SCORE,
    "roll back below",
    0.8,
    at_least=True,
    in_gate=False,
    asks="{phrase} {limit}",
)
ROLLBACK_LEVEL = ("aggregate", ROLLBACK.key)
"""The keys of the whole set's."""
KINDS = (
    DROP,
    MINIMUM,
    Kind(
        "min_n",
        ItemCount,
        units.COUNT,
        "items at least",
        100,
        at_least=True,
        asks="at least {limit} items",
    ),
    # This key is the end of each of its keys, which begin with the percentile.
    Kind(
        "_ms_max",
        LatencyLimit,
        units.DURATION,
        "at most",
        5000,
        {"latency": LATENCY},
        Within,
    ),
    Kind(
        "max_increase_per_request",
        CappedRise,
        units.GROWTH,
        "rise at most",
        0.1,
        {COST: COST},
        Costs,
        asks="cost rises at most {limit}",
    ),
    Kind(
        "max_rate_increase",
        Margin,
        units.POINTS,
        "rise at most",
        0.01,
        _RATES,
        Incidence,
    ),
    Kind("max_rate", Floor, units.RATE, "at most", 0.05, _RATES, Incidence, topic="rate"),
    ROLLBACK,
)
