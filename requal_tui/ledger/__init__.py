"""The record of a study: what was frozen, judged and signed."""
