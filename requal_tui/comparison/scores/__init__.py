"""A run's requests, scored."""
