"""What a draw from the logs came to, for the terminal."""

from collections.abc import Iterator

from requal_tui import text
from requal_tui.planning.sampling.sampler import Sample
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
