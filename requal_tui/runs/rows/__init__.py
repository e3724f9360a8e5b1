"""What a table holds beside its items: `totals` and settings, or the results that were `exported`."""
