"""What a failed output looks like, for failures that come with no reason of their own."""

import polars as pl

from requal_tui.behaviour.traits import BY_NAME, FENCE
from requal_tui.requirements.failures.signatures import mask_numbers, opening_words

NO_SIGN = "no visible cause"
_SHORT = 24
_SENTENCE = r"^(?:\p{Lu}[\p{Ll}'’]*[,!:.]?|[#*]+ ?\p{L}+\S*) +[\p{L}\p{N}]"


def failure(
    reason: pl.Expr | str,
    public: str,
    signature: pl.Expr | None = None,
    span: tuple[pl.Expr, pl.Expr] | None = None,
) -> pl.Expr:
    """A struct of the columns that `requirements.explain` gives."""
    start, end = span or (pl.lit(None), pl.lit(None))
    return pl.struct(
        reason=pl.lit(reason) if isinstance(reason, str) else reason,
        signature=pl.lit(public) if signature is None else signature,
        public_signature=pl.lit(public),
        start=start.cast(pl.Int64),
        end=end.cast(pl.Int64),
    )


def gist(reason: pl.Expr) -> pl.Expr:
    """A grader's first sentence, without the quotations and numbers that differ by item.

    >>> pl.select(gist(pl.lit("Expected 'Oslo' in line 3. It says Bergen."))).item()
    'Expected … in line #'
    """
    unquoted = reason.str.head(400).str.replace_all(r"""\B("[^"]*"|'[^']*'|`[^`]*`|“[^”]*”)""", "…")
    return mask_numbers(unquoted).str.replace(r"[.!?](\s.*)?$", "")


def _has(trait: str) -> pl.Expr:
    return BY_NAME[trait].has


def looks() -> pl.Expr:
    """The most telling trait of each `output`, beside its `input` and `expected`. It is a
    description, and may not be the cause."""
    output, expected = pl.col("output"), pl.col("expected")
    body = output.str.strip_chars()
    end = output.str.strip_chars_end().str.len_chars().cast(pl.Int64)
    start = end - body.str.len_chars()
    line = body.str.head(200).str.extract(r"^[^\r\n]*", 0)
    opening, ending = (start, start + line.str.len_chars()), (end - 1, end)
    fences = body.str.count_matches(FENCE, literal=True)
    fence_at = output.str.split_exact(FENCE, 1).struct[0].str.len_chars()
    is_json = body.str.contains(r'^(?:\{|\[\s*[{"])')
    wanted = expected.str.strip_chars()
    is_short = body.str.len_chars().is_between(1, _SHORT) & (line == body)
    has_label = wanted.str.len_chars().is_between(1, _SHORT).fill_null(False)
    mismatch = pl.format("expected {}, got {}", wanted, body)
    whole = start, end
    return (
        pl.when(body.str.starts_with(FENCE))
        .then(failure("it opens with a code fence", "code fence", span=opening))
        .when(_has("cut_off"))
        .then(failure("it seems to break off", "truncated", span=ending))
        .when(_has("decline"))
        .then(failure("it declines to answer", "decline", span=opening))
        .when(is_short & has_label & (body != wanted))
        .then(failure(mismatch, "wrong short answer", mask_numbers(mismatch), whole))
        .when(is_short & ~is_json)
        .then(
            failure(
                pl.format('it is only "{}"', body),
                "short answer",
                pl.format('answers "{}"', mask_numbers(body)),
                whole,
            )
        )
        .when(fences > 0)
        .then(
            failure(
                "it has text, then a code fence",
                "text, then a code fence",
                span=(fence_at, fence_at + len(FENCE)),
            )
        )
        .when(_has("repetition"))
        .then(failure("it repeats itself", "repetition"))
        .when(_has("other_language"))
        .then(failure("it is in another language than the input", "other language"))
        .when(_has("apology"))
        .then(failure("it apologises", "apology", span=opening))
        .when(_has("question_back"))
        .then(failure("it ends with a question", "question back", span=ending))
        .when(line.str.contains(_SENTENCE) | _has("preamble"))
        .then(
            failure(
                pl.format('it opens with "{}"', line.str.head(60)),
                "prose",
                pl.format("opens with {}", opening_words(line)),
            )
        )
        .otherwise(failure("the run gives no reason", NO_SIGN))
    )
