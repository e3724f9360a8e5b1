"""CSV, JSON, JSON Lines and Parquet, read into tables of text."""
