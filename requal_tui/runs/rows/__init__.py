"""What a table holds beside its items: `totals` and settings, or `exported` results."""
