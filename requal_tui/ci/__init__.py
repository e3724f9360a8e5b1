"""Judging two runs with no study, for a suite that changes from week to week."""
