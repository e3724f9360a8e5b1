"""Loading runs for `compare`, and making, freezing and judging a study.

The front is `comparing` for runs with no study, `study.Study` and `scaffold`, and a module for each
further thing done with a study: `staging`, `running`, `reviewing`, `pilot`, `answering`.
Only `candidates` opens a study's candidate, and only once the freeze is verified.
"""
