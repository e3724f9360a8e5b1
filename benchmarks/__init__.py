"""Whole-process benchmarks; run them with `make bench`."""
