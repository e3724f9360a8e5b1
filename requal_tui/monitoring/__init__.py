"""Production traffic after the cutover, against the run that qualified."""
