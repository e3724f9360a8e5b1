"""The Leads screen."""
