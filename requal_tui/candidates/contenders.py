"""Which candidates the items show to be worse than another.

References: Gupta (1965), Technometrics 7(2); Hsu (1984), Annals of Statistics 12(3).
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations

from requal_tui.comparison.comparison import Comparison
from requal_tui.comparison.results import OVERALL
from requal_tui.comparison.rows.tally import Tally, tally
from requal_tui.comparison.scores.scoring import RESULT
from requal_tui.comparison.slices.weights import Weights

LEVEL = 0.025
"""The chance of leaving out the truly best candidate."""

Trailing = Mapping[tuple[str, str], float]
"""For a candidate and a rival that scored higher, the one-sided p-value of that lead."""


def trailing(comparisons: Sequence[Comparison], mix: str | None = None) -> Trailing:
    """Test every two candidates on the items that both were scored on, weighted by `mix`."""
    found = {}
    for first, second in combinations(comparisons, 2):
        between = _between(first, second, mix)
        lead, p = float(between.delta[0]), float(between.p_values()[0]) / 2
        if lead > 0:
            found[first.name, second.name] = p
        elif lead < 0:
            found[second.name, first.name] = p
    return found


def unbeaten(names: Sequence[str], behind: Trailing) -> tuple[str, ...]:
    """Those of `names` that are not shown worse than another of them.

    >>> unbeaten(["a", "b", "c"], {("b", "a"): 0.02, ("c", "a"): 0.01})
    ('a', 'b')
    """
    level = LEVEL / max(1, len(names) - 1)
    return tuple(
        name for name in names if not any(behind.get((name, rival), 1) <= level for rival in names)
    )


def _between(first: Comparison, second: Comparison, mix: str | None) -> Tally:
    """The whole set, with the first candidate in the incumbent's place."""

    def weights(comparison: Comparison) -> Weights | None:
        return comparison.mixes[mix] if mix else None

    if not first.paired:
        old, new = (
            each.measured(weights(each), slices=False).scores(OVERALL).new
            for each in (first, second)
        )
        return Tally(old, new, None)
    held_out = first.baseline.on_holdout or second.baseline.on_holdout
    cut = replace(first.baseline, on_holdout=held_out).cut(weights(first), slices=False)
    own, other = (each.new.values(RESULT + OVERALL) for each in (first, second))
    ids, other_ids = first.baseline.items["id"], second.baseline.items["id"]
    if not ids.equals(other_ids):  # each was scored on a list of its own
        other = ids.replace_strict(other_ids, other, default=None)
    return tally(cut, own, other, paired=True)
