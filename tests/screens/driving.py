"""Drive the app by keys and read what it draws.

    async with opened(judged("invoices"), view="pairs") as user:
        await user.press("down", "enter")
        assert "de-0007" in user.text

`judged` and `draft` are scored once and shared, so leave their files alone. A test that writes
opens a copy of its own: `opened(copy_sample("formatting", tmp_path))`.
"""

import asyncio
import atexit
import os
import re
import shutil
import tempfile
from contextlib import asynccontextmanager
from contextvars import copy_context
from functools import cache
from pathlib import Path

from textual.events import Key, Paste
from textual.keys import _character_to_key, key_to_character

from requal_tui.errors import IN_THE_APP
from requal_tui.sample_runs import copy_sample
from requal_tui.screens import app as app_module
from requal_tui.screens.app import RequalApp
from requal_tui.screens.session import Session
from requal_tui.screens.shell.loading import Request, load
from requal_tui.study.study import Study

SNAPSHOTS = Path(__file__).with_name("snapshots")
TIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d UTC")


def _scratch_copy(name):
    scratch = tempfile.mkdtemp(prefix="requal-test-")
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    return copy_sample(name, Path(scratch))


def as_the_app(call, *arguments):
    """Call the engine as the app does, so that its messages name no flag."""
    context = copy_context()
    context.run(IN_THE_APP.set, True)
    return context.run(call, *arguments)


def draft(name="invoices"):
    return _draft(name)


def judged(name="invoices"):
    return _judged(name)


@cache
def _draft(name):
    return as_the_app(load, Request(_scratch_copy(name)))


@cache
def _judged(name):
    study = Study(_scratch_copy(name))
    study.freeze("release-owner")
    return as_the_app(load, Request(study.folder), study)


class User:
    def __init__(self, app, pilot):
        self.app, self.pilot = app, pilot

    async def _finish_jobs(self):
        await self.pilot.pause(0)
        while running := [worker for worker in self.app.workers if not worker.is_finished]:
            await asyncio.gather(*(w.wait() for w in running), return_exceptions=True)
            await self.pilot.pause(0)

    async def _come_to_rest(self):
        async with asyncio.timeout(60):
            await self._finish_jobs()
            await self.pilot.pause()
            if self.app.crash:
                raise self.app.crash
            if self.app.is_loading or any(not w.is_finished for w in self.app.workers):
                await self._come_to_rest()

    async def settle(self):
        """Wait until no job is running and the screen is drawn. Drawing a row can start a job."""
        await self._come_to_rest()
        self.app.screen._compositor.render_full_update()
        await self.pilot.pause(0)
        if any(not worker.is_finished for worker in self.app.workers):
            await self._come_to_rest()

    def _send(self, key):
        """As `Pilot.press`, without its two waits for an idle CPU after each key."""
        if len(key) == 1:
            self.app.post_message(Key(_character_to_key(key), key))
        else:
            self.app.post_message(Key(key, key_to_character(key)))

    async def press(self, *keys):
        for position, key in enumerate(keys):
            if position:
                await self._come_to_rest()
            self._send(key)
        await self.settle()

    async def type(self, text):
        """All at once, as a fast typist does."""
        for character in text:
            self._send(character)
        await self.settle()

    async def paste(self, text):
        self.app.post_message(Paste(text))
        await self.settle()

    async def command(self, words):
        """Run the palette's best match for `words`."""
        await self.press("ctrl+p")
        self.app.screen.query_one("Input").value = words
        await self.settle()
        await self.press("enter")

    async def click(self, words):
        """Click the first place where `words` are drawn."""
        y, line = next((y, line) for y, line in enumerate(self.lines) if words in line)
        await self.pilot.click(offset=(line.index(words), y))
        await self.settle()

    async def resize(self, width, height):
        await self.pilot.resize_terminal(width, height)
        await self.settle()

    @property
    def lines(self):
        return [strip.text.rstrip() for strip in self.app.screen._compositor.render_strips()]

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def prose(self):
        """The drawn text with each run of white space as one space, for wrapped sentences."""
        return " ".join(self.text.split())

    @property
    def toasts(self):
        return [note.message for note in self.app._notifications]

    def sees(self, name):
        """Assert that the screen is as snapshots/NAME.txt has it. REQUAL_SNAPSHOTS=write renews it.

        A snapshot shows that nothing changed by accident. Assert figures from their own source.
        """
        path, drawn = SNAPSHOTS / f"{name}.txt", TIME.sub("YYYY-MM-DD HH:MM UTC", self.text) + "\n"
        if os.environ.get("REQUAL_SNAPSHOTS") == "write":
            path.parent.mkdir(exist_ok=True)
            path.write_text(drawn, encoding="utf-8")
        assert drawn == path.read_text(encoding="utf-8")

    def line(self, words):
        """The first drawn line that holds `words`."""
        found = [line for line in self.lines if words in line]
        assert found, f"{words!r} is not on the screen:\n{self.text}"
        return found[0]


class Preloaded(RequalApp):
    """Opens on the session that is `ready`, without reading the files again."""

    CSS_PATH = Path(app_module.__file__).with_name("app.tcss")

    def on_start_screen_ready(self, message):
        message.prevent_default()
        self._loaded("", self.ready)


@asynccontextmanager
async def opened(target, *, view=None, selection=None, size=(80, 24), **how):
    """The app on a Session, a study's folder, Settings or None; `how` is as for `Request`."""
    if isinstance(target, Session):
        place = target.study.folder if target.study else target.settings
        app = Preloaded(Request(place, **how))
        app.ready = target
    else:
        app = RequalApp(None if target is None else Request(target, **how))
    app.animation_level = "none"
    async with app.run_test(size=size) as pilot:
        user = User(app, pilot)
        await user.settle()
        if view or selection:
            app.drill_down(view or app.view, selection)
            await user.settle()
        yield user
