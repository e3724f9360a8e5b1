"""The Changes screen."""
