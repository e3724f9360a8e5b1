"""The Slices screen."""
