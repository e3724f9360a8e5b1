"""What lies behind a result's numbers. Nothing here bears on a verdict.

`failures/` finds causes, `items/` lists the items behind a row, and `diff/` sets two outputs side
by side. The front is those folders' own, with `finder`, `movements`, `concerns`, `notes` and
`what_if`. `requests` serves them all.
"""
