"""From a run's name to its files, and from several files to one run."""
