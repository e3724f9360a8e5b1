"""Inspect AI: the reader is `log`, which has `samples` and `scores` read those parts of it."""
