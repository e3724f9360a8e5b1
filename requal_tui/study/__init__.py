"""A study on disk: making it, freezing it, and judging its candidates."""
