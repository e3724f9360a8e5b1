"""A study's settings, as files and as values."""
