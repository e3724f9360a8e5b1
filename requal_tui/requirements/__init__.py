"""Deterministic validators, a column each."""
