"""Requirements learned from what the incumbent nearly always does."""
