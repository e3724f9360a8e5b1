"""Which field of a table has which role, and the run that follows."""
