"""Cutting items into slices, and weighting them."""
