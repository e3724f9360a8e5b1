"""The providers' batch APIs, which give answers and no grades."""
