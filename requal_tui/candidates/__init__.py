"""Several candidates against one incumbent: their names, who is beaten, and which to take."""
