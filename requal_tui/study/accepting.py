"""What a signature may accept."""

from requal_tui import text
from requal_tui.errors import BadInputError, RefusedError, suggest
from requal_tui.gate.judge import HOLDOUT
from requal_tui.gate.verdicts import Ruling, Verdict
from requal_tui.result import gravity
from requal_tui.study.evaluation import Evaluation


def one_open(evaluation: Evaluation, name: str) -> Ruling:
    rulings = {ruling.criterion.name: ruling for ruling in evaluation.judgement.rulings}
    if name not in rulings:
        open_names = [n for n, ruling in rulings.items() if ruling.holds_open]
        raise BadInputError(f'no criterion "{name}"; {suggest(name, open_names or rulings)}')
    ruling = rulings[name]
    if ruling.verdict is Verdict.FAIL:
        raise RefusedError(f"{name} is a FAIL, and a FAIL cannot be accepted")
    _require_holdout(evaluation, ruling)
    if ruling.verdict is Verdict.PASS or ruling.accepted:
        raise BadInputError(f"{name} already {'is accepted' if ruling.accepted else 'passes'}")
    return ruling


def all_open(evaluation: Evaluation) -> list[Ruling]:
    """What holds the gate open, gravest first. Refused where accepting it would give no pass."""
    rulings = evaluation.judgement.rulings
    if failed := [r.criterion.name for r in rulings if r.verdict is Verdict.FAIL]:
        raise RefusedError(
            f"the gate is a FAIL on {text.listed(failed)}, and a FAIL cannot be accepted"
        )
    found = sorted((ruling for ruling in rulings if ruling.holds_open), key=gravity)
    if not found:
        raise BadInputError("nothing is inconclusive: the gate already passes")
    for ruling in found:
        _require_holdout(evaluation, ruling)
    return found


def _require_holdout(evaluation: Evaluation, ruling: Ruling) -> None:
    if ruling.criterion.name == HOLDOUT and not evaluation.comparison.baseline.on_holdout:
        raise RefusedError("this study has no holdout, so its re-tuned run cannot pass")
