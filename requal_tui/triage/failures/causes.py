"""Why one thing got worse, in a sentence drawn from its own items."""

from collections.abc import Iterable

from requal_tui import text
from requal_tui.behaviour.privacy import FEWEST_SHARING, may_name, may_name_labels
from requal_tui.comparison import OVERALL, RESULT, WHOLE, Comparison, Slice
from requal_tui.frozen import Frozen, replace
from requal_tui.triage.failures.drops import LEAST_SHARE, Drop, SignTally
from requal_tui.triage.failures.signs import FEWEST_ALIKE, LOOK, PLAIN, VAGUE, Sign, mentions
from requal_tui.triage.requests import Where, listable, remember

NO_ONE_KIND = "no one kind"
_LINE = 80
_MOSTLY = 0.75
_NOTHING_SHOWS = {
    "item": "; the runs hold no outputs to show why",
    "answer": ", with no shared wording, format or length to set them apart",
    "task": ", with no shared tool, argument or error to set them apart",
}


class MainCause(Frozen):
    requirement: str
    kind: str
    """It quotes no input or output, and names only what many items share."""
    old: int
    new: int
    """The items that each run fails in this way, among those that were read."""
    sample: int | None
    """How many of the failing items were read, if not all."""


class Cause(Frozen, eq=False):
    sentence: str
    """One plain sentence with its counts, which does not repeat the name of what got worse."""
    to_read: tuple[str, ...] = ()
    """Where the failures have no pattern: the ids of three that differ. None is held out."""
    found: MainCause | None = None
    """What the sentence of a drop says."""
    is_clear: bool = True
    """It grew by more than chance would give among so many signs."""
    short: str = ""
    """The same in a few words, where the sentence has more. It quotes no row."""
    items: tuple[int, ...] = ()
    """The positions of the items that the candidate fails in this way, among those read."""
    read: tuple[int, ...] = ()
    quote: str = ""
    """The rows' own text that `short` speaks of. It is for the screen, and for no report."""

    @property
    def _identity(self) -> object:
        """What makes two causes one: each requirement that a fault breaks words it differently."""
        return (self.found.kind, self.found.old, self.items) if self.found else self.sentence

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Cause) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)


def main_cause(comparison: Comparison) -> MainCause | None:
    """Return the whole set's cause if that is clear, or else that of the worst regression.

    None where it has neither a requirement nor a kind to its name.
    """
    may_be_clear = remember(comparison, Drop, WHOLE, OVERALL).clear
    cause = cause_of_drop(comparison, WHOLE, OVERALL) if may_be_clear else None
    if not (cause and cause.is_clear):
        fell = (row for row in comparison.rows if row.fell)
        worst = min(fell, key=lambda row: row.change * row.n, default=None)
        cause = cause_of_drop(comparison, worst.slice, worst.requirement) if worst else None
    found = cause.found if cause else None
    return None if found and (found.requirement, found.kind) == (OVERALL, NO_ONE_KIND) else found


def cause_of_drop(
    comparison: Comparison, where: Where, requirement: str, *, quote: bool = False
) -> Cause | None:
    """Return the cause in a slice, or in some items (positions); None if no listed one got worse.

    Only with `quote` may its sentence hold a row's text.
    """
    if not isinstance(where, Slice):
        drop = Drop(comparison, where, requirement)
        return _worded(drop, quote) if drop else None
    drop = remember(comparison, Drop, where, requirement)
    return _placed(comparison, where, _worded(drop, quote)) if drop else None


def _placed(comparison: Comparison, piece: Slice, cause: Cause) -> Cause:
    """Return the cause, naming the worst slice of another axis if most of its items lie there.

    One slice that collapses drags down all that cross it.
    """
    fell = (row for row in comparison.rows if row.fell and row.slice.parts)
    worst = min(fell, key=lambda row: row.change, default=None)
    if not (worst and piece.parts and cause.items) or worst.slice.axis == piece.axis:
        return cause
    inside = comparison.baseline.slicing.items_in(worst.slice).is_in(cause.items).sum()
    if inside < _MOSTLY * len(cause.items):
        return cause
    place = f", {'all' if inside == len(cause.items) else 'mostly'} in {worst.slice.name}"
    return replace(cause, sentence=cause.sentence + place, short=cause.short + place)


def is_known(comparison: Comparison, piece: Slice, requirement: str) -> bool:
    """Whether the slice's failures have been read, so that `cause_of_drop` will be quick."""
    return (Drop, piece, requirement) in comparison.remembered


def cause_of_rise(
    comparison: Comparison, piece: Slice, metric: str, *, quote: bool = False
) -> Cause | None:
    """Return the cause of a higher cost, latency or rate, by the `metric` of its row.

    None where it did not rise on the items that may be read.
    """
    from requal_tui.triage.failures.rises import why_it_rose

    why = why_it_rose(comparison, listable(comparison, piece), metric)
    return why and Cause(why[0], short=why[1])


