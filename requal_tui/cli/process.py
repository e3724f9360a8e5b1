"""requal's own process: its exit codes on a signal, and the settings of its libraries."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import LazyLoader

INTERRUPTED, BROKEN_PIPE = 130, 141
POLARS_ALLOCATOR = (
    "narenas:1,dirty_decay_ms:20,muzzy_decay_ms:0,background_thread:false,cache_oblivious:false"
)
"""Any thread reuses the memory that another has freed, and what is not reused soon is returned."""
UNUSED = ("numpy.f2py", "numpy.testing", "numpy.polynomial", "numpy.char")
"""scipy imports all of numpy, and these would take a tenth of a small comparison's time."""


class _OnFirstUse:
    """An import finder that puts off running the `UNUSED` modules until something reads them."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, _: object = None, /) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in UNUSED else None
        if spec and spec.loader:
            spec.loader = LazyLoader(spec.loader)
        return spec


def tune() -> None:
    """Call it before polars and numpy are imported, which is when they read their settings."""
    # Our matrices are small, and the threads that would multiply them spin while they wait.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("_RJEM_MALLOC_CONF", POLARS_ALLOCATOR)
    sys.meta_path.insert(0, _OnFirstUse)
    # Imports make many objects and no garbage, and at exit there is no point in looking for any.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # A thread that drives polars needs the interpreter often, and only for a moment.
    sys.setswitchinterval(0.0005)
