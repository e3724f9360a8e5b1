"""Moving part of the traffic: the slices that can go now, and what holds back the rest.

The front is `plan`. Its `Rollout` holds the types of `stages` and `work`.
"""
