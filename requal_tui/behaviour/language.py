"""A text's language, told roughly from its script and its commonest words."""

import polars as pl

CHARACTERS_READ = 240
FEWEST_WORDS = 2
_SCRIPTS = ("Hangul", "Cyrillic", "Arabic", "Devanagari", "Hebrew", "Greek", "Thai")
_WORDS = {
    "en": "the|and|of|that|with|you|are|this|what|how|for|it",
    "de": "der|das|und|ist|nicht|ein|eine|mit|für|ich|sie|wie|auf",
    "fr": "le|les|et|est|une|pour|dans|vous|pas|du|qui|sur",
    "es": "el|los|las|y|por|qué|cómo|más|pero|muy|puede",
    "pt": "não|uma|os|é|você|com|em|são|ao|mais",
    "it": "il|che|di|è|gli|della|sono|più|questo|nel",
    "nl": "het|een|van|niet|voor|zijn|dat|ik|hoe|wat",
}


def language(text: pl.Expr) -> pl.Expr:
    """A language's code or a script's name; null where the text gives too little to go on."""
    head = text.str.head(CHARACTERS_READ)
    lowered = " " + head.str.to_lowercase()
    votes = pl.concat_list(lowered.str.count_matches(f" (?:{w}) ") for w in _WORDS.values())
    by_words = votes.list.arg_max().replace_strict(dict(enumerate(_WORDS)), default=None)
    return pl.coalesce(
        pl.when(head.str.contains(r"[\p{Hiragana}\p{Katakana}]{2}")).then(pl.lit("Japanese")),
        pl.when(head.str.contains(r"\p{Han}{5}")).then(pl.lit("Han")),
        *(
            pl.when(head.str.contains(rf"(?:\p{{{script}}} ?){{8}}")).then(pl.lit(script))
            for script in _SCRIPTS
        ),
        pl.when(votes.list.max() >= FEWEST_WORDS).then(by_words),
    )
