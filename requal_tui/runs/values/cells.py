"""Columns of text as results, numbers, labels, times and ids."""

import hashlib

import polars as pl

from requal_tui.errors import option_name, typed
from requal_tui.literals import parsed
from requal_tui.runs.table import encodable, filled, rewritten, spell, strings

PASS_WORDS = ["pass", "passed", "correct"]
FAIL_WORDS = ["fail", "failed", "incorrect", "wrong"]
ERROR_WORDS = ["error", "errored", "timeout", "timed out", "timed_out"]
TRUE_WORDS = [
    *PASS_WORDS,
    *("true", "t", "yes", "y", "ok", "success", "right", "✓", "✔", "✔️", "✅"),
    *("wahr", "vrai", "verdadero", "vero", "waar", "ja", "oui", "sí"),
]
FALSE_WORDS = [
    *FAIL_WORDS,
    *("false", "f", "no", "n", "failure", "✗", "✘", "❌"),
    *("falsch", "faux", "falso", "onwaar", "nein", "non"),
]
TRUTHS = dict.fromkeys(TRUE_WORDS, 1.0) | dict.fromkeys(FALSE_WORDS, 0.0)
MISSING_WORDS = ["nan", "null", "n/a", "#n/a", "na", "<na>"]
BLANK_WORDS = [*MISSING_WORDS, "none", "nil", "-", "–", "—", "skip", "skipped"]
NO_GRADE = [*BLANK_WORDS, "error", "(failed)", "not applicable", "not_applicable"]
"""What a tool's grader leaves when it failed or stood aside."""
NOTHING_WORDS = [*BLANK_WORDS, "false", "falsch", "faux", "no", "0", "0.0", "{}", "[]"]
ALL_WELL = (
    r"^\W*((no|zero|without) (errors?|exceptions?|issues?|problems?|failures?)"
    r"( (found|detected|reported|occurred|raised|encountered))?|no_?errors?|error.free|all good"
    r"|ok(ay)?|200( ok)?|success(ful)?|succeeded|completed?|passed|none|nothing|[nf]|-+)\W*$"
)
"""Further ways to say that there was no error."""

LONGEST_LABEL = 30

FORMULA_ERROR = r"^\s*(#[¡¿]?[\p{Lu}/0]+[!?]|Err:[0-9]{3})\s*$"
"""What a spreadsheet shows for a formula that failed, in any language: #DIV/0!, #WERT!."""

COMMA_GROUPED = r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$"
DOT_GROUPED = r"^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?$"
DECIMAL_COMMA = r"^[-+]?(\d*|[1-9]\d{0,2}(\.\d{3})+),\d+([eE][-+]?\d+)?$"
TAGS = r"""^\[\s*(\]|["'\d-][^\[\]{}]*\])$"""


