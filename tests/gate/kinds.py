"""The kinds of criterion, by their keys in a gate file."""

from requal_tui.gate.kinds import KINDS

_BY_KEY = {kind.key: kind for kind in KINDS}
DROP, FLOOR, MIN_ITEMS = (_BY_KEY[key] for key in ("max_regression", "min_score", "min_n"))
COST, LATENCY = _BY_KEY["max_increase_per_request"], _BY_KEY["_ms_max"]
