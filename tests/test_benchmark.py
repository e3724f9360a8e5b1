import json

import pytest

from benchmarks.measures import check_agreement
from benchmarks.processes import BenchmarkError

PAIRS = {"both": 174, "regressed": 18, "fixed": 4, "neither": 4}
ROW = {"slice": {}, "requirement": "overall", "pairs": PAIRS, "mcnemar_p": 0.0043}
OURS = json.dumps({"rows": [ROW]})


@pytest.mark.parametrize(
    "theirs", ["", "all overall 174 4 18 4 0.0043", "all overall 174 18 4 4 1"]
)
def test_a_race_is_void_unless_both_programs_give_the_same_answer(theirs):
    check_agreement(OURS, "all overall 174 18 4 4 0.0043")
    with pytest.raises(BenchmarkError):
        check_agreement(OURS, theirs)
