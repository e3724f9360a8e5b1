"""Finding the fields that tell how a result came about: the transcript and the grader's reasons.

No score depends on them, so they ask nothing, and each stays a field under its own name as well.
"""

import json
import re
from collections.abc import Mapping

import polars as pl

from requal_tui.agents.messages import chat, read_messages, role_of
from requal_tui.agents.transcript import MODEL
from requal_tui.runs.frame import CHECK, REASON
from requal_tui.runs.spellings import REASONS, bare, reason_rank
from requal_tui.runs.table import Table, filled

Fields = Mapping[str, str]

ROWS_LOOKED_AT, ROWS_PARSED = 500, 20
NOT_THE_RUNS = re.compile(r"(?i)expected|reference|gold|ideal|few.?shot|demo|judge|grader")
JUDGES_NAME = re.compile(
    r"(meta(data)?|config)?((judge|grader|evaluator|eval|scorer)(model|llm)(name|id)?"
    r"|(llm)?judge|grader)"
)
JUDGES_RESULT = re.compile(r"judge|llm(grade|score|eval)|modelgraded")


def is_model_graded(table: Table, origins: Fields) -> bool:
    """Whether a field names the judge, or a result's field is named after one."""
    results = [path for role, path in origins.items() if role == "score" or role.startswith(CHECK)]
    judges = (filled(c) for name, c in table.columns.items() if JUDGES_NAME.fullmatch(bare(name)))
    return bool(results) and (
        any(JUDGES_RESULT.search(bare(path)) for path in results)
        or any((~names.str.contains("(?i)^(human|exact|regex|rule)")).any() for names in judges)
    )


def find_transcript(table: Table, fields: Fields) -> str | None:
    """The field with the longest conversations in which this run's model took part."""
    lengths = {}
    for name, column in table.columns.items():
        cells = column.head(ROWS_LOOKED_AT).to_list()
        rows = [n for n, cell in enumerate(cells) if cell and cell.startswith("[")][:ROWS_PARSED]
        if not rows or name == fields.get("expected") or NOT_THE_RUNS.search(name):
            continue
        chats = {n: messages for n in rows if (messages := chat(cells[n]))}
        if 2 * len(chats) > len(rows) and _is_transcript(table, fields, name, chats):
            lengths[name] = sum(map(len, chats.values())) / len(chats)
    return max(lengths, key=lengths.__getitem__, default=None)


def _is_transcript(table: Table, fields: Fields, name: str, chats: dict[int, list[object]]) -> bool:
    """A history that was sent as the prompt has the model's turns too, but not its answer."""
    spoken = {n: read for n, messages in chats.items() if (read := read_messages(messages)).turns}
    if 2 * len(spoken) <= len(chats):
        return False
    if name == fields.get("output"):
        return True
    uses_tools = any(read.calls for read in spoken.values())
    last_words = {n: chats[n][-1] for n in spoken if role_of(chats[n][-1]) == MODEL}
    ends_in_answer = 2 * len(last_words) > len(spoken)
    if "output" not in fields:
        return name != fields.get("input") or ends_in_answer or uses_tools
    outputs: pl.Series = table.columns[fields["output"]]
    quoted = sum(_says(message, outputs[n]) for n, message in last_words.items())
    is_named_prompt = name == fields.get("input") or "history" in bare(name)
    return 2 * quoted > len(spoken) or (uses_tools and (ends_in_answer or not is_named_prompt))


def _says(message: object, output: str | None) -> bool:
    said = json.dumps((output or "").strip())[1:-1]
    return bool(said) and said in json.dumps(message, default=str, skipkeys=True)


def find_reasons(table: Table, fields: Fields) -> dict[str, str]:
    """By column: `reason`, and `reasons.NAME` for each check that has one beside it."""
    free = [name for name in table.columns if name not in fields.values()]
    found = {}
    for role, path in fields.items():
        if role.startswith(CHECK):
            check = role.removeprefix(CHECK)
            parent = path.rpartition(".")[0]
            stems = {bare(path), bare(check), *([bare(parent)] if "." in parent else [])}
            beside = (
                name
                for name in free
                for stem in sorted(stems)
                if bare(name).startswith(stem) and bare(name).removeprefix(stem) in REASONS
            )
            if name := next(beside, None):
                found[REASON + check] = name
    ranks = {n: order for n in free if n not in found.values() and (order := reason_rank(n))}
    if ranks:
        found["reason"] = min(ranks, key=ranks.__getitem__)
    return found
