"""The public API. Its front is the names that the package's root hands out.

Each loads only its own part of the engine, which keeps a command's start quick.
"""
