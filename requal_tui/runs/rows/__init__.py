"""Which of a table's rows belong to the run."""
