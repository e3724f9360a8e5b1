"""Intervals, tests and power on arrays, with an entry for each row of a table.

Each module is part of the front. `arrays` has the shared types and conventions. `rates`, `paired`,
`bounded`, `ratio` and `reviewed` infer from counts, and `power` and `sizes` plan. None of them
knows of files, items or polars.
"""
