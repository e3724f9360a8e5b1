"""From a regressed row to its cause."""
