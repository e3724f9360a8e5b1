"""A gate's criteria, the evidence on them, and their verdicts.

Other folders import what is offered here, the forecast's `chances` and `units`, and `judge`: the
one way to a verdict. That, `labelled` and `regressions` bring in people's labels, so a plain
comparison leaves them unloaded.
"""

from requal_tui.gate.criteria import (
    ALARM_ONLY,
    DEFAULT,
    LOOKS,
    MIX,
    SETTINGS,
    expand,
    on_share,
    pooled_alarms,
    require_substance,
    table_names,
)
from requal_tui.gate.criterion import (
    BY_LABELS,
    COMPLETENESS,
    DISTINCT,
    HOLDOUT,
    REGRESSION,
    UNCOVERED,
    BuiltIn,
    Criterion,
    Offer,
    is_by_labels,
)
from requal_tui.gate.evidence import CostCap, Evidence
from requal_tui.gate.families import Floor, Margin, MeanRise
from requal_tui.gate.kinds import DROP, KINDS, ROLLBACK_LEVEL
from requal_tui.gate.measures import Facts, Incidence, Likeness, Measure
from requal_tui.gate.verdicts import (
    Ruling,
    Verdict,
    built_in,
    gate_verdict,
    gravity,
    shows_harm,
    weigh,
)

__all__ = [
    "ALARM_ONLY",
    "BY_LABELS",
    "COMPLETENESS",
    "DEFAULT",
    "DISTINCT",
    "DROP",
    "HOLDOUT",
    "KINDS",
    "LOOKS",
    "MIX",
    "REGRESSION",
    "ROLLBACK_LEVEL",
    "SETTINGS",
    "UNCOVERED",
    "BuiltIn",
    "CostCap",
    "Criterion",
    "Evidence",
    "Facts",
    "Floor",
    "Incidence",
    "Likeness",
    "Margin",
    "MeanRise",
    "Measure",
    "Offer",
    "Ruling",
    "Verdict",
    "built_in",
    "expand",
    "gate_verdict",
    "gravity",
    "is_by_labels",
    "on_share",
    "pooled_alarms",
    "require_substance",
    "shows_harm",
    "table_names",
    "weigh",
]
