"""A reader for each eval tool's own files."""
