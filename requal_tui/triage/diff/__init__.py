"""Two outputs side by side.

`lines` has the rows of any diff, and compares prose. `structure` does the same for JSON, and
`transcripts` for agents' steps.
"""
