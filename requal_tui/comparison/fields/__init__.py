"""What each field is, by the evidence of the two runs, and the doubts that this raises."""
