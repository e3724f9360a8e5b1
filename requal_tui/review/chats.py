"""Conversations as plain text that reads the same whichever provider's shape they were in."""

from requal_tui.agents.messages import chat, read_messages
from requal_tui.agents.transcript import as_plain_text


def readable_input(asked: str) -> str:
    """
    >>> readable_input('[{"role": "user", "parts": [{"text": "Hi"}]}]')
    'user: Hi'
    """
    return as_plain_text(read_messages(chat(asked)).steps) or asked


def readable_answer(output: str, transcript: str | None) -> str:
    """A transcript from the model's first move, since the prompts before it may tell the runs
    apart; then the output, unless the transcript has it. Its last line may list the calls."""
    read = read_messages(transcript)
    steps = as_plain_text(step for step in read.steps if step.turn)
    said, _, last_line = output.rpartition("\n")
    if read.calls and last_line.startswith('[{"name"'):
        output = said
    return steps if steps and output.strip() in steps else f"{steps}\n\n{output}".strip("\n")
