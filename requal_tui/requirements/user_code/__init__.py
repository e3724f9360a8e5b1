"""A study's own Python checks, and the process that runs them."""
