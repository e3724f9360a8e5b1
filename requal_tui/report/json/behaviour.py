"""Behaviour as JSON."""

from dataclasses import asdict
from typing import Any

from requal_tui.behaviour.results import Change
from requal_tui.comparison.results import Estimate, Rate
from requal_tui.result import Result


def behaviour_json(result: Result) -> dict[str, Any]:
    behaviour = result.behaviour
    outputs, labels = behaviour and behaviour.outputs, behaviour and behaviour.labels
    return {
        "behaviour": [_row(row, result.quotes) for row in (behaviour.rows if behaviour else ())],
        "identical": outputs.identical if outputs else None,
        "behaviour_sample": {"read": outputs.new.height, "of": outputs.total}
        if outputs and outputs.sampled
        else None,
        "label_shift": {"labels": labels.labels if result.quotes else None, "counts": labels.counts}
        if labels
        else None,
    }


def _row(row: Change, quote: bool) -> dict[str, Any]:
    def side(value: Rate | Estimate) -> dict[str, Any]:
        return {key: number for key, number in asdict(value).items() if key != "alpha"}

    return {
        "name": row.trait.name,
        "description": row.trait.label(quote=quote),
        "slice": dict(row.slice.parts),
        "unit": "rate" if isinstance(row.incumbent, Rate) else "characters",
        "n": row.n,
        "incumbent": side(row.incumbent),
        "candidate": side(row.candidate),
        "delta": side(row.delta),
        "adjusted_p": row.adjusted_p,
        "finding": "changed" if row.changed else "inconclusive",
        "same_as": row.same_as and row.same_as.name,
    }
