"""What a draw from the logs came to."""

from pathlib import Path

from requal_tui import text
from requal_tui.planning.sampling.sampler import Sample
from requal_tui.report.document import Document, paragraphs
from requal_tui.report.tables import table_of


def sample_document(drawn: Sample, output: Path, mix: Path) -> Document:
    traffic = drawn.traffic
    table = table_of(
        {
            "slice": s.name,
            "requests": s.requests,
            "share": text.percent(s.requests / traffic.requests),
            "drawn": s.drawn,
            "": f"{s.wanted - s.drawn:,} short" if s.drawn < s.wanted else "",
        }
        for s in drawn.strata
    )
    window = f" of {traffic.window}" if traffic.window else ""
    title = (
        f"Drew {text.counted(drawn.items, 'item')} from "
        f"{text.counted(traffic.requests, 'request')}{window}, with seed {drawn.seed}."
    )
    causes = {
        "outside the window": traffic.outside,
        "with no timestamp": traffic.undated,
        "already in the set": drawn.excluded,
    }
    left_out = text.listed([f"{count:,} {cause}" for cause, count in causes.items() if count])
    wrote = f"Wrote {output}, and the traffic's mix and window in {mix}."
    said = paragraphs(left_out and f"Left out: {left_out}.", wrote)
    return Document(title, None, [*table, *said], [])
