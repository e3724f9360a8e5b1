"""promptfoo: the results file as a whole, and one row of it."""
