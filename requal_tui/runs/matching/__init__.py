"""Patterns and Unicode forms, for matching text the same way everywhere."""
