"""Numbers in, numbers out. Knows no files or frames."""
