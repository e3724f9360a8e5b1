"""The items that two runs share, and which of them belong together."""
