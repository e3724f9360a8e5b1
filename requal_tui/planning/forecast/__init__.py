"""The chance that a model as good as the incumbent passes a gate."""
