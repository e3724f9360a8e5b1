"""The kinds of criterion. Every module here is found by `criteria.KINDS`; none is listed."""
