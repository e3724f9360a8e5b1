"""Deterministic validators: each turns a run's outputs into a column of passes and failures.

`requirement` has what all kinds share, `kinds/` a class for each, and `scoring` runs them.
Other folders import what is offered here, and the vocabulary of `json_values` (outputs as JSON)
and `failure` (reasons and signatures).
"""

from requal_tui.requirements.requirement import (
    OVERALL,
    Requirement,
    UntrustedError,
    load_requirements,
)
from requal_tui.requirements.scoring import assess, diagnose

__all__ = [
    "OVERALL",
    "Requirement",
    "UntrustedError",
    "assess",
    "diagnose",
    "load_requirements",
]
