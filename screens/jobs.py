"""Calling the engine in threads, and keeping the keys in order meanwhile.

A method that needs the engine is a `job`, and awaits it with `in_thread`:

    @job
    async def action_fit(self) -> None:
        found = await in_thread(proposals, forecaster, gate, label="Fitting")
        Fit(found).ask(self._edit)
"""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from contextvars import ContextVar, copy_context
from functools import partial
from typing import Any, Generic, ParamSpec, TypeVar, TypeVarTuple, cast
from weakref import WeakKeyDictionary, WeakValueDictionary

from textual import events, work
from textual.app import App
from textual.dom import DOMNode
from textual.reactive import var
from textual.widget import Widget
from textual.worker import get_current_worker

from requal_tui.errors import RequalError, message_of
from requal_tui.text import inert

K = TypeVar("K")
T = TypeVar("T")
P = ParamSpec("P")
Arguments = TypeVarTuple("Arguments")
UNLABELLED = "unlabelled job"
GRACE_SECONDS = 2
BATCH = 20
URGENT_KEYS = ("ctrl+c", "ctrl+x")
LEAVING_KEYS = ("escape", "q")


_turns = WeakValueDictionary[object, threading.Lock]()
"""For each job that has a thread, the lock that its replacement waits for."""
_holds = WeakKeyDictionary[object, bool]()
"""Whether the keys wait for a job. They do until it says otherwise."""


class OrderlyApp(App[None]):
    """An app that gives out each key only when the one before it has had its whole effect.

    Textual sends a key to the focused widget at once, while earlier keys may still be on their way
    up to a binding, or opening the dialog that the key is meant for.
    """

    activity = var("")
    """The step that a labelled job has reached."""
    _is_feeding = False

    def __init__(self) -> None:
        super().__init__()
        self.typed = deque[events.Key | events.Paste]()
        """The keys that wait. Whatever takes the user by surprise clears them."""

    async def on_event(self, event: events.Event) -> None:
        is_due = event.is_forwarded or getattr(event, "key", "") in URGENT_KEYS
        if isinstance(event, events.Key | events.Paste) and not is_due:
            self.typed.append(event)
            self._feed()
        else:
            await super().on_event(event)

    def press(self, key: str) -> None:
        """Press the key of this name for the user, ahead of any that wait."""
        self.typed.appendleft(events.Key(key, None))
        self._feed()

    action_press = press

    async def on_click(self, event: events.Click) -> None:
        # Textual's own "@click" would draw the words as a link.
        if action := event.style.meta.get("action"):
            await self.run_action(action)

    def _feed(self) -> None:
        if not self._is_feeding:
            self._is_feeding = True
            self.run_worker(self._give_keys())

    async def _give_keys(self) -> None:
        _holds[get_current_worker()] = False
        while self.typed:
            if self._must_wait(getattr(self.typed[0], "key", "")):
                await asyncio.sleep(0.002)
            else:
                await super().on_event(self.typed.popleft())
        self._is_feeding = False

    def _must_wait(self, key: str) -> bool:
        """Return whether a job or an unhandled message holds the key back.

        A screen can be left while its job runs, and the job then holds nothing back.
        """
        owners = self, self.screen
        is_held = any(each.node in owners and _holds.get(each, True) for each in self.workers)
        if is_held and (self.screen.is_modal or key not in LEAVING_KEYS):
            return True
        nodes = *owners, *self.screen.walk_children()
        return any(node.message_queue_size for node in nodes)


def ignore(outcome: object) -> None:
    """A callback for an outcome that needs nothing done."""


_report = ContextVar[Callable[[str], None]]("report", default=ignore)


def progress(step: str) -> None:
    """Show a step of the engine's, and end its thread if the job has been replaced."""
    _report.get()(step)


