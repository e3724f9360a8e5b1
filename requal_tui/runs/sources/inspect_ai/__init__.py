"""Inspect AI: the log as a whole, one sample, and what its scorers mean."""
