"""A transcript as one list of steps, whichever provider or framework wrote it."""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from requal_tui.frozen import Frozen
from requal_tui.literals import loads, sorted_json

MODEL, USER, SYSTEM, TOOL = "assistant", "user", "system", "tool"


class TranscriptStep(Struct, gc=False):
    """Something said, or a call together with what came back."""

    speaker: str
    turn: int
    """How many messages the model had begun by then."""
    text: str = ""
    tool: str | None = None
    written: Any = None
    """The arguments as they were saved, which may be JSON text."""
    result: str | None = None
    failed: bool = False

    @property
    def arguments(self) -> Any:
        """Their value; text that is not JSON is the model's own fault, and stays as it is."""
        try:
            value = loads(self.written) if isinstance(self.written, str) else self.written
        except (ValueError, RecursionError):
            return self.written
        return self.written if isinstance(value, str) else value  # so is JSON within a string

    @property
    def call(self) -> str:
        """The same text for the same call, whatever the order of its arguments."""
        return f"{self.tool} {sorted_json(self.arguments)}"


class Transcript(Frozen):
    steps: tuple[TranscriptStep, ...] = ()
    unread: tuple[str, ...] = ()
    """A phrase for each part that was not understood. Any of them may hide a call."""

    @property
    def calls(self) -> list[TranscriptStep]:
        return [step for step in self.steps if step.tool]

    @property
    def errors(self) -> int | None:
        """How many calls failed; None if results were not saved.

        An episode may end on a call that was never run, which is not such a lack.
        """
        calls = self.calls
        unanswered = [call for call in calls if call.result is None]
        if unanswered and (unanswered == calls or unanswered[0].turn < self.steps[-1].turn):
            return None
        return sum(call.failed for call in calls)

    @property
    def turns(self) -> int:
        return len({step.turn for step in self.steps if step.speaker == MODEL})

    @property
    def opening(self) -> str:
        """The first thing that the user said."""
        return next((step.text for step in self.steps if step.speaker == USER), "")

    @property
    def answer(self) -> str:
        """The model's last message that is no call. It is empty if the model ended in silence."""
        return next((s.text for s in reversed(self.steps) if s.speaker == MODEL and not s.tool), "")

    def after(self, prompt: "Transcript") -> "Transcript":
        """Return it without the model's turns that were part of its prompt, and not its doing."""
        given, own = self.steps[: len(prompt.steps)], self.steps[len(prompt.steps) :]
        if not (prompt.turns and own) or as_plain_text(given) != as_plain_text(prompt.steps):
            return self
        shared = len(prompt.unread)
        return Transcript(
            own, self.unread[shared:] if self.unread[:shared] == prompt.unread else self.unread
        )


def as_plain_text(steps: Iterable[TranscriptStep]) -> str:
    """Return steps as text with no reasoning and no ids, which reads alike from every provider."""
    blocks = []
    for step in steps:
        blocks.append(f"calls {step.call}" if step.tool else f"{step.speaker}: {step.text}")
        if step.result is not None:
            blocks.append(f"{TOOL}: {step.result}")
    return "\n\n".join(blocks)
