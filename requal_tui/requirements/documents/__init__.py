"""Outputs read as JSON: their values, where each lies in the text, and tool calls."""
