"""What each command prints or writes."""
