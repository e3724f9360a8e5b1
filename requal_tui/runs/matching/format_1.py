"""Matching as it was when format 1 studies were frozen, to tell a correction from tampering.

Text was matched code point by code point, fewer spellings of a tool call were read from an
output, and a schema's pattern with a look-around had Python's meaning.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_RELEASED = ContextVar("released_matching", default=False)


def is_released_matching() -> bool:
    return _RELEASED.get()


@contextmanager
def released_matching() -> Iterator[None]:
    """Patterns and requirements must be both built and used inside it."""
    token = _RELEASED.set(True)
    try:
        yield
    finally:
        _RELEASED.reset(token)
