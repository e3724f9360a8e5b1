"""What outputs look like, and how that differs between two runs. It needs no scores."""
