"""A table's text as numbers, results, times and tool calls."""
