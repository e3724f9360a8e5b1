import gc
import os

import pytest
from hypothesis import settings

# The suite runs a process on each core, so threads would only contend. Set before either loads.
os.environ.setdefault("POLARS_MAX_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    """What the imports and the collected tests hold is never garbage, so it is not searched."""
    gc.freeze()
    gc.set_threshold(100_000)


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    """Output must not depend on who runs the tests; pytest's own workers set COLUMNS."""
    for name in ("COLUMNS", "NO_COLOR", "REQUAL_THEME"):
        monkeypatch.delenv(name, raising=False)
