"""What a draw from the logs came to, for the terminal and as JSON."""

from collections.abc import Iterator
from dataclasses import asdict

from requal_tui import text
from requal_tui.planning.sampling.sampler import Sample
from requal_tui.report.as_json import Json
from requal_tui.report.render.terminal import Page, table_lines
from requal_tui.report.tables import Column, Line, Table, number


def sample_lines(drawn: Sample, page: Page) -> Iterator[str]:
    traffic = drawn.traffic
    columns = [Column("slice"), number("requests"), number("share"), number("drawn"), Column("")]
    lines = [
        Line(
            [
                s.name,
                f"{s.requests:,}",
                text.percent(s.requests / traffic.requests),
                f"{s.drawn:,}",
                f"{s.wanted - s.drawn:,} short" if s.drawn < s.wanted else "",
            ]
        )
        for s in drawn.strata
    ]
    yield from table_lines(Table(columns, lines), page)
    yield ""
    window = f" of {traffic.window}" if traffic.window else ""
    yield (
        f"Drew {text.counted(drawn.items, 'item')} from "
        f"{text.counted(traffic.requests, 'request')}{window}, with seed {drawn.seed}."
    )
    causes = {
        "outside the window": traffic.outside,
        "with no timestamp": traffic.undated,
        "already in the set": drawn.excluded,
    }
    if left_out := [f"{count:,} {cause}" for cause, count in causes.items() if count]:
        yield f"Left out: {text.listed(left_out)}."


def sample_json(drawn: Sample) -> Json:
    traffic = drawn.traffic
    return {
        "seed": drawn.seed,
        "items": drawn.items,
        "rows": len(drawn.rows),
        "requests": traffic.requests,
        "window": traffic.window,
        "outside_window": traffic.outside,
        "undated": traffic.undated,
        "excluded": drawn.excluded,
        "slices": [asdict(stratum) for stratum in drawn.strata],
    }
