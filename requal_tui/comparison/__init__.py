"""Pairing, slices and weights in, result rows out."""
