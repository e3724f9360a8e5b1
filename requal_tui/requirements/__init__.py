"""Deterministic validators: each turns a run's outputs into a column of passes and failures."""

from requal_tui.requirements.explaining import explain
from requal_tui.requirements.kinds.python import UntrustedError
from requal_tui.requirements.loading import OVERALL, load_requirements
from requal_tui.requirements.requirement import Requirement
from requal_tui.requirements.scoring import assess, score

__all__ = [
    "OVERALL",
    "Requirement",
    "UntrustedError",
    "assess",
    "explain",
    "load_requirements",
    "score",
]
