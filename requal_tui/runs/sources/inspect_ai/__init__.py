"""Inspect AI: the reader is `log`, which has `scores` say what the scorers' values mean."""