def _worded(drop: Drop, quote: bool) -> Cause:
    best, whole = drop.best, drop.whole
    tally = drop.tallies[best] if best else whole
    kind = (best.kind or str(_public(drop, best))) if best else NO_ONE_KIND
    is_vague = best is None or (best.weight <= VAGUE and not best.quote)
    sentence, counted, deed = _sentence(drop, tally, None if is_vague else kind, quote)
    sample = len(drop.weights) if drop.is_sampled else None
    found = MainCause(drop.requirement, kind, len(tally.old), len(tally.new), sample)
    short = f"{'~' if sample else ''}{drop.estimate(counted):,} {deed}"
    # Of the items that lost most, one each from the start, the middle and the end of the file.
    losses = whole.losses
    by_loss = sorted(whole.worse, key=lambda item: (-round(losses[item], 12), item))
    most = by_loss[: max(len(by_loss) // 2, 3)]
    picked = dict.fromkeys((most[0], most[(len(most) - 1) // 2], most[-1]) if is_vague else ())
    to_read = tuple(drop.comparison.baseline.ids[[*picked]])
    items, read = tuple(sorted(tally.new)), tuple(drop.weights)
    own = best.quote if best else ""
    return Cause(sentence, to_read, found, tally in drop.clear, short, items, read, own)


def _sentence(
    drop: Drop, tally: SignTally, kind: str | None, quote: bool
) -> tuple[str, Iterable[int], str]:
    """Return the sentence, and the items and the deed of its short form.

    `tally` is the best sign's, and `kind` its name unless it is vague.
    """
    comparison, name, best = drop.comparison, drop.requirement, drop.best
    noun = "answer" if "output" in comparison.new.run.frame else "item"
    if comparison.of_agents:
        noun = "task"

    def words(sign: Sign) -> str:
        return str(sign if quote else _public(drop, sign))

    def count(items: Iterable[int]) -> str:
        counted = text.counted(drop.estimate(items), noun)
        return f"About {counted}" if drop.is_sampled else counted

    def grew(deed: str, ending: str = "") -> str:
        """Return the deed with both runs' counts.

        The incumbent's is left out where it is no lower, or is 0 and does not fit on the line.
        """
        start, before = f"{count(tally.new)} {deed}", drop.estimate(tally.old)
        about = "about " if drop.is_sampled and before else ""
        full = f"{start}, up from {about}{before:,}{ending}"
        is_needless = before >= drop.estimate(tally.new) or (len(full) > _LINE and not before)
        return start + ending if is_needless else full

    has_variety = not kind and drop.has_outputs and len(tally.new) >= FEWEST_ALIKE
    remark = ", in no one way" if has_variety else ""
    worse = drop.fallen
    if best and best.words:
        # Looks that always come together cannot be told apart, so each is named.
        alike = [
            s for s in drop.explained if s.weight == LOOK and drop.tallies[s].worse == tally.worse
        ]
        named = text.listed([*map(words, alike[:2] if best.weight == LOOK else [best])])
        brief = _public(drop, best)
        if brief.brief:
            brief = replace(brief, words=brief.brief, place=brief.place[-1:])
        if name != drop.asked:
            remark += f" (fails {name})"
        return grew(named, remark), tally.new, str(brief)
    is_graded = (comparison.new.values(RESULT + name) % 1 > 0).any() and not comparison.new.repeated
    if name != OVERALL and is_graded and comparison.paired:
        return f"{count(worse)} scored lower on {name}", worse, "got worse"
    if name != OVERALL:
        deed = f"× {kind}" if kind and name == drop.asked else f"failed {name}"
        return grew(f"failed {name}", f": {kind}" if kind else remark), tally.new, deed
    deed = "got worse"
    start = f"{count(worse)} {deed}"
    if not comparison.paired:  # so no item is known to have changed
        deed = "scored low" if is_graded else "failed"
        start = grew(deed)
    minor = next(iter(drop.explained), None)
    if minor and 2 * len(having := drop.tallies[minor].worse & worse) >= LEAST_SHARE * len(worse):
        some = drop.estimate(having)
        return f"{start} in different ways; {some:,} {words(minor)}", worse, deed
    return start + _NOTHING_SHOWS[noun], worse, deed


def _public(drop: Drop, sign: Sign) -> Sign:
    """Return the sign without any name that looks private, or that few items share."""

    def is_shared(name: str) -> bool:
        if len(drop.tallies[sign].new) >= FEWEST_SHARING:
            return True
        rows = drop.answers["item", "output"].rows()
        return len({item for item, said in rows if mentions(said, name)}) >= FEWEST_SHARING

    place, names = (
        tuple(name if not name or (may_name(name) and is_shared(name)) else "…" for name in each)
        for each in (sign.place, sign.names)
    )
    key = "".join(sign.place[-1:])
    expected = drop.comparison.baseline.items.get_column("expected", default=())
    if all(
        is_shared(label) and may_name_labels([label], drop.answers, key, expected)
        for label in sign.labels
    ):
        return replace(sign, place=place, names=names, quote="")
    words = "set {it} to one and the same value" if place else "made one and the same mistake"
    return Sign(words, PLAIN, place)
