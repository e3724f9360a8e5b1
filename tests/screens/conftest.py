import gc

import pytest
from textual._compositor import Compositor


@pytest.fixture(autouse=True)
def cheap_garbage_collection():
    """An app makes many objects, and each collection would also walk all that the suite holds."""
    thresholds = gc.get_threshold()
    gc.freeze()
    gc.set_threshold(50_000)
    yield
    gc.set_threshold(*thresholds)
    gc.collect()
    gc.unfreeze()


@pytest.fixture(autouse=True)
def only_settled_frames(monkeypatch):
    """`User.settle` draws the screen, so the frames on the way there are left out.

    The walk of random keys overrides this fixture, and draws them all.
    """
    monkeypatch.setattr(Compositor, "render_update", lambda self, **how: None)
