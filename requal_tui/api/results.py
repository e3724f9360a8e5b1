"""What the API returns, and the reports that `-o` asks for.

The formats other than a terminal's are imported only when they are asked for.
"""

import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from requal_tui import result as engine
from requal_tui import text
from requal_tui.candidates import lineup as lineups
from requal_tui.config import Paths, Settings, locations
from requal_tui.files import write_text
from requal_tui.frozen import replace
from requal_tui.gate import Verdict
from requal_tui.report.document import Document
from requal_tui.report.documents.printed import printed
from requal_tui.report.outline import SWITCH, WHY, outline
from requal_tui.report.render.terminal import Terminal, for_terminal
from requal_tui.report.wording import sentences
from requal_tui.requirements import Requirement
from requal_tui.runs import guard_runs

Json = dict[str, Any]
Outcome = engine.Result | lineups.Lineup
_ESTIMATES = {"incumbent": "rate", "candidate": "rate", "delta": "value"}
COLUMNS = {
    **dict.fromkeys(("axis", "slice", "requirement"), pl.String),
    "n": pl.Int64,
    **{name + end: pl.Float64 for name in _ESTIMATES for end in ("", "_low", "_high")},
    **dict.fromkeys(("both", "regressed", "fixed", "neither"), pl.Int64),
    **dict.fromkeys(("mcnemar_p", "adjusted_p", "floor"), pl.Float64),
    **dict.fromkeys(("finding", "verdict"), pl.String),
    "rules_out": pl.Float64,
}


class _Printable:
    """What a command prints in the format that it is asked for."""

    verdict: Verdict | None
    """Equal to "pass", "fail" or "inconclusive"; None where nothing was judged."""

    def _json(self) -> Json:
        raise NotImplementedError

    def _document(self, *, full: bool) -> Document | None:
        raise NotImplementedError

    def to_dict(self) -> Json:
        """Return what the command prints with `--format json`."""
        return dict(json.loads(self._for_stdout("json")))

    def _for_stdout(self, output_format: str, *, full: bool = False) -> str:
        """Return it at the width of standard output, and in colour if that takes any."""
        if output_format == "json":
            from requal_tui.report.json import dumps

            return dumps(self._json())
        document = self._document(full=full or output_format == "markdown")
        if document and output_format == "markdown":
            from requal_tui.report.render.markdown import as_markdown

            return as_markdown(document)
        return for_terminal(document, Terminal.of_stdout()) if document else str(self)


class _Judged(_Printable):
    def __init__(self, found: Outcome) -> None:
        self._result, self.verdict = found, found.verdict

    def _json(self) -> Json:
        from requal_tui.report.json.result import lineup_json, result_json

        found = self._result
        return result_json(found) if isinstance(found, engine.Result) else lineup_json(found)

    def _document(self, *, full: bool) -> Document:
        return printed(self._result, full=full)

    def to_text(self, *, full: bool = False) -> str:
        """Return what the command prints; `full` is its `--full`."""
        return for_terminal(self._document(full=full), Terminal())

    def __str__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        from requal_tui.report.render.html import for_a_notebook

        # The candidates' plot would need its styles.
        return for_a_notebook(self._document(full=isinstance(self, Result)))


class Result(_Judged):
    """A comparison and, with a gate, its verdict. Printing it gives the command's table."""

    _result: engine.Result

    def to_polars(self) -> pl.DataFrame:
        """Return a row for each slice and requirement. Scores are fractions."""
        from requal_tui.report.json import plain
        from requal_tui.report.json.result import rows_json

        rows = self._result.comparison.rows
        records = plain(rows_json(self._result, rows))
        for row, flat in zip(rows, records, strict=True):
            ruling = self._result.ruling_on_row(row)
            flat.update(flat["pairs"] or {}, verdict=ruling and ruling.verdict)
            flat.update(axis=row.slice.axis or None, slice=row.slice.key)
            for name, key in _ESTIMATES.items():
                estimate = flat[name] or {}
                flat[name] = estimate.get(key)
                flat |= {f"{name}_{end}": estimate.get(end) for end in ("low", "high")}
        return pl.DataFrame(records, schema=COLUMNS)

    def assert_passes(self) -> None:
        """Raise an AssertionError that says why, unless the verdict is a pass."""
        __tracebackhide__ = True  # pytest then points at the caller's line
        if self.verdict is None:
            raise AssertionError("no gate was judged, so nothing can pass; pass gate= or fail_on=")
        if self.verdict is not Verdict.PASS:
            against = self._result.barring
            lines = [f"  {r.verdict.upper()} {sentences.ruling_sentence(r)}" for r in against]
            raise AssertionError(f"{self!r}\n{_inert(lines)}")

    def __repr__(self) -> str:
        found = outline(self._result)
        why = found.answers.get(WHY, [])[:1]
        return _inert([f"{found.verdict_line} · {found.title}", found.headline, *why])


