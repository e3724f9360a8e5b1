"""Reads any run, from files or from memory, into the one frame shape of `frame.Run`.

Ways in: `load` (a whole run), `ahead` (in a thread), `stream` (in batches), `preview` (first rows).

The steps, in order:

- `files/` finds a location's files, and at the end combines them into one run.
- `sources/` reads a file that a known harness wrote. Any other file goes through the next four.
- `containers/` parses it into a `table.Table` of text; `shape` flattens nested records.
- `rows/` leaves out totals, settings and other models' rows.
- `roles/` decides which field is the id, the result and so on, from the names in `spellings`.
- `values/` converts each field's text to numbers, results, times and tool calls.

Used throughout: `fields` (finding a column by name), `matching/` (patterns), `limits`.
"""
