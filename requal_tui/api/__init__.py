"""The public API. The package's root hands out these names, and the commands call them."""

from requal_tui.api.candidates import Lineup as Lineup
from requal_tui.api.results import Receipt as Receipt
from requal_tui.api.results import Result as Result
from requal_tui.api.review import Review as Review
from requal_tui.api.runs import compare as compare
from requal_tui.api.study import Study as Study
from requal_tui.api.suggesting import suggest as suggest
from requal_tui.errors import BadInputError as BadInputError
from requal_tui.errors import RefusedError as RefusedError
from requal_tui.errors import RequalError as RequalError
from requal_tui.gate.verdicts import Verdict as Verdict
