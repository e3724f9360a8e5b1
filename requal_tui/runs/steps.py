"""A run's transcripts and tool calls: finding their fields, and the columns that follow from them.

Each cell is read by `agents.messages`.
"""

import re
from collections.abc import Mapping
from itertools import starmap, takewhile
from typing import Any

import polars as pl

from requal_tui.agents.messages import (
    CALL_MARKUP,
    as_json,
    chat,
    read_messages,
    role_of,
    text_of,
    unpacked,
)
from requal_tui.agents.transcript import MODEL, Transcript, as_plain_text
from requal_tui.config import Reading
from requal_tui.doubts import resolved
from requal_tui.frozen import replace
from requal_tui.literals import loads
from requal_tui.runs.frame import Run
from requal_tui.runs.spellings import bare
from requal_tui.runs.table import Table, descend, encodable, rewritten, strings
from requal_tui.runs.values.cells import ColumnError, either, errors
from requal_tui.text import counted, listed, one_line

_ROWS_SEARCHED, _ROWS_PARSED = 500, 20
_NOT_THE_RUNS = r"(?i)expected|reference|gold|ideal|few.?shot|demo|judge|grader"
STEPS = "steps."
"""Prefix of the counts' columns: Float64, null where a row has no transcript."""
TOOL_CALLS, TOOL_ERRORS, TURNS = COUNTS = ("tool_calls", "tool_errors", "turns")
UNREAD = STEPS + "unread"
"""What was not understood in a row's transcript. Only a run with such a row has the column."""

_SAYS = r'\s*\{\s*"role":\s*"%s",\s*"content":\s*"([^"\\]|\\.)*"\s*\}\s*'
_ONE_REPLY = rf"^\[({_SAYS % '(system|user)'},)*{_SAYS % 'assistant'}\]$"
_ROWS_LOOKED_AT = 200
_FEWEST_TO_NAME = 5
_DERIVED = {
    **dict.fromkeys(("output", "tool_calls", UNREAD), pl.String),
    **{STEPS + count: pl.Float64 for count in COUNTS},
}


def tool_calls(texts: pl.Series) -> pl.Series:
    """Return JSON text of [{"name": …, "arguments": …}], or null where there were no calls.

    Raises UnreadableError at a cell that is no list of calls.
    """
    texts = errors(texts)

    def listed_in(text: str) -> str | None:
        found = read_messages(text)
        if found.unread:
            raise ColumnError(texts == text, "is not a list of tool calls")
        return listed_calls(found)

    return rewritten(texts, texts.is_not_null(), listed_in)


def listed_calls(transcript: Transcript) -> str | None:
    """Return a transcript's calls as a cell of `tool_calls`."""
    return _as_cell([{"name": call.tool, "arguments": call.arguments} for call in transcript.calls])


def _as_cell(items: list[Any] | None) -> str | None:
    return as_json(items) if items else None


def transcripts(texts: pl.Series) -> pl.Series:
    """Return each list as JSON text, though the file had Python's spelling; else null."""
    texts = either(~texts.str.contains(r"^\s*\[\s*[^\s\]]"), None, texts)
    if not (texts.str.starts_with("[") & texts.str.ends_with("]")).all():
        texts = texts.str.strip_chars()  # which copies them all
    is_python = ~texts.str.contains(r'^\[\s*\{?\s*"')
    return rewritten(texts, is_python, lambda text: _as_cell(chat(text)))


def opening_of(text: str | None) -> str | None:
    """Return what was said before the model first spoke."""
    opening = takewhile(lambda message: role_of(message) != MODEL, chat(text) or [])
    return _as_cell([*opening]) or text


def with_api_fields(table: Table) -> Table:
    """Return the table with the text and tool calls of a logged API response as fields."""
    added = {}
    for name, column in table.columns.items():
        if bare(name) in ("choices", "responsechoices"):
            said, calls, older_call = (
                descend(column, ["0", "message", part])
                for part in ("content", "tool_calls", "function_call")
            )
            added[f"{name}.0.message.content"] = said
            added[f"{name}.0.message.tool_calls"] = older_call.fill_null(calls)
        elif bare(name) in ("content", "responsecontent") and column.str.starts_with("[{").any():
            blocks = [*map(_blocks, column)]
            added[f"{name}.text"] = strings([text_of(b, "") if b else None for b in blocks])
            added[f"{name}.tool_calls"] = strings(
                [_as_cell([*filter(_may_call, b)]) for b in blocks]
            )
    return table.with_columns({name: column for name, column in added.items() if column.count()})


