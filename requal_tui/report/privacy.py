"""What may go into a document that leaves the machine."""

import re

from requal_tui.gate.result import Result

_EXAMPLE_IDS = re.compile(r': ".*\.$', re.DOTALL)
_UNREADABLE_VALUE = re.compile(r'".*"(?=.*, so the field was left out$)', re.DOTALL)


def public_notes(result: Result) -> list[str]:
    return [_UNREADABLE_VALUE.sub("…", _EXAMPLE_IDS.sub(".", note)) for note in result.notes]
