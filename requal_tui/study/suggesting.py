"""Suggested requirements for a run or a study. Only the incumbent and the items are opened."""

from dataclasses import replace
from pathlib import Path

from requal_tui.behaviour.suggest.learning import Suggestion, learn
from requal_tui.comparison.baseline import Baseline
from requal_tui.config.settings import RequirementTables, Settings
from requal_tui.study.folder import StudyFolder
from requal_tui.study.suite import load_baseline


def unscored_baseline(settings: Settings) -> Baseline:
    bare = replace(settings, requirements=RequirementTables())
    return load_baseline(bare, trust=False, needs_scores=False)


def suggestion_for(source: Settings | Path) -> Suggestion:
    if isinstance(source, Settings):
        return learn(unscored_baseline(source))
    study = StudyFolder(source)
    with study.discreet():
        return learn(unscored_baseline(study.settings()))
