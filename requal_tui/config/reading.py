"""How run files are read: the command line's options, and their keys in requal.toml."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Reading:
    columns: Mapping[str, str] = field(default_factory=dict)
    """A role (or `checks.NAME`) to a dotted path; an id may join several with `+`."""
    records: str | None = None
    repeats: bool = False
    pass_when: str | None = None
    refused_when: str | None = None
    score_range: tuple[float, float] | None = None
    unpaired: bool = False
    prompts_differ: bool = False
