"""What a failed output looks like, for failures that come with no reason of their own."""

import polars as pl

from requal_tui.requirements.failures.signatures import mask_numbers, opening_words

FENCE = "```"
NO_SIGN = "no visible cause"
_SHORT = 24
_SENTENCE = r"^(?:\p{Lu}[\p{Ll}'’]*[,!:.]?|[#*]+ ?\p{L}+\S*) +[\p{L}\p{N}]"
_BREAKS_OFF = r"(?:\p{Ll}{2} \p{Ll}+|\p{L},)\z"
_PROSE = r"\p{Ll}[.!?]\s+\p{Lu}"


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


def looks(output: pl.Expr, expected: pl.Expr) -> pl.Expr:
    """The most telling trait of each output. It is a description, and may not be the cause."""
    body = output.str.strip_chars()
    end = output.str.strip_chars_end().str.len_chars().cast(pl.Int64)
    start = end - body.str.len_chars()
    line = body.str.head(200).str.extract(r"^[^\r\n]*", 0)
    opening, ending = (start, start + line.str.len_chars()), (end - 1, end)
    fences = body.str.count_matches(FENCE, literal=True)
    fence_at = output.str.split_exact(FENCE, 1).struct[0].str.len_chars()
    is_json = body.str.contains(r'^(?:\{|\[\s*[{"])')
    unclosed = is_json & (body.str.count_matches(r"[\[{]") > body.str.count_matches(r"[\]}]"))
    mid_sentence = body.str.contains(_BREAKS_OFF) & body.str.contains(_PROSE) & (fences == 0)
    wanted = expected.str.strip_chars()
    is_short = body.str.len_chars().is_between(1, _SHORT) & (line == body)
    has_label = wanted.str.len_chars().is_between(1, _SHORT).fill_null(False)
    mismatch = pl.format("expected {}, got {}", wanted, body)
    whole = start, end
    return (
        pl.when(body.str.starts_with(FENCE))
        .then(failure("it opens with a code fence", "code fence", span=opening))
        .when(unclosed | (fences % 2 == 1) | mid_sentence)
        .then(failure("it seems to break off", "truncated", span=ending))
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
        .when(line.str.contains(_SENTENCE))
        .then(
            failure(
                pl.format('it opens with "{}"', line.str.head(60)),
                "prose",
                pl.format("opens with {}", opening_words(line)),
            )
        )
        .otherwise(failure("the run gives no reason", NO_SIGN))
    )