MOMENT = pl.Datetime("us", "UTC")
DAYS = ("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
CLOCKS = (" %T%.f%#z", " %T%.f", " %R%#z", " %R", " %I:%M:%S %p", " %I:%M %p", "")
SECONDS_PER_DAY, SPREADSHEET_1970 = 86_400, 25_569


class UnreadableError(Exception):
    """The cells that are `faulty` are not what their role needs. The first is in `row`."""

    def __init__(self, faulty: pl.Series, cause: str) -> None:
        super().__init__(cause)
        self.faulty, self.row = faulty, faulty.arg_true()[0]


class ColumnError(UnreadableError):
    """The faulty cells show that the whole column may mean something else."""


class OutOfScaleError(ColumnError):
    """A grade is a number, but not one that its scale has."""


def refuse(faulty: pl.Series, cause: str, kind: type[UnreadableError] = UnreadableError) -> None:
    """Raise `kind` if any cell is faulty."""
    if faulty.any():
        raise kind(faulty, cause)


def words(texts: pl.Series) -> pl.Series:
    """Return the texts stripped and in lower case, with null for the blank."""
    return filled(texts).str.to_lowercase()


def either(condition: pl.Series, chosen: object, otherwise: pl.Series) -> pl.Series:
    """Return `chosen` where the condition is true, and `otherwise` where it is false or null."""
    return pl.select(pl.when(condition).then(pl.lit(chosen)).otherwise(otherwise)).to_series()


def truths(texts: pl.Series) -> pl.Series:
    """Return 1.0 or 0.0 for each word that means yes or no, and null for anything else."""
    return words(texts).replace_strict(TRUTHS, default=None)


def are_verdicts(texts: pl.Series) -> bool:
    """Return whether all are words such as pass and fail, which say themselves what is good."""
    said = words(texts.unique()).drop_nulls()
    return len(said) > 0 and said.is_in(PASS_WORDS + FAIL_WORDS + ERROR_WORDS).all()


def is_binary(results: pl.Series) -> bool:
    """Return whether every result is 0, 1 or null."""
    return results.is_in([0.0, 1.0]).all()


def plain_numbers(texts: pl.Series) -> pl.Series:
    """Return the numbers that are written as a program writes them; null for anything else."""
    return texts.cast(pl.Float64, strict=False)


def numbers(
    texts: pl.Series, comma_is_decimal: bool | None, fault: str = "is not a number"
) -> pl.Series:
    """Return finite numbers, and null for blanks. Raises UnreadableError at any other cell.

    `comma_is_decimal` settles 1,234 where no other value in the column does; None refuses it.
    """
    found = _floats(texts, comma_is_decimal)
    unread = either(found.is_finite(), None, texts)
    if unread.count():
        refuse(~words(unread).is_in(BLANK_WORDS) & found.is_not_nan().fill_null(True), fault)
    return found.fill_nan(None)


def as_numbers(texts: pl.Series) -> pl.Series:
    """Return each cell's number, with 1 for yes and 0 for no; null for anything else."""
    return truths(texts).fill_null(_floats(texts, True).fill_nan(None))


def _floats(texts: pl.Series, comma_is_decimal: bool | None) -> pl.Series:
    """Return the numbers, which may have separators, a currency or a percent sign; else null."""
    plain = plain_numbers(texts)
    if plain.count() == texts.count():
        return plain
    digits = words(texts).str.normalize("NFKC").str.replace_all(r"[\s'’$€£]|usd|eur|%$", "")
    digits = digits.str.replace("−", "-")
    grouped, decimal = map(digits.str.contains, (COMMA_GROUPED, DECIMAL_COMMA))
    if (decimal & ~grouped).any():
        comma_is_decimal = True
    elif (grouped & ~decimal).any() or digits.str.contains(r"\.").any():
        comma_is_decimal = False
    elif comma_is_decimal is None:
        refuse(grouped, "has a comma that may mark decimals or thousands", ColumnError)
    if comma_is_decimal and decimal.any():
        pointed = digits.str.replace_all(r"\.", "").str.replace(",", ".")
        digits = either(decimal | digits.str.contains(DOT_GROUPED), pointed, digits)
    else:
        digits = either(grouped, digits.str.replace_all(",", ""), digits)
    return plain_numbers(either(texts.str.contains(r"[%％]\s*$"), digits + "e-2", digits))


def amounts(texts: pl.Series, unit: str, comma_is_decimal: bool | None) -> pl.Series:
    """Return numbers that may have their `unit` after them. A negative one stands for unknown."""
    if plain_numbers(texts).count() < texts.count():
        texts = filled(texts).str.replace(rf"(\d) ?{unit}$", "${1}")
    is_whole, dotted = unit == "tokens", texts.str.contains(".", literal=True)
    may_be_grouped = (comma_is_decimal or is_whole) and dotted.any()
    if may_be_grouped and texts.filter(dotted).str.contains(DOT_GROUPED).all():
        if not is_whole and not texts.str.contains(",").any():
            refuse(dotted, "has a point that may mark decimals or thousands", ColumnError)
        texts = texts.str.replace_all(r"\.", "")
    found = numbers(texts, not is_whole and comma_is_decimal)
    refuse(found > 2**53, "is too large")
    return either(found < 0, None, found)


def milliseconds(texts: pl.Series) -> pl.Series | None:
    """Return durations that each end in s or ms; None if any does not."""
    texts = filled(texts)
    number = plain_numbers(texts.str.extract(r"^([0-9]{1,9}(?:\.[0-9]+)?) ?m?s$"))
    is_read = 0 < number.count() == texts.count()
    return either(texts.str.ends_with("ms"), number, number * 1000) if is_read else None


def results(
    texts: pl.Series,
    scale: tuple[float, float] | None,
    *,
    always_scale: bool,
    comma_is_decimal: bool | None,
    worst: float = 0.0,
) -> tuple[pl.Series, bool]:
    """Return scores in [0, 1], and whether `scale` was applied. Raises UnreadableError.

    Unless `always_scale`, numbers that are all within [0, 1] are taken as they are. A word
    such as `error` is the `worst` score.
    """
    if texts.is_in(["true", "false"]).all():
        return (texts == "true").cast(pl.Float64), False
    texts = texts.str.replace(r"^\[([^,]+)\]$", "${1}")  # a result for each of one sample
    known = either(words(texts).is_in(ERROR_WORDS), worst, truths(texts))
    fault = f"is not true, false or a number; say what passes with {option_name('--pass-when')}"
    graded = numbers(either(known.is_not_null(), None, texts), comma_is_decimal, fault)
    if worst and graded.count():  # among numbers, a failure is no 0 where that is the best
        known = either(words(texts).is_in(FAIL_WORDS), worst, known)
    outside = ~graded.is_between(-1e-9, 1 + 1e-9)
    # A percentage has its scale with it.
    may_scale = graded.count() and not texts.str.contains("%").any()
    if not (scale and may_scale and (always_scale or outside.any())):
        way = typed("with --score-range LOW,HIGH", "as “score range”")
        refuse(outside, f"is outside 0 to 1; give its scale {way}", OutOfScaleError)
        return known.fill_null(graded).clip(0, 1), False
    low, high = scale
    cause = f"is outside the {option_name('--score-range')}, {low:g} to {high:g}"
    refuse(~graded.is_between(low, high), cause, OutOfScaleError)
    return known.fill_null((graded - low) / (high - low)).clip(0, 1), True


def grades(texts: pl.Series, *, comma_is_decimal: bool = False) -> pl.Series | None:
    """Return a tool's grades on their own scale, with yes as 1. None if any is another label."""
    known = truths(texts)
    absent = words(texts).is_in(NO_GRADE) | formula_errors(texts) | known.is_not_null()
    try:
        return known.fill_null(numbers(either(absent, None, texts), comma_is_decimal))
    except UnreadableError:
        return None


def counters(texts: pl.Series) -> pl.Series:
    """Return whole numbers from 0 up. Raises UnreadableError at any other cell."""
    found = numbers(texts, True)
    refuse(found != found.floor().clip(0, 2**53), "is not a whole number from 0 up")
    return found.cast(pl.Int64)


def errors(texts: pl.Series) -> pl.Series:
    """Return the texts, with null wherever a cell says that there was no error."""
    said = words(texts)
    return either(said.is_in(NOTHING_WORDS) | said.str.contains(ALL_WELL), None, filled(texts))


def formula_errors(texts: pl.Series) -> pl.Series:
    """Return whether each cell shows that its formula failed."""
    return texts.str.contains(FORMULA_ERROR).fill_null(False)


def flags(texts: pl.Series, *, text_is_true: bool) -> pl.Series:
    """Return each refusal flag. Where only the true rows are marked, the others are false.

    With `text_is_true`, a message marks its row. Short words on most rows are labels, which do
    not, and raise UnreadableError.
    """
    said = words(texts)
    known = either(said.is_in(["refused", "refusal"]), 1.0, as_numbers(texts))
    other = known.is_null() & ~said.is_in(BLANK_WORDS)
    labelled = other & (said.str.len_chars() <= LONGEST_LABEL)
    if text_is_true and 2 * labelled.sum() <= len(texts):
        return ((known > 0) | other).fill_null(False)
    cause = f"is not true or false; use {option_name('--refused-when')}"
    refuse(other | ~known.is_in([0.0, 1.0]), cause)
    marked = known == 1
    return marked.fill_null(False) if marked.count() and marked.all() else marked


def identifiers(texts: pl.Series) -> pl.Series:
    """Return ids in one spelling. 7.0 is 7, as when it has been through a data frame; not 007."""
    texts = filled(texts)
    if not texts.str.len_bytes().equals(texts.str.len_chars()):
        texts = texts.str.normalize("NFC")  # macOS writes ü as two characters
    is_plain = not texts.str.contains(".0", literal=True).any()
    return texts if is_plain else texts.str.replace(r"^(-?(?:0|[1-9][0-9]*))\.0+$", "${1}")


def labels(texts: pl.Series, *, comma_is_decimal: bool = False) -> pl.Series:
    """Return the texts with numbers and booleans spelled one way, whichever program wrote them."""
    texts = filled(texts)
    if comma_is_decimal and texts.str.contains(r"^-?\d+(,\d+)?$").all():
        texts = texts.str.replace(",", ".")
    if not texts.str.contains(r"^(?:[TF]|-?[0-9]+[.eE])").any():
        return texts
    unusual = r"^(True|TRUE|False|FALSE|-?[0-9](\.[0-9]+)?[eE][-+][0-9]{1,2})$"
    return identifiers(rewritten(texts, texts.str.contains(unusual), _usual))


def _usual(text: str) -> str | None:
    """Return a Boolean or a number with an exponent in the spelling that `spell` gives it."""
    return text.lower() if text.isalpha() else spell(float(text))


def tags_or_labels(texts: pl.Series, *, comma_is_decimal: bool) -> pl.Series:
    """Return lists of labels if any value is a list, and else labels."""
    texts = labels(texts, comma_is_decimal=comma_is_decimal)
    bracketed = texts.str.starts_with("[")
    if not bracketed.any() or not texts.filter(bracketed).str.contains(TAGS).all():
        return texts
    distinct, lists = texts.drop_nulls().unique(), []
    for text in distinct:
        items = parsed(text) if text.startswith("[") else [text]
        if not isinstance(items, list):
            return texts
        tags = ((spell(item) or "").strip() for item in items)
        lists.append([encodable(tag) for tag in tags if tag] or None)
    places = texts.replace_strict(distinct, range(len(distinct)), default=None)
    return pl.Series(lists, dtype=pl.List(pl.String)).gather(places)


def timestamps(texts: pl.Series) -> pl.Series:
    """Return dates, times since 1970 in any usual unit, or a spreadsheet's day numbers.

    They are in UTC unless they give a zone. Raises UnreadableError at any other cell.
    """
    texts = filled(texts)
    counts = plain_numbers(texts)
    micros = ((counts - SPREADSHEET_1970) * SECONDS_PER_DAY).round() * 1e6
    micros = either(~counts.is_between(36_526, 73_051), None, micros)  # the years 2000 to 2100
    for per_second in (1, 1e3, 1e6, 1e9):
        is_likely = (counts / per_second).is_between(1e9, 1e10)
        micros = either(is_likely, counts * (1e6 / per_second), micros)
    dates = texts.str.replace(r"(\d)T|,", "${1} ").str.replace(r" ?(UTC|z)$", "Z")
    moments = _with_dates(micros.round().cast(pl.Int64).cast(MOMENT), dates, *DAYS)
    day_first, month_first = (_with_dates(moments, dates, day) for day in ("%d/%m/%Y", "%m/%d/%Y"))
    if day_first.count() == month_first.count() == texts.count():
        refuse(day_first != month_first, "may have the day or the month first", ColumnError)
    moments = max(day_first, month_first, key=pl.Series.count)
    is_likely = moments.dt.year().is_between(1970, 9999).fill_null(False)
    refuse(texts.is_not_null() & ~is_likely, "is not a date such as 2026-11-03T14:30:00Z")
    return moments


def _with_dates(moments: pl.Series, texts: pl.Series, *days: str) -> pl.Series:
    """Fill in the moments. A layout is tried on a sample of the unread rows before all of them."""
    for layout in (day + clock for day in days for clock in CLOCKS):
        if moments.count() == texts.count():
            break
        unread = texts.filter(moments.is_null()).drop_nulls()
        sample = unread.gather_every(1 + len(unread) // 100)
        if sample.str.strptime(MOMENT, layout, strict=False).count():
            moments = moments.fill_null(texts.str.strptime(MOMENT, layout, strict=False))
    return moments


DIGEST_BYTES = 8
DIGEST_OF = "a digest of "


def digests(inputs: pl.Series) -> pl.Series:
    """Return an id for each input, which is null for a blank one."""
    texts = filled(inputs).str.replace_all("\r\n", "\n", literal=True).cast(pl.Binary)
    found = [text and hashlib.blake2b(text, digest_size=DIGEST_BYTES).hexdigest() for text in texts]
    return strings(found)


def told_apart(ids: pl.Series, traits: pl.Series) -> pl.Series:
    """Return the ids, each with a digest of its trait where rows share it and differ in that."""
    frame = pl.DataFrame({"id": ids, "trait": traits})
    shared = frame.select(pl.col("trait").drop_nulls().n_unique().over("id") > 1).to_series()
    return either(shared, ids + " #" + digests(traits).fill_null(""), ids) if shared.any() else ids
