"""requal's own process: its exit codes on a signal, and the settings of its libraries."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import LazyLoader
from types import ModuleType

INTERRUPTED, BROKEN_PIPE = 130, 141
POLARS_ALLOCATOR = (
    "narenas:1,dirty_decay_ms:20,muzzy_decay_ms:0,background_thread:false,cache_oblivious:false"
    ",tcache_max:256"
)
"""Any thread reuses the memory that another has freed, and what is not reused soon is returned.

A thread keeps back only the smallest pieces for itself.
"""
PUT_OFF = (
    "scipy.special",
    "importlib.metadata",  # polars imports it, and the email package with it, for Iceberg tables
    "numpy._core._add_newdocs",  # these two only write docstrings
    "numpy._core._add_newdocs_scalars",
)


class _QuickSpecial(SourceFileLoader):
    """Imports the compiled functions of `scipy.special` at once, and the rest on first use.

    They are the very objects that the package offers, and all that requal calls. The rest adapts
    them to other array libraries, which takes an eighth of a small comparison's time.
    """

    def exec_module(self, module: ModuleType) -> None:
        names, import_all = vars(module), super().exec_module

        def on_missing(name: str) -> object:
            del names["__getattr__"]
            import_all(module)
            return getattr(module, name)

        try:
            compiled = import_module("scipy.special._ufuncs")
        except ImportError:  # a later scipy may keep them elsewhere
            import_all(module)
        else:
            names.update({name: getattr(compiled, name) for name in compiled.__all__})
            names["__getattr__"] = on_missing


class _Finder:
    """Puts off the parts of our libraries' imports that requal never uses."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, _: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in PUT_OFF else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            is_scipy, usual = name == "scipy.special", spec.loader
            spec.loader = _QuickSpecial(name, usual.path) if is_scipy else LazyLoader(usual)
        return spec


def tune() -> None:
    """Set up the process. Call it before polars and numpy are imported and read their settings."""
    # Our matrices are small, and the threads that would multiply them spin while they wait.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("_RJEM_MALLOC_CONF", POLARS_ALLOCATOR)
    sys.meta_path.insert(0, _Finder)
    # Imports make many objects and no garbage, and at exit there is no point in looking for any.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # A thread that drives polars needs the interpreter often, and only for a moment.
    sys.setswitchinterval(0.0005)
