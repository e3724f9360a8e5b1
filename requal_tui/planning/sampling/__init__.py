"""Drawing items from production logs."""
