"""The Gate's rows: limits with their forecast or their verdict, in groups that fold."""

from collections.abc import Iterator, Mapping, Sequence

from rich.text import Text

from requal_tui import text
from requal_tui.config import ANY, COST_CAP, Edits, Gate, KeyPath
from requal_tui.frozen import Frozen
from requal_tui.gate import DROP, LOOKS, MIX, Criterion, Ruling, Verdict, gravity
from requal_tui.ledger.entries import Entry
from requal_tui.planning.forecast.forecast import RARELY, Forecast, Outlook, in_percent
from requal_tui.planning.limits import Topic, topic_of
from requal_tui.report.document import Line
from requal_tui.report.documents.forecast import cap_sentence, outlook_cells, outlook_detail
from requal_tui.report.wording.record import entry_lines
from requal_tui.report.wording.sentences import ruling_cause, ruling_detail
from requal_tui.stats.arrays import POWER
from requal_tui.typed_numbers import write_number

from ..session import Session
from ..theme import flat
from ..widgets.lists import Cells, Tabulated

LIMIT, IN_USE, CHANCE, VERDICT = "limit", " in use", " chance if equal", "verdict"
_LEFT = LIMIT, CHANCE, VERDICT, "95% CI", "interval", "why"
_SPARE = "floor", "95% CI", "n", "to settle", "why", IN_USE, "interval", "needs", "found"
_WORDS = {Verdict.PASS: "pass", Verdict.FAIL: "broken", Verdict.INCONCLUSIVE: "undecided"}
_FEWEST_SHOWN = 2


class GateRow(Frozen):
    key: object
    name: str
    topic: Topic
    detail: str
    cells: Cells
    criterion: Criterion | None = None
    ease: float = 1
    """A fold shows the outcome of its row with the least."""
    is_minor: bool = False
    """It may wait behind "5 more" where the list is short of room."""
    is_open: bool | None = None
    """None unless the row is a fold."""

    @property
    def title(self) -> Text:
        if self.key is self.topic:
            return flat(f"{'▾' if self.is_open else '▸'} {self.name}", "bold")
        return flat(f"  {self.name}{' ▸' if self.is_open is False else ''}")


def table_of(rows: Sequence[GateRow], width: int) -> Tabulated[GateRow]:
    """Return the table of the rows, fitted to those that are limits or settings."""
    limits = [row for row in rows if LIMIT in row.cells]

    return Tabulated(
        limits,
        lambda row: {"_name": row.title, **row.cells},
        width,
        left=_LEFT,
        spare=_SPARE,
        least=26,
    )


def chance_bar(chance: float, width: int = 10, *, rough: bool = False) -> Text:
    """Return a chance as a coloured bar and a percentage; `rough` adds a tilde."""
    style = "good" if chance >= POWER else "open"
    if chance < RARELY:
        style = "bad"
    filled, share = round(chance * width), in_percent(min(chance, 0.999))
    if rough and share[0].isdigit():
        share = f"~{share}"
    empty = "─" * (width - filled), "faint"
    return Text.assemble(("━" * filled, style), empty, (share.rjust(5), style))


def _limit(shown: str, changed: Edits | None, *keys: object) -> Text:
    """Return a limit, with a star if it is among an amendment's `changed` keys.

    `changed` is None where nothing can be edited.
    """
    if changed and changed.keys() & keys:
        return flat(f"{shown} *", "open")
    return flat(shown.ljust(8), "" if changed is None else "accent")  # with room to type in


def forecast_row(session: Session, row: Outlook, changed: Edits | None) -> GateRow:
    """Return a limit's row before a verdict. `changed` is as for `_limit`."""
    criterion = row.criterion
    _, n, own, floor, passes, needed = Line([*outlook_cells(row).values()]).full_cells
    chance = flat(passes.text, "muted")
    if not criterion.alarm_only and (row.n or not criterion.is_test):
        chance = chance_bar(row.chance, rough=row.rough)
    needs = flat(f" {needed.text} items" if needed.text and row.needed else needed.text, "muted")
    cells: Cells = {
        LIMIT: _limit(criterion.bound, changed, criterion.keys, criterion.default_keys),
        "n": flat(n.text, "muted"),
        IN_USE: own.text.replace(" per 1,000", "/1k") if criterion.is_test else n.text,
        "95% CI": flat(own.aside, "muted"),
        "floor": flat(floor.text, "muted"),
        CHANCE: Text(" ") + chance,
        "needs": flat(" better model", "bad") if row.demands_better else needs,
    }
    return GateRow(
        criterion.name,
        criterion.label,
        topic_of(criterion, session.baseline),
        f"This limit alone: “{criterion}”. {outlook_detail(row)}",
        cells,
        criterion,
        row.chance if row.must_pass else 1,
        criterion.default_keys is not None,
    )


