"""A gate's criteria, the evidence on them, and their verdicts."""