def job(steps: Callable[P, Coroutine[None, None, None]]) -> Callable[P, None]:
    """Make an async method one that a plain call starts, in place of any call that still runs."""
    start: Any = work(steps, group=steps.__name__, exclusive=True, description="job")
    return cast(Callable[P, None], start)


def cancel_job(method: Any) -> None:
    """End the job that this bound method has started, if it still runs."""
    method.__self__.workers.cancel_group(method.__self__, method.__name__)


async def in_thread(
    call: Callable[[*Arguments], T],
    *arguments: *Arguments,
    failed: Callable[[str], object] | None = None,
    label: str = "",
    hold: bool = True,
) -> T:
    """Within a job, return what `call` does in a thread. It must touch no widget.

    The call waits until that of a job which this one replaced has ended. A `RequalError` or
    `OSError` ends the job, and its message goes to `failed`, by default a toast; any other
    exception is a crash. The header shows a `label`, and then each `progress` step. Keys wait,
    unless `hold` is False.
    """
    worker = get_current_worker()
    owner, app = worker.node, cast(OrderlyApp, worker.node.app)
    turn = _turns.setdefault((owner, worker.group), threading.Lock())
    _holds[worker] = hold
    answer: Future[T] = Future()
    awaited = asyncio.wrap_future(answer)

    def show(step: str) -> None:
        if not awaited.done():  # a step may arrive after the end
            app.activity = step

    def report(step: str) -> None:
        if awaited.cancelled():
            raise asyncio.CancelledError
        if label and step:
            app.call_later(show, f"{step}…")

    def run() -> None:
        _report.set(report)
        with turn:
            if answer.set_running_or_notify_cancel():
                try:
                    answer.set_result(call(*arguments))
                except Exception as error:  # raised again on the UI thread
                    answer.set_exception(error)
                except BaseException as panic:  # polars' own, which a worker would let slip
                    answer.set_exception(RuntimeError(panic).with_traceback(panic.__traceback__))

    report(label)
    # Textual's own thread workers are joined at exit, which would make quitting wait.
    threading.Thread(
        target=copy_context().run, args=[run], name=label or UNLABELLED, daemon=True
    ).start()
    try:
        with suppress(RequalError, OSError):
            await awaited
    finally:
        if label:
            app.activity = ""
    if app.is_running and owner.is_running:  # a screen's jobs outlive its widgets
        if (error := awaited.exception()) is None:
            return awaited.result()
        complain = failed or partial(toast, owner, error=True)
        complain(message_of(error))
    raise asyncio.CancelledError


class Later(Generic[K, T]):
    """Values that are slow to find. A job finds a few that were asked for, and calls `redraw`."""

    def __init__(self, owner: Widget, find: Callable[[K], T], redraw: Callable[[], object]) -> None:
        self.found: dict[K, T] = {}
        self._wanted: dict[K, None] = {}
        self._owner, self._find, self._redraw = owner, find, redraw

    def get(self, key: K) -> T | None:
        """Return the value, or None until it is found."""
        if key not in self.found:
            if not self._wanted:  # once the rest of this frame has asked too
                self._owner.call_later(self._owner.run_worker, self._find_some)
            self._wanted[key] = None
        return self.found.get(key)

    async def _find_some(self) -> None:
        keys = [*self._wanted][:BATCH]
        self.found |= await in_thread(lambda: {key: self._find(key) for key in keys}, hold=False)
        self._wanted = {}
        self._redraw()


def finish_unlabelled_jobs() -> None:
    """After quitting, wait briefly for the jobs with no label: one may be saving a note."""
    deadline = time.monotonic() + GRACE_SECONDS
    for thread in threading.enumerate():
        if thread.name == UNLABELLED:
            thread.join(max(0, deadline - time.monotonic()))


def toast(owner: DOMNode, message: str, *, error: bool = False) -> None:
    """Show a passing message, which may quote a user's text."""
    owner.app.notify(
        inert(message),
        severity="error" if error else "information",
        timeout=10 if error else 4,
        markup=False,
    )
