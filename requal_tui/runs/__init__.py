"""Files in, one frame shape out."""
