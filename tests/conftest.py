import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    """Output must not depend on who runs the tests; pytest's own workers set COLUMNS."""
    for name in ("COLUMNS", "NO_COLOR", "REQUAL_THEME"):
        monkeypatch.delenv(name, raising=False)
