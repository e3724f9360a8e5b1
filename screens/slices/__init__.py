"""The Slices screen. Other screens use `words`, and `rows.selection_of`."""
