"""Decide, slice by slice, whether a candidate LLM can replace the incumbent."""

__version__ = "0.1.0"
