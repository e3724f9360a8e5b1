"""People's blind labels on a random sample of the pairs, and the result that they correct.

Other folders import `results` (what is shown), `labels` and `sample` (evidence for a verdict), and
`review`, `pairs` and `sheets` (giving labels). Behind them is `store`.
"""
