"""The tables and facts that several documents share."""