def _blocks(text: str | None) -> list[Any]:
    """Return the typed blocks in a response's content."""
    match unpacked(text):
        case list(items):
            return [block for block in items if isinstance(block, dict) and "type" in block]
    return []


def _may_call(block: Any) -> bool:
    """Return whether a block is a call, or is not understood and so might be one."""
    found = read_messages(block)
    return bool(found.calls or (found.unread and not found.steps))


def find_transcript(table: Table, fields: Mapping[str, str]) -> str | None:
    """Return the field with the longest conversations in which this run's model took part.

    `fields` are those that have roles, by role.
    """
    lengths = {}
    for name, column in table.columns.items():
        rows = column[:_ROWS_SEARCHED].str.starts_with("[").arg_true()[:_ROWS_PARSED]
        if name == fields.get("expected") or re.search(_NOT_THE_RUNS, name):
            continue
        chats = {row: messages for row in rows if (messages := chat(column[row]))}
        if 2 * len(chats) > len(rows) and _is_transcript(table, fields, name, chats):
            lengths[name] = sum(map(len, chats.values())) / len(chats)
    return max(lengths, key=lengths.__getitem__, default=None)


def _is_transcript(
    table: Table, fields: Mapping[str, str], name: str, chats: dict[int, list[Any]]
) -> bool:
    """Return whether these `chats`, a sample of a field by row, are the model's own.

    A history that was sent as the prompt has the model's turns too, but not its answer.
    """
    spoken = {row: read for row in chats if (read := read_messages(chats[row])).turns}
    if 2 * len(spoken) <= len(chats):
        return False
    is_input, output = name == fields.get("input"), fields.get("output")
    uses_tools = any(read.calls for read in spoken.values())
    answered = [row for row in spoken if role_of(chats[row][-1]) == MODEL]
    ends_in_answer = 2 * len(answered) > len(spoken)
    if output is None:
        return not is_input or ends_in_answer or uses_tools
    quoted = sum(_says(chats[row][-1], table[output][row]) for row in answered)
    is_prompt = (is_input or "history" in bare(name)) and not ends_in_answer
    return name == output or 2 * quoted > len(spoken) or (uses_tools and not is_prompt)


def _says(message: object, output: str | None) -> bool:
    """Return whether a message holds the output."""
    said = as_json((output or "").strip())[1:-1]
    return bool(said) and said in as_json(message)


def transcript_at(frame: pl.DataFrame, row: int) -> Transcript:
    """Return what the model did for one row of a run; no steps where that is not recorded."""
    cells = frame.row(row, named=True)
    return _own_part(cells.get("transcript"), cells.get("input"))


def _own_part(said: str | None, asked: str | None) -> Transcript:
    """Return the steps of a transcript that come after those of its prompt."""
    whole, prompt = read_messages(said), chat(asked)
    return whole.after(read_messages(prompt)) if prompt else whole


def is_agents(run: Run) -> bool:
    """Return whether the model ever took more than one turn."""
    return STEPS + TURNS in run.frame and (run.frame[STEPS + TURNS] > 1).any()


