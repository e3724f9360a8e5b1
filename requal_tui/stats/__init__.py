"""Intervals, tests and power, on plain numbers and arrays."""
