"""People's blind labels on a random sample of the pairs, and the result that they correct."""
