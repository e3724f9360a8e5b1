"""The Gate screen."""
