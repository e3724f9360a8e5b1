"""The Textual app. It formats and navigates; the engine computes."""
