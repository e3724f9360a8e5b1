"""What the Gate screen says above and below its list."""

from __future__ import annotations

from rich.style import Style
from rich.text import Text
from textual.dom import DOMNode
from textual.widgets import Static

from requal_tui import text
from requal_tui.planning.forecast.results import Forecast
from requal_tui.planning.sizing.labelling import LabellingPlan
from requal_tui.report.wording.record import record_sentences
from requal_tui.result import Result

from ..session import Session
from ..theme import plain, tone

HELP = """\
The **gate** is the set of limits that a candidate must be shown to meet. It is frozen before the
candidate's results are opened, so that no limit can be fitted to them.

**Before the freeze**, each line has what the incumbent alone can tell:

- **±** is the detection floor: the margin of error of the incumbent's score, in points.
- **equal model**: the chance that a model exactly as good as the incumbent passes. It is low when
  the slice is too small for its limit. `~` marks a rough guide.
- **n for 80%**: the items that would make that chance 80%.
- A slice or limit that is **watched** only blocks a pass on signs of a failure, and not otherwise.

`F` asks what drop you can live with, and sets all the limits around the answer.

Type a limit as `2` or `0.02` for 2 points; the field shows how it was read. Each edit is saved to
the gate's file.

**After the freeze**, a criterion passes when its limit holds across its entire interval, and fails
when it is broken across all of it. Anything else is **inconclusive**, which is not a pass. The ways
out are to add items, to **merge** the slice with another, or to **accept** it by name; `A` accepts
them all. One with **signs of a drop** would fail if it were the only criterion. To **amend** is to
change a frozen gate under your name; the original verdict stays in view for good.
"""


def _keyed(node: DOMNode, sentence: str) -> Text:
    """Our own words, with each `key` set off."""
    key = tone(node, "accent") + Style(bold=True)
    return Text.assemble(*((p, key if i % 2 else "") for i, p in enumerate(sentence.split("`"))))


def intro(node: DOMNode, session: Session, *, amending: bool) -> Text:
    if amending:
        return _keyed(node, "Amending. Nothing is written until `S` signs it; `Esc` abandons it.")
    if session.result:
        return _record(session.result)
    if session.frozen:
        return _keyed(node, "The gate is frozen. Below is its forecast; there is no verdict.")
    if session.demo:
        return _keyed(
            node,
            "Can a new model replace the one in use? These limits decide, and are frozen before "
            "its results are opened. Press `f`, then `Enter`, to freeze them and see.",
        )
    return _keyed(node, "`Enter` edits a limit. `f` freezes the gate and opens the candidate.")


def unsigned(node: DOMNode) -> Text:
    return _keyed(node, "The files have changed. Restore them, or press `S` to sign the changes.")


def _record(result: Result) -> Text:
    record = result.record
    if record is None:
        return Text()
    sentences = record_sentences(result)
    said = [sentences[0], sentences[-1]]
    if record.original_verdict and result.verdict:
        said.append(
            f"Originally {record.original_verdict.upper()}; {result.verdict.upper()} as "
            f"{record.amendments[-1]}."
        )
    return plain(text.one_line(" ".join(said)))


def outlook_box() -> Static:
    box = Static(id="outlook")
    box.border_title = "the whole gate "
    return box


def outcome(session: Session, top_up: LabellingPlan | None) -> Text:
    judgement = session.result.judgement if session.result else None
    weighting = judgement and judgement.comparison.weights.name
    said = [f"The whole set is weighted to: {weighting}."] if weighting else []
    return plain(text.one_line(" ".join([*said, *(top_up.sentences if top_up else ())])))


def outlook(node: DOMNode, found: Forecast, *, editable: bool) -> Text:
    style = tone(node, "good" if found.likely_passes and not found.doubted else "open")
    said = plain(found.summary, style)
    hint = " `F` fits the limits." if editable and not found.likely_passes else ""
    holdout = f" {found.holdout_summary}" if found.holdout else ""
    return Text.assemble(said, holdout, _keyed(node, hint))
