"""Results in words, shared by the commands, the reports and the app."""
