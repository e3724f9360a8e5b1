"""Driving the user's own command or function over some items. It opens no connection itself.

The front is `runner.Runner`, which takes a caller from `callers`, and items and a file from `rows`.
"""
