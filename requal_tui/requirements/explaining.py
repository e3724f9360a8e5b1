"""Why outputs failed a requirement: a reason, a signature and a span for each."""

import polars as pl

from requal_tui.requirements.failures.failure import Failure
from requal_tui.requirements.failures.signatures import shape
from requal_tui.requirements.outputs import Outputs
from requal_tui.requirements.requirement import Requirement
from requal_tui.requirements.scoring import collector_paused, prepared
from requal_tui.runs.matching.unicode_form import original_span
from requal_tui.text import one_line

_LONGEST_REASON = 240
_LONGEST_SIGNATURE = 120
_EMPTY = Failure("the output is empty", "empty output")


def explain(requirement: Requirement, outputs: pl.DataFrame) -> pl.DataFrame:
    """Why each of these rows, all of which failed the requirement, did so.

    `reason` is for one output and `signature` groups like failures; `public_signature` quotes no
    input or output. `start` and `end` are the characters of the output at fault, or null.
    """
    ready = prepared([requirement], outputs)
    every = Outputs(ready, [])
    blanks = every.is_silent
    if requirement.sees_calls:
        blanks &= every.column("tool_calls").is_null()
    with requirement.blame(), collector_paused():
        found = iter(requirement.failures(Outputs(ready.filter(~blanks), [])))
        unexplained = Failure(f"does not meet: {requirement.describe()}", "other")
        failures = [_EMPTY if blank else next(found) or unexplained for blank in blanks.to_list()]
        if "output" in outputs:
            written = outputs["output"].cast(pl.String)
            for row in written.ne_missing(ready["output"]).arg_true():
                if span := failures[row].span:
                    failures[row] = failures[row]._replace(span=original_span(written[row], span))
        return _frame(failures)


def _frame(failures: list[Failure]) -> pl.DataFrame:
    def lines(texts: list[str], width: int) -> pl.Series:
        tidy = [t if len(t) <= width and t.isprintable() else one_line(t, width) for t in texts]
        return pl.Series(tidy, dtype=pl.String)

    public = lines([failure.public for failure in failures], _LONGEST_SIGNATURE)
    signature = lines(
        [f.public if f.private is None else f.private for f in failures], _LONGEST_SIGNATURE
    )
    for mask in {failure.mask for failure in failures if failure.mask}:
        samples = pl.Series(
            [f.sample if f.mask is mask else None for f in failures], dtype=pl.String
        )
        distinct = samples.drop_nulls().unique()
        masked = distinct.to_frame("sample").select(mask(pl.col("sample"))).to_series()
        masked = lines(masked.to_list(), _LONGEST_SIGNATURE)
        ending = samples.replace_strict(distinct, masked, default="")
        signature += ending
        if mask is shape:  # the only mask that leaves none of the text
            public += ending
    return pl.DataFrame(
        {
            "reason": lines([failure.reason for failure in failures], _LONGEST_REASON),
            "signature": signature,
            "public_signature": public,
            "start": pl.Series([f.span and f.span[0] for f in failures], dtype=pl.Int64),
            "end": pl.Series([f.span and f.span[1] for f in failures], dtype=pl.Int64),
        }
    )
