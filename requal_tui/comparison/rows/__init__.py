"""Scores and measures, tallied into rows with intervals."""
