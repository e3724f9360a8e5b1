"""The items behind a row of results, as the Pairs screen lists and shows them.

The front is every module: `sheet` has the cells, `filters` narrows them, `tree` arranges them by
cause, `values` gives the rows, `details` one item, and `export` hands them on.
"""
