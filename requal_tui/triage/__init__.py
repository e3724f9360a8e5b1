"""Tools that explain a regression: item lists, diffs, failure groups and the slice finder."""
