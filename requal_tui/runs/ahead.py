"""Reading the runs of a comparison in a thread, while the caller does other work."""

from concurrent.futures import Future
from contextvars import copy_context
from functools import partial
from threading import Thread

from requal_tui.config import INCUMBENT, Settings
from requal_tui.runs.frame import Run
from requal_tui.runs.load import read_run


class ReadAhead:
    """Reads the incumbent, then each candidate. Not for a study, whose candidates may be sealed."""

    def __init__(self, settings: Settings) -> None:
        self._runs = {name: Future[Run]() for name in (INCUMBENT, *settings.candidates)}
        # A daemon, so that an error or an interrupt does not wait for the end of a large file.
        read = partial(copy_context().run, _read, settings, dict(self._runs))
        Thread(target=read, daemon=True).start()

    def take(self, name: str) -> Run:
        """Wait for a run. Its error is raised here, so errors come in the caller's order."""
        return self._runs.pop(name).result()

    def close(self) -> None:
        """Leave unread whatever has not been started."""
        for run in self._runs.values():
            run.cancel()


def _read(settings: Settings, runs: dict[str, Future[Run]]) -> None:
    reading, folder = settings.reading, settings.folder
    incumbent: Run | None = None
    for name, run in runs.items():
        if run.set_running_or_notify_cancel():
            try:
                read = read_run(settings.runs[name], reading, folder=folder, like=incumbent)
                incumbent = incumbent or read
                run.set_result(read)
            except BaseException as error:  # a panic in polars is no Exception
                run.set_exception(error)
