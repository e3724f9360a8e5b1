"""How many items it takes.

There are three questions, each with its front:

- `labelling`: the items to add to a study or a result. Every view takes its number from there.
- `prospects`: how one limit's chance grows with those items, for the Planner.
- `questions`, `answers` and `calculator`: the free-standing calculators.
"""
