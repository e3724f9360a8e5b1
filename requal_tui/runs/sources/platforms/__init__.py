"""The exports of eval platforms, each a table of where things are."""
