"""Two runs compared: their items, scores and slices, and a row of results for each."""
