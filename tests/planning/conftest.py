import json
import shlex

import pytest

from tests.studies import requal


class Shell:
    def run(self, line, code=0):
        ran = requal(*shlex.split(line))
        assert ran.code == code, ran.out + ran.err
        return ran.out + ran.err

    def json(self, line, code=0):
        return json.loads(self.run(f"{line} --format json", code))


@pytest.fixture
def shell(tmp_path, monkeypatch):
    """Command lines as they are typed, run in a scratch folder."""
    monkeypatch.chdir(tmp_path)
    return Shell()
