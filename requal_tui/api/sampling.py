"""A stratified draw from production logs."""

from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path

from requal_tui.api.results import Receipt
from requal_tui.api.study import Study, engine_of
from requal_tui.config.options import FilePath, Texts, columns_from, locations
from requal_tui.config.reading import Reading
from requal_tui.errors import BadInputError
from requal_tui.planning.sampling.logs import Logs, period_of
from requal_tui.report.documents.sample import sample_document
from requal_tui.report.json.sample import sample_json
from requal_tui.study.sampling import Draw, write_draw
from requal_tui.typed_numbers import read_count

LARGEST_SEED = 2**62


def sample(
    logs: FilePath,
    output: FilePath,
    *,
    by: Texts = (),
    per_slice: int | str | None = None,
    seed: int = 0,
    since: str | date | None = None,
    until: str | date | None = None,
    study: FilePath | Study | None = None,
    exclude: FilePath | Sequence[FilePath] = (),
    column: Mapping[str, str] | Texts = (),
    records: str | None = None,
    encoding: str | None = None,
    trust: bool = False,
) -> Receipt:
    """Draw rows from logs of any size and write them to `output`, as `requal sample` does.

    With a `study` and no `per_slice`, it draws the items that the study's plan says to add.
    """
    try:
        count = None if per_slice is None else read_count(str(per_slice))
    except BadInputError as error:
        raise BadInputError(f"--per-slice: {error}") from None
    if study is None and not (by and count):
        raise BadInputError("Give --by FIELD and --per-slice N, or --study STUDY.")
    if by and not count:
        raise BadInputError("--by needs --per-slice; the labelling plan has the study's slices.")
    if not 0 <= seed <= LARGEST_SEED:
        raise BadInputError(f"--seed: must be from 0 to {LARGEST_SEED}")
    (location,) = locations("logs", logs)
    reading = Reading(columns_from(column), records, encoding=encoding)
    draw = Draw(
        Logs(location, reading, period_of(since, until)),
        by=(by,) if isinstance(by, str) else tuple(by),
        per_slice=count,
        seed=seed,
        study=None if study is None else engine_of(study, trust),
        exclude=locations("exclude", exclude),
    )
    drawn, mix = write_draw(draw, path := Path(output), trust=trust)
    document = {"sample": str(path), "mix": str(mix), **sample_json(drawn)}
    return Receipt(document, sample_document(drawn, path, mix))
