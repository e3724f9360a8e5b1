"""Criteria, verdicts and the ledger."""
