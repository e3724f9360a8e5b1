"""Options under which two runs can be compared, each of which has been tried on them."""

from requal_tui.comparison.advice.search import advised as advised
from requal_tui.comparison.advice.search import advised_baseline as advised_baseline
