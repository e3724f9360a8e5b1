"""Two outputs side by side.

The front is `lines`. `structure` and `transcripts` draw JSON and agents' steps for
`items/details.py`, and `values` says where two JSON values differ.
"""
