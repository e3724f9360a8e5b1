"""requal's own process: its exit codes on a signal, and the settings of its libraries."""

import atexit
import gc
import os
import sys

INTERRUPTED, BROKEN_PIPE = 130, 141
POLARS_ALLOCATOR = (
    "narenas:1,dirty_decay_ms:20,muzzy_decay_ms:0,background_thread:false,cache_oblivious:false"
)
"""Any thread reuses the memory that another has freed, and what is not reused soon is returned."""


def tune() -> None:
    """Call it before polars and numpy are imported, which is when they read their settings."""
    # Our matrices are small, and the threads that would multiply them spin while they wait.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("_RJEM_MALLOC_CONF", POLARS_ALLOCATOR)
    # Imports make many objects and no garbage, and at exit there is no point in looking for any.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # A thread that drives polars needs the interpreter often, and only for a moment.
    sys.setswitchinterval(0.0005)
