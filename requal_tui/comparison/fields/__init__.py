"""Fields that have no role, accounted for by how they behave in both runs.

`evidence` sorts them into kinds, and puts the axes right by what it finds. `grades` reads those
that could be grades, and `changes` raises the doubts about those that moved.
"""