def verdict_row(session: Session, ruling: Ruling) -> GateRow:
    """Return a limit's row once it is judged."""
    criterion, estimate = ruling.criterion, ruling.evidence.estimate
    value, interval = criterion.found_parts(estimate) if estimate else ("", "")
    if estimate and criterion.kind is DROP and round(estimate.value, 3):
        # Beside "drop ≤ 2 pt", a bare negative number would seem to be within the limit.
        value = f"{'fell' if estimate.value < 0 else 'rose'} {text.points(abs(estimate.value))}"
    word, why = _WORDS[ruling.verdict], ruling_cause(ruling, session.result)
    if ruling.waived:
        word, why = ("signed", why) if ruling.accepted else ("watched", "")
    more = ruling.settling and ruling.settling.more
    cells: Cells = {
        LIMIT: criterion.bound,
        "n": flat("" if criterion.is_built_in else f"{ruling.evidence.n:,}", "muted"),
        "found": value,
        "interval": flat(interval, "muted"),
        VERDICT: flat(
            f"{ruling.verdict.sign} {word}", "muted" if ruling.waived else ruling.verdict
        ),
        "why": flat(why, "muted"),
        "to settle": flat(f"+{more:,}" if more else "", "muted"),
    }
    return GateRow(
        criterion.name,
        criterion.label,
        topic_of(criterion, session.baseline),
        ruling_detail(ruling) + (f" {text.capital(why)}." if ruling.accepted else ""),
        cells,
        criterion,
        gravity(ruling) / 4,
        criterion.default_keys is not None and not ruling.bars_pass,
    )


def setting_rows(
    session: Session, gate: Gate, found: Forecast | None, changed: Edits | None
) -> Iterator[GateRow]:
    """Yield the rows of the looks, the mix and the cost cap, where they apply."""

    def row(keys: KeyPath, name: str, shown: str, detail: str) -> GateRow:
        limit = _limit(text.one_line(shown, 8), changed, keys)
        return GateRow(keys, name, Topic.ADVANCED, detail, {LIMIT: limit})

    looks = f"How often one candidate may be judged, or {ANY}. More looks take more evidence."
    yield row(LOOKS, "looks", str(gate.looks), looks)
    if session.settings.mixes:
        mix = gate.mix or "none"
        yield row(MIX, "mix", mix, f"The total is weighted to this mix: {mix}.")
    capped = found and cap_sentence(found)
    if capped or gate.cost_cap:
        cap = write_number(gate.cost_cap) if gate.cost_cap else "default"
        yield row(COST_CAP, "cost cap", cap, capped or "The most that one request can cost.")


def ledger_row(entry: Entry) -> GateRow:
    """Return an entry of the ledger as a row with no cells."""
    detail = "; ".join(map(str.strip, entry_lines(entry)))
    signer = f"{entry.signer}: " if entry.signer else ""
    return GateRow(entry.digest, f"{entry.when}  {signer}{entry.summary}", Topic.LEDGER, detail, {})


def folded(
    rows: Sequence[GateRow], opened: Mapping[object, bool], room: int, chosen: object
) -> Iterator[GateRow]:
    """Yield the rows under their headings. Where room is short, the easiest slices are folded.

    `opened` has the folds that the user has opened or shut.
    """
    most = max(room - sum(not row.is_minor for row in rows), _FEWEST_SHOWN)
    for topic in Topic:
        own = [row for row in rows if row.topic is topic]
        if not own:
            continue
        is_usual = topic is not Topic.ADVANCED
        if topic is Topic.BUILT_IN:
            is_usual = any(row.ease < 1 for row in own)
        if not opened.get(topic, is_usual):
            yield _fold(topic, f"{topic} ({len(own):,})", own)
            continue
        yield GateRow(topic, topic, topic, "Enter folds these.", {}, is_open=True)
        minor = (row for row in own if row.is_minor)
        hidden = sorted(minor, key=lambda row: (row.key != chosen, row.ease))[most:]
        if len(hidden) < 2 or opened.get((topic, "more")):
            yield from own
            continue
        keys = {row.key for row in hidden}
        yield from (row for row in own if row.key not in keys)
        yield _fold((topic, "more"), f"{len(hidden):,} more slices", hidden)


def _fold(key: object, name: str, rows: Sequence[GateRow]) -> GateRow:
    worst = min(rows, key=lambda row: row.ease)
    outcomes = () if worst.topic is Topic.ADVANCED else (CHANCE, VERDICT)
    cells = {title: cell for title, cell in worst.cells.items() if title in outcomes}
    detail = f"Enter shows {text.listed([row.name for row in rows], 8)}."
    if cells and rows[1:]:
        detail += " This line has the weakest."
    return GateRow(key, name, worst.topic, detail, cells, is_open=False)
