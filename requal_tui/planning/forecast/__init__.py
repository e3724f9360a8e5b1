"""The chance that a model as good as the incumbent passes a gate, and gates that it would pass.

Other folders import `forecast` and `proposals`. Behind them, `basis` has what the incumbent says
of each criterion, and the chance of all at once.
"""
