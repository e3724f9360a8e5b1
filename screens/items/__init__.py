"""What the screens that list items share."""