def with_steps(run: Run, reading: Reading) -> Run:
    """Return the run with what its transcripts show. A role that is mapped stays as it was read."""
    if "transcript" not in run.frame:
        return run
    answers, calls = run.column("output"), run.column("tool_calls")
    if run.origin("output") == run.origin("transcript") and "output" in run.role_fields:
        answers = either(run.frame["transcript"].is_not_null(), None, answers)
    found = _derived(run, answers)
    went_through = run.column("error").is_null()
    taken = {
        "output": either(went_through, answers.fill_null(found["output"]), answers),
        "tool_calls": found["tool_calls"].fill_null(calls),
    }
    changed = {
        role: values
        for role, values in taken.items()
        if role not in reading.columns and not values.equals(run.column(role))
    }
    # With a transcript, no call at all is a finding too, so the column is always there.
    frame = run.frame.with_columns(tool_calls=calls).with_columns(**changed)
    frame, notes = frame.with_columns(found.drop(*taken, UNREAD)), {}
    if found[UNREAD].count() and "tool_calls" not in reading.columns:
        frame = frame.with_columns(found[UNREAD])
        notes["unread_steps"] = unread_cause(found[UNREAD])
    if unanswered := found[STEPS + TOOL_CALLS].count() - found[STEPS + TOOL_ERRORS].count():
        rows = counted(unanswered, "transcript")
        notes["no_tool_results"] = (
            f"Calls have no results in {rows}, so the tool errors there are unknown."
        )
    if changed:
        names = ["final answers" if role == "output" else "tool calls" for role in changed]
        notes["steps"] = f"The {listed(names)} are taken from the transcripts."
    if "input" not in reading.columns and _user_is_simulated(frame):
        notes["simulated_user"] = (
            "The user's first message differs between an item's repeats, so it is no input."
        )
        frame = frame.drop("input")
    return replace(run, frame=frame).with_doubts(*map(resolved, notes, notes.values()))


def unread_cause(unread: pl.Series) -> str:
    """Return a doubt's cause, which names a type or key only if several rows share it."""
    commonest, count = unread.drop_nulls().value_counts().sort("count", UNREAD).row(-1)
    if '"' in commonest and count < _FEWEST_TO_NAME:
        commonest = "a part of an unknown kind"
    rows = counted(unread.count(), "transcript")
    return f"the calls are unknown in {rows}, because of {one_line(commonest, 80)}"


def _derived(run: Run, answers: pl.Series) -> pl.DataFrame:
    """Return the `_DERIVED` columns of each row's transcript.

    One plain reply beside a recorded output is not parsed, since it would add nothing.
    """
    said = run.frame["transcript"]
    replies = either(answers.is_null() | ~said.str.contains(_ONE_REPLY), None, said)
    plain = ~replies.str.contains(CALL_MARKUP).fill_null(True)
    rows = pl.select(said, asked=run.column("input"), calls=run.column("tool_calls"))
    found = starmap(_row, rows.filter(~plain).iter_rows())
    parsed = pl.DataFrame([(None, None, None, 0, 0, 1), *found], _DERIVED, orient="row")
    # The first row stands for every plain reply.
    return parsed[(~plain).cum_sum() * ~plain]


def _row(said: str | None, asked: str | None, recorded: str | None) -> tuple[Any, ...]:
    """Return a row of `_DERIVED`, which has the calls only if they are more than the `recorded`.

    A part that was not understood leaves the counts of calls unknown.
    """
    transcript = _own_part(said, asked)
    unread = encodable(transcript.unread[0]) if transcript.unread else None
    if not transcript.steps:
        return None, None, unread, None, None, None
    told = [call.tool for call in transcript.calls]
    names = [call["name"] for call in loads(recorded or "[]")]
    counts = (None, None) if unread else (len(told), transcript.errors)
    calls = encodable(str(listed_calls(transcript))) if len(told) > len(names) else None
    # The longer list is kept, so it must have every tool of the other.
    other, kept = sorted((told, names), key=len)
    if set(other).difference(kept):
        unread = unread or f"a call that {'the transcript' if calls else 'tool_calls'} lacks"
    return encodable(transcript.answer), calls, unread, *counts, transcript.turns


def _user_is_simulated(frame: pl.DataFrame) -> bool:
    """Return whether the input is the user's opening, and varies in most items' repeats."""
    if not {"id", "input", "repeat"} <= set(frame.columns):
        return False
    repeated = frame.filter(pl.col("repeat").n_unique().over("id") > 1)
    varied = repeated.filter(pl.col("input").n_unique().over("id") > 1)
    if 2 * varied.height <= repeated.height:
        return False
    looked_at = varied.select("input", "transcript").head(_ROWS_LOOKED_AT)
    return 2 * sum(_opens_with(*row) for row in looked_at.iter_rows()) > looked_at.height


def _opens_with(asked: str | None, said: str | None) -> bool:
    """Return whether the transcript's first message from the user is in the input."""
    opening, prompt = read_messages(said).opening, read_messages(chat(asked))
    return opening != "" and opening in (as_plain_text(prompt.steps) or asked or "")
