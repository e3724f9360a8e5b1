"""The two themes, their named styles, and users' text made safe to draw.

Text is styled by name, such as "muted" or a verdict, so nothing that draws needs to know the theme.
Textual looks up the names of spans, but not of a whole `Text`: begin one with `plain` or `flat`.
"""

from rich.text import Text
from rich.theme import Theme as Styles
from textual.dom import DOMNode
from textual.theme import Theme

from requal_tui.text import inert, one_line

DARK = Theme(
    name="requal-dark",
    primary="#6cb2eb",
    success="#6fcf8f",
    warning="#e9b959",
    error="#ff7b7b",
    foreground="#dde2ea",
    background="#14171c",
    surface="#1b1f26",
    panel="#262c36",
    variables={"muted": "#949eae", "faint": "#4a5362", "chosen": "#2b4059", "area": "#487498"},
)
LIGHT = Theme(
    name="requal-light",
    primary="#1f62a8",
    success="#17713a",
    warning="#8a5a00",
    error="#bd2430",
    foreground="#1f242c",
    background="#fbfbf9",
    surface="#f1f2f2",
    panel="#e2e5e9",
    dark=False,
    variables={"muted": "#5d6675", "faint": "#b4bac4", "chosen": "#d2e3f6", "area": "#779fc8"},
)
"""The `variables` are both named styles and variables for stylesheets."""

NARROW, SHORT, TALL = 70, 20, 32
WIDTHS = [(0, "-narrow"), (NARROW, "-medium")]
HEIGHTS = [(0, "-short"), (SHORT, "-middling"), (TALL, "-tall")]


def styles_of(theme: Theme) -> Styles:
    """Return the named styles. They include each `Verdict`, and each `Tone` of a report."""
    colours = theme.variables
    return Styles(
        {
            **colours,
            "accent": theme.primary,
            "key": f"bold {theme.primary}",
            "here": f"bold reverse {theme.primary}",
            "good": f"{theme.success}",
            "bad": f"{theme.error}",
            "open": f"{theme.warning}",
            "pass": f"{theme.success}",
            "fail": f"bold {theme.error}",
            "inconclusive": f"{theme.warning}",
            "plain": "none",
            "strong": "bold",
            "quiet": colours["muted"],
            "fault": f"reverse not underline {theme.error}",
            "trait": f"reverse not underline {theme.warning}",
            "differs": f"bold underline {theme.warning}",
            "dot-area": f"bold on {colours['area']}",
            "dot-chosen": f"bold on {colours['chosen']}",
            "markdown.code": "bold",
            "markdown.h2": "bold",
        }
    )


def size_classes(node: DOMNode) -> str:
    """Return a new screen's classes of size, which Textual would give it a frame too late."""
    return " ".join(name for _, name in WIDTHS + HEIGHTS if node.app.screen.has_class(name))


def plain(raw: str, style: str = "") -> Text:
    """Return a user's text in a form that neither Textual nor the terminal will act on."""
    return Text.styled(inert(raw), style)


def flat(raw: str, style: str = "") -> Text:
    """As `plain`, with no line breaks."""
    return Text.styled(one_line(raw), style)


def cell(raw: str, width: int, style: str = "") -> Text:
    """As `flat`, cut or padded to exactly `width` columns."""
    text = Text.styled(one_line(raw, 4 * max(width, 1)), style)
    text.truncate(max(width, 0), overflow="ellipsis", pad=True)
    return text


def stacked(*lines: Text) -> Text:
    """Return the lines as one text."""
    return Text("\n").join(lines)


def keyed(sentence: str, style: str = "") -> Text:
    """Return our own words, with each `key` set off."""
    parts = enumerate(sentence.split("`"))
    return Text.assemble(*((part, "key" if place % 2 else style) for place, part in parts))


def pressing(key: str, *parts: str | tuple[str, str]) -> Text:
    """Return words on which a click presses the key."""
    return Text.assemble(*parts, meta={"action": f"press({key!r})"})
