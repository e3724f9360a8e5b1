import pytest

from requal_tui.config.settings import Settings
from requal_tui.errors import BadInputError
from requal_tui.runs import ReadAhead


def test_a_run_that_cannot_be_read_fails_only_when_it_is_taken(tmp_path):
    (tmp_path / "new.csv").write_text("id,passed\na,true\nb,false\n")
    ahead = ReadAhead(Settings({"incumbent": "old.csv", "candidate": "new.csv"}, tmp_path))
    assert ahead.take("candidate").frame["score"].to_list() == [1, 0]
    with pytest.raises(BadInputError, match=r"old\.csv: no such file"):
        ahead.take("incumbent")
