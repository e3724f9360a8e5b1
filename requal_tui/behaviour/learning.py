"""Traits found in the outputs themselves: JSON keys and shapes, labels, tools and phrases.

They quote the user's text, so each must be shared by several units, none of them held out.
Phrases are always private; the rest are public unless they look like keys or personal data.
Candidates are listed without regard to which run has them. Only the most lopsided are measured,
but all count as tried, which keeps the tests honest.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from requal_tui import text
from requal_tui.behaviour.privacy import FEWEST_SHARING, may_copy_tool, may_name, may_name_labels
from requal_tui.behaviour.results import LabelTable
from requal_tui.behaviour.traits import CODE_BLOCK, HEADING, HOLDS_JSON, OUTPUT, Family, Trait
from requal_tui.frozen import replace

FEWEST_MOVED = 6
"""With fewer, no test could show a change."""
FEWEST_FOR_PHRASE, SHARE_FOR_PHRASE = 10, 0.04
MOST_OF_A_KIND, MOST_PHRASES = 24, 6
LONGEST_LABEL, MOST_LABELS, LABELS_COVER = 40, 200, 0.8
LABELS_SHOWN = 8
FAR_MORE = 3
"""How many times as often one model must use a phrase."""
ITEMS_MINED = 400

_CASES = {
    "upper_case": ("words in CAPITALS", r"[A-Z][A-Z_ -]+"),
    "lower_case": ("words in lower case", r"[a-z][a-z_-]+"),
    "capitalised": ("Capitalised words", r"[A-Z][a-z_-]+"),
}
_SHAPES = {
    "iso_date": ("dates like 2026-12-31", r'"[0-9]{4}-[0-9]{2}-[0-9]{2}"'),
    "dotted_date": ("dates like 31.12.2026", r'"[0-9]{1,2}\.[0-9]{1,2}\.[0-9]{2,4}"'),
    "slashed_date": ("dates with slashes", r'"[0-9]{1,4}/[0-9]{1,2}/[0-9]{1,4}"'),
    "spelled_date": (
        "dates with the month's name",
        r'"(?:[0-9]{1,2}\.? [^\s"0-9]{3,}|[^\s"0-9]{3,} [0-9]{1,2},) [0-9]{4}"',
    ),
    "date_time": ("dates with a time", r'"[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9][^"]*"'),
    "quoted_number": ("numbers in quotes", r'"-?[0-9]+(?:[., ][0-9]{3})*(?:[.,][0-9]+)?"'),
    "empty_string": ("empty strings", '""'),
    **{name: (wording, f'"{pattern}"') for name, (wording, pattern) in _CASES.items()},
    "null": ("nulls", "null"),
    "number": ("numbers", "-?[0-9][0-9.]*"),
    "boolean": ("true or false", "(?:true|false)"),
    "list": ("lists", r"\["),
    "object": ("objects", r"\{"),
    "string": ("strings", r'"[^"]*"?'),
}
_MEMBER = r'"[^"\\\n]+"\s*:\s*(?:"(?:[^"\\]|\\.)*"|[\[{]|[^\s,}\]]+)'
_LONGEST_NAME = 60
# Not decoded as JSON, since arguments may hold what polars refuses, such as NaN.
_CALL = r'\{"name":\s*"(%s)",\s*"arguments"'
_ANY_CALL = _CALL % r'(?:[^"\\]|\\.)*'
_CALLS = pl.col("tool_calls")
TOOLS = _CALLS.str.extract_all(_ANY_CALL).list.eval(pl.element().str.extract(_ANY_CALL))
"""The names of the tools that each row calls."""
LABEL = OUTPUT.str.strip_chars()
_TOKEN = pl.col("token")


def learned(rows: pl.DataFrame, paired: bool) -> tuple[list[Trait], LabelTable | None]:
    """Return the traits in these rows of `BothOutputs.both`, and how a closed set of labels
    shifts, if the runs are paired.
    """
    prose = rows.filter(~HOLDS_JSON)
    members = _shared(_members(rows.filter(HOLDS_JSON)))
    tools = _shared(_each(rows.drop_nulls("tool_calls"), TOOLS))
    short = prose.filter(LABEL.str.len_chars().is_between(1, LONGEST_LABEL))
    labels = _shared(short.with_columns(token=LABEL))
    if labels["uses"].sum() < LABELS_COVER * rows.height or labels.height > MOST_LABELS:
        labels = labels.clear()
    closed = labels.sort("uses", "token", descending=[True, False])["token"].to_list()
    public = bool(closed) and may_name_labels(closed, rows)
    habits = [*_usual_headings(rows), *(_label_cases() if closed else ())]
    structure = [
        *habits,
        *(_member_trait(number, *token.split('"')) for number, token in _lopsided(members)),
        *(_tool_trait(*each) for each in _lopsided(tools)),
        *(_label_trait(*each, public) for each in _lopsided(labels)),
    ]
    tried = members.height + tools.height + labels.height + len(habits)
    traits = [replace(trait, tried=tried) for trait in structure]
    if not closed:
        return traits + _phrases(prose, rows["item"].unique().sort()), None
    shown = closed[:LABELS_SHOWN]
    return traits, LabelTable(shown, _shifts(rows, shown), public) if paired else None


def _shifts(rows: pl.DataFrame, labels: list[str]) -> list[list[int]]:
    """Return `LabelTable.counts`. The candidate's rows follow the incumbent's."""
    places = rows.select(LABEL.replace_strict(labels, range(len(labels)), default=-1))
    counts = np.zeros((len(labels) + 1,) * 2, int)
    np.add.at(counts, tuple(places.to_numpy().reshape(2, -1)), 1)
    return [*counts.tolist()]


def _each(rows: pl.DataFrame, tokens: pl.Expr) -> pl.DataFrame:
    """Return a row for each `token` in these lists, with its `unit` and `side`."""
    return rows.select("unit", "side", token=tokens).explode("token", empty_as_null=False)


def _shared(tokens: pl.DataFrame, fewest: float = FEWEST_SHARING) -> pl.DataFrame:
    """Return each `token` that so many units share, the most lopsided first.

    `moved` counts the units where only one run has it, `net` is the candidate's lead in those,
    and `units` counts them all.
    """
    side, change = pl.col("side"), pl.col("change")
    return (
        tokens.drop_nulls("token")
        .group_by("token", "unit")
        .agg(uses=pl.len(), change=(side.min() + side.max()) // 2)
        .group_by("token")
        .agg(pl.sum("uses"), units=pl.len(), net=change.sum(), moved=change.abs().sum())
        .filter(pl.col("units") >= fewest)
        .with_columns(tilt=pl.col("net").abs() / (pl.col("moved") + 1).sqrt())
        .sort(-pl.col("tilt"), "token")
    )


def _lopsided(shared: pl.DataFrame) -> Iterator[tuple[int, str]]:
    return enumerate(shared.filter(pl.col("moved") >= FEWEST_MOVED)["token"][:MOST_OF_A_KIND], 1)


def _members(rows: pl.DataFrame) -> pl.DataFrame:
    """Return a token `KEY"` for each key, and `KEY"SHAPE` for the shape of its value."""
    parts = _TOKEN.str.slice(1).str.splitn('"', 2).struct
    key, value = pl.col("key"), pl.col("value")
    found = _each(rows, OUTPUT.str.extract_all(_MEMBER)).with_columns(
        key=parts[0] + '"', value=parts[1].str.strip_chars_start(" :\t\r\n").str.head(_LONGEST_NAME)
    )
    shape = pl.coalesce(
        pl.when(value.str.contains(f"^{pattern}")).then(pl.lit(name))
        for name, (_, pattern) in _SHAPES.items()
    )
    found = found.filter(key.str.len_bytes() <= _LONGEST_NAME)
    return pl.concat(found.with_columns(token=token) for token in (key, key + shape))


def _member_trait(number: int, key: str, shape: str) -> Trait:
    member, shown = rf'"{pl.escape_regex(key)}"\s*:', f'"{text.one_line(key)}"'
    if not shape:
        return Trait(
            Family.KEY,
            f"json_key_{number}",
            "a JSON key",
            member,
            pl.when(HOLDS_JSON).then(OUTPUT),
            quoted=f"the key {shown}",
            public=may_name(key),
            harm=-1,
        )
    wording, pattern = _SHAPES[shape]
    return Trait(
        Family.SHAPE,
        f"json_{shape}_{number}",
        f"{wording} in a JSON field",
        rf"{member}\s*{pattern}",
        pl.when(OUTPUT.str.contains(member)).then(OUTPUT),
        quoted=f"{wording} in {shown}",
        public=may_name(key),
        one_of=shown,
    )


def _tool_trait(number: int, name: str) -> Trait:
    return Trait(
        Family.TOOL,
        f"tool_{number}",
        "calls to one tool",
        f'"{pl.escape_regex(name)}"',
        test=lambda _: _CALLS.str.contains(_CALL % pl.escape_regex(name)).fill_null(False),
        quoted=f"calls to {text.one_line(name, _LONGEST_NAME)}",
        public=may_copy_tool(name) and may_name(name),
    )


_label = partial(Trait, Family.LABEL, one_of=Family.LABEL)


def _label_trait(number: int, label: str, public: bool) -> Trait:
    return _label(
        f"label_{number}",
        "one fixed answer",
        rf"^\s*{pl.escape_regex(label)}\s*$",
        quoted=f'the label "{text.one_line(label)}"',
        public=public,
        verb="give {}",
    )


def _label_cases() -> Iterator[Trait]:
    for name, (wording, pattern) in _CASES.items():
        wording = wording.replace("words", "labels")
        yield _label(f"label_{name}", wording, rf"^\s*{pattern}\s*$", verb="are {}")


def _usual_headings(rows: pl.DataFrame) -> Iterator[Trait]:
    """Yield a trait for the number of headings, if most outputs have the same."""
    counts = rows["output"].str.count_matches(HEADING)
    usual = int(counts.quantile(0.5) or 0)
    if usual and 2 * (counts == usual).sum() > rows.height:
        exactly = f"exactly {text.counted(usual, 'heading')}"
        yield Trait(
            Family.FORM,
            "heading_count",
            f"answers with {exactly}",
            HEADING,
            test=lambda output: output.str.count_matches(HEADING) == usual,
            verb=f"have {exactly}",
            having={"kind": "count", "pattern": HEADING, "equals": usual},
        )


def _phrases(prose: pl.DataFrame, items: pl.Series) -> list[Trait]:
    """Return the openings and runs of words that one model uses far more, in some of `items`."""
    items = items.sample(min(ITEMS_MINED, items.len()), seed=0)
    prose = prose.filter(pl.col("item").is_in(items.implode()))
    fewest = max(FEWEST_FOR_PHRASE, SHARE_FOR_PHRASE * items.len())
    if prose.height < fewest:
        return []
    found = _shared(_runs_of_words(prose, fewest), fewest)
    uses, net = pl.col("uses"), pl.col("net").abs()
    # Of phrases that say the same, the longer is the clearer.
    clarity = 1 + 0.1 * _TOKEN.str.count_matches("[ ^]")
    far_more = found.filter(uses + net >= FAR_MORE * (uses - net))
    traits, taken = list[Trait](), set[str]()
    for token in far_more.sort(-pl.col("tilt") * clarity, "token")["token"][:200]:
        words = token.lstrip("^")
        if len(traits) == MOST_PHRASES or not taken.isdisjoint(words.split()):
            continue
        taken.update(words.split())
        kind, start = ("phrase", r"\b") if words == token else ("opening", r"^\s*")
        trait = Trait(
            Family.PHRASE,
            f"{kind}_{len(traits) + 1}",
            f"one particular {kind}",
            rf"(?i){start}{words.replace(' ', ' +')}\b",
            verb="use {}",
            quoted=f'the {kind} "{words}"',
            tried=found.height,
        )
        traits.append(trait)
    return traits


def _runs_of_words(rows: pl.DataFrame, fewest: float) -> pl.DataFrame:
    """Return runs of one to three words, once for each output; an opening starts with `^`.

    Of a long output, only the start and the end are read. A run must have `fewest` uses.
    """
    prose = OUTPUT.str.replace_all(CODE_BLOCK, ".").str.strip_chars()
    ends = prose.str.head(750) + prose.str.slice(750).str.tail(750) + "."
    # Whatever is not a word or a space stays as a token, and so ends a run of words.
    tokens = ends.str.to_lowercase().str.extract_all(r"\p{L}[\p{L}\p{M}'’]*|[^ \p{L}]+")
    is_word = _TOKEN.str.contains(r"^\p{L}") & (_TOKEN.str.len_chars() <= 24)
    found = rows.select("unit", "side", token=tokens).with_row_index("row")
    found = found.explode("token", empty_as_null=False).with_columns(pl.when(is_word).then(_TOKEN))
    one = pl.when(_TOKEN.str.len_bytes() > 3).then(_TOKEN)
    two = _TOKEN + " " + _TOKEN.shift(-1)
    three = two + " " + _TOKEN.shift(-2)
    opening = pl.when(pl.col("row").is_first_distinct()).then("^" + pl.coalesce(two, _TOKEN))
    runs = (found.with_columns(token=run) for run in (one, two, three, opening))
    # Most runs are rare, and counting them is far quicker than finding who shares each.
    return pl.concat(runs).drop_nulls().filter(pl.len().over("token") >= fewest).unique()
