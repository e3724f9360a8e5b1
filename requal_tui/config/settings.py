"""requal.toml: which runs to compare, and how to read, slice, score and price them."""

from collections.abc import Mapping
from datetime import date
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from requal_tui.config.documents import LEDGER_FILE as LEDGER_FILE
from requal_tui.config.documents import dotted, flatten, read_document, validate
from requal_tui.config.reading import Reading, checks_from, texts
from requal_tui.errors import BadInputError, suggest, typed
from requal_tui.frozen import Frozen

STUDY_FILE, NOTES_FILE = "requal.toml", "requal.notes"
LABELS_FILE, LOCK_FILE = "requal.labels", ".requal.lock"
INCUMBENT, CANDIDATE, ITEMS, RETUNED = "incumbent", "candidate", "items", "retuned"

Mix = Mapping[str, Mapping[str, float]]
"""An axis to its slices' shares or counts."""


class Price(Frozen):
    """A model's prices, per million tokens."""

    input: float
    output: float
    cached: float | None = None
    reasoning: float | None = None


class Holdout(Frozen):
    """The items held out: a seeded draw if `share` is set, else those that `split` marks."""

    share: float | None = None
    seed: int = 0
    split: str | None = None
    by_input: bool | None = True
    """Ids with one input are drawn together. None for a holdout that was frozen without that."""


class ReviewRule(Frozen):
    """The gate's criteria on `overall` rest on people's labels."""

    mode: str = "grade"
    seed: int = 0


class RequirementTables(Frozen):
    tables: Mapping[str, Mapping[str, Any]] = {}
    path: Path = Path(STUDY_FILE)
    """Where they are written. The files they name are relative to it."""


class Settings(Frozen):
    runs: Mapping[str, str]
    folder: Path = Path()
    name: str | None = None
    deadline: date | None = None
    window: str | None = None
    reading: Reading = Reading()
    by: tuple[str, ...] | None = None
    """None leaves the choice of axes to requal."""
    picked: tuple[str, ...] = ()
    """Those of `by` that requal chose. One that proves to be an outcome stops being an axis."""
    mixes: Mapping[str, Mix] = {}
    timeout_ms: float | None = None
    requests_per_day: float | None = None
    currency: str | None = None
    """That of the prices and the recorded costs. It is only shown."""
    prices: Mapping[str, Price] = {}
    holdout: Holdout | None = None
    requirements: RequirementTables = RequirementTables()
    review: ReviewRule | None = None

    @property
    def candidates(self) -> tuple[str, ...]:
        return tuple(name for name in self.runs if name not in (INCUMBENT, ITEMS))

    @property
    def is_a_lineup(self) -> bool:
        """Whether there are several candidates and no default, so that all are judged together."""
        return len(self.candidates) > 1 and CANDIDATE not in self.runs


def read_settings(folder: Path) -> Settings:
    """Return a study's requal.toml. Raise BadInputError if it is missing or wrong."""
    path = folder / STUDY_FILE
    if not path.exists():
        raise BadInputError(
            f"{folder}: not a study (no {STUDY_FILE})"
            + typed("; make one with `requal init STUDY --incumbent FILE`")
        )
    document = read_document(path)
    validate(document, "requal", path)
    _check_names(document, path)
    slices, currency = document.get("slices", {}), document.get("currency")
    traffic = {"currency": currency} | document.get("traffic", {})
    if currency and currency != traffic["currency"]:
        raise BadInputError(f"{path}: currency and traffic.currency differ; keep one of them")
    return Settings(
        runs=document["runs"],
        folder=folder,
        name=document.get("name"),
        deadline=_deadline(document["deadline"], path) if "deadline" in document else None,
        window=document.get("window"),
        reading=_reading(document, path),
        by=texts(slices["by"]) if "by" in slices else None,
        picked=tuple(slices.get("picked", ())),
        mixes=document.get("mixes", {}),
        prices={model: Price(**price) for model, price in document.get("prices", {}).items()},
        holdout=_holdout(document["holdout"], path) if "holdout" in document else None,
        requirements=checked_requirements(document.get("requirements", {}), path, "requirements"),
        review=ReviewRule(**document["review"]) if "review" in document else None,
        **traffic,
    )


def read_requirements(path: Path) -> RequirementTables:
    """Return the [requirements] table of a file. Raise BadInputError if it has none."""
    document = read_document(path)
    if not document.get("requirements"):
        raise BadInputError(
            f"{path}: no [requirements] table; put that header above the requirements"
        )
    if "runs" not in document and (stray := document.keys() - {"requirements", "format"}):
        raise BadInputError(f'{path}: "{min(stray)}" is outside the [requirements] table')
    return checked_requirements(document["requirements"], path, "requirements")


def checked_requirements(tables: Mapping[str, Any], path: Path, *above: str) -> RequirementTables:
    """Return the requirements that `path` has under the keys `above`. Raise BadInputError."""
    validate(tables, "requirements", path, above)
    return RequirementTables(tables, path)


def _check_names(document: Mapping[str, Any], path: Path) -> None:
    """Raise BadInputError for a run whose name looks misspelled, or a mix with no share."""
    known = (INCUMBENT, CANDIDATE, ITEMS, RETUNED)
    for name in document["runs"]:
        is_meant = name in known or name.startswith((CANDIDATE, RETUNED))
        if not is_meant and get_close_matches(name.lower(), known, 1, 0.8):
            raise BadInputError(f'{path}: runs: unknown key "{name}"; {suggest(name, known)}')
    for name, mix in document.get("mixes", {}).items():
        for axis, shares in mix.items():
            if not any(shares.values()):
                raise BadInputError(f"{path}: mixes.{name}.{axis}: every share is 0")


def _deadline(text: str, path: Path) -> date:
    try:
        return date.fromisoformat(text[:10].replace("/", "-"))
    except ValueError:
        raise BadInputError(f'{path}: deadline: write "{text}" as YYYY-MM-DD') from None


def _reading(document: Mapping[str, Any], path: Path) -> Reading:
    options = dict(document.get("reading", {}))
    low, high = options.get("score_range", (0, 1))
    if low >= high:
        raise BadInputError(f"{path}: reading.score_range: give the lowest score first")
    options["checks"] = checks_from(options.get("checks", ()))
    options = {key: tuple(v) if isinstance(v, list) else v for key, v in options.items()}
    columns = {dotted(keys): value for keys, value in flatten(document.get("columns", {})).items()}
    return Reading(columns=columns, **options)


def _holdout(table: Mapping[str, Any], path: Path) -> Holdout:
    if "split" in table and len(table) > 1:
        raise BadInputError(f"{path}: holdout: give either share and seed, or split")
    if "seed" in table and "share" not in table:
        raise BadInputError(f"{path}: holdout: a seed needs a share")
    return Holdout(**table)