class Lineup(_Judged):
    """Several candidates against one incumbent. Its `verdict` is the best of theirs."""

    def __init__(self, lineup: lineups.Lineup) -> None:
        super().__init__(lineup)
        self.candidates = {each.name: Result(each.result) for each in lineup.candidates}
        self.contenders = lineup.contenders
        """The names of those not shown worse than the best. That is no pass."""
        self.recommended = lineup.recommended.name if lineup.recommended else None

    def to_polars(self) -> pl.DataFrame:
        """Return every candidate's rows, with its `name` first."""
        return pl.concat(
            result.to_polars().select(pl.lit(name).alias("name"), pl.all())
            for name, result in self.candidates.items()
        )

    def assert_passes(self) -> None:
        """Raise an AssertionError that says why, unless some candidate passes."""
        __tracebackhide__ = True
        if self.verdict is not Verdict.PASS:
            raise AssertionError(f"no candidate has passed a gate\n{self}")

    def __repr__(self) -> str:
        found = outline(self._result)
        return _inert([found.verdict_line, *found.answers[SWITCH]])


class Receipt(_Printable):
    """What any other command reports, as `lines` of text and as JSON.

    `result` is the study's result as it now stands, if the command judged one. `verdict` is that
    result's, or the one on live logs or on several candidates.
    """

    def __init__(
        self,
        facts: Json | Callable[[], Json],
        said: Iterable[str] | Document,
        result: engine.Result | None = None,
        *,
        verdict: Verdict | None = None,
    ) -> None:
        self._facts, self._shown = facts, None
        if isinstance(said, Document):
            self._shown, said = said, for_terminal(said, Terminal()).split("\n")
        self.lines = tuple(said)
        self.result = result and Result(result)
        self.verdict = result.verdict if result and not verdict else verdict

    def _json(self) -> Json:
        return self._facts() if callable(self._facts) else self._facts

    def _document(self, *, full: bool) -> Document | None:
        return self._shown

    def __repr__(self) -> str:
        return text.inert("\n".join(self.lines))


def _inert(lines: Iterable[str]) -> str:
    return "\n".join(map(text.one_line, lines))


def report_paths(output: Paths) -> list[Path]:
    """Return the reports' paths. Raise BadInputError for a name of no known format.

    Call it before a look is spent.
    """
    paths = [*map(Path, locations("output", output))]
    for path in paths:
        renderer_for(path)
    return paths


def renderer_for(path: Path) -> Callable[[Any], str]:
    """Return what writes the format that the name ends in, or raise BadInputError."""
    from requal_tui.report.documents import migration

    return migration.renderer_for(path)


def guard_inputs(
    paths: Sequence[Path],
    settings: Settings,
    declared: Sequence[Requirement],
    others: Sequence[Path],
) -> None:
    """Raise BadInputError for a report that would replace a run, a requirement or `others`."""
    read = [settings.requirements.path, *others]
    read += [file for each in declared for file in each.files]
    for path in paths:
        guard_runs(path, settings.runs.values(), read, folder=settings.folder)


def write_reports(found: object, paths: Iterable[Path]) -> None:
    """Write a result, a lineup or a rollout to each file, in the format that its name ends in."""
    for path in paths:
        write_text(path, renderer_for(path)(found) + "\n")


def reported(found: Outcome, paths: Sequence[Path], *, quote: bool) -> Result | Lineup:
    """Write each report, and return the outcome, which quotes users' text if `quote` is set."""
    if quote:
        results = [found] if isinstance(found, engine.Result) else found.results
        found = lineups.outcome_of([replace(result, quotes=True) for result in results])
    write_reports(found, paths)
    return Result(found) if isinstance(found, engine.Result) else Lineup(found)
