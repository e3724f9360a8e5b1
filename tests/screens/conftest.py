import pytest
from textual._compositor import Compositor


@pytest.fixture(autouse=True)
def only_settled_frames(monkeypatch):
    """`User.settle` draws the screen, so the frames on the way there are left out.

    The walk of random keys overrides this fixture, and draws them all.
    """
    monkeypatch.setattr(Compositor, "render_update", lambda self, **how: None)
