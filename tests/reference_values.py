"""Expected values that were computed without requal.

They come from published tables, scipy, statsmodels, and slow direct implementations of each
method's definition. The unpaired intervals join the exact intervals of `scipy.stats.binomtest`.
"""

import json
from pathlib import Path

_LINES = Path(__file__).with_suffix(".jsonl").read_text(encoding="utf-8").splitlines()
VECTORS = [json.loads(line) for line in _LINES]
