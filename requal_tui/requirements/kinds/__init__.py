"""The kinds of requirement, a class for each."""
