"""The search for regressions that the slices hide."""
