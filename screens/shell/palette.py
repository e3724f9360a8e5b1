"""The command palette: every action of every screen, each slice, and each candidate."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator
from functools import partial
from inspect import isawaitable

from textual.actions import parse
from textual.binding import Binding
from textual.dom import DOMNode

from ..app import VIEWS, RequalApp, view_class
from ..dialogs.picker import Choice, Picker
from ..jobs import toast
from ..session import Selection, Session
from .keys import bindings_on, described_bindings, meaning
from .samples import SAMPLES

Command = Choice[Callable[[], object]]


def open_palette(app: RequalApp) -> None:
    async def run(command: Callable[[], object]) -> None:
        if isawaitable(outcome := command()):
            await outcome

    def chosen(command: Callable[[], object] | None) -> None:
        if command:  # it runs once the palette has gone, on the screen that was under it
            app.call_later(run, command)

    app.push_screen(Picker("Commands", list(_commands(app)), "Type a command or a slice"), chosen)


def _commands(app: RequalApp) -> Iterator[Command]:
    if app.in_view:
        yield from _keyed(app, bindings_on(app.in_view))
        yield from (Choice(label, call) for label, call in app.in_view.palette_commands())
    everywhere = (b for b in described_bindings(type(app)) if b.action != "palette")
    yield from _keyed(app, ((app, binding) for binding in everywhere))
    if app.session:
        yield from _candidates(app, app.session)
        yield from _on_other_screens(app, app.session)
    for name in SAMPLES:
        yield Choice(f"Open the sample {name}", partial(app.action_open_sample, name))
    if app.session and app.selection:
        for piece in app.session.baseline.slicing.slices:
            show = partial(app.drill_down, "slices", Selection(piece, app.selection.requirement))
            yield Choice(f"Slice {piece.name}", show, piece.axis)


def _keyed(app: RequalApp, bindings: Iterator[tuple[DOMNode, Binding]]) -> Iterator[Command]:
    for node, binding in bindings:
        _, action, parameters = parse(binding.action)
        if node.check_action(action, parameters):
            call = partial(app.run_action, binding.action, node)
            yield Choice(meaning(binding), call, app.get_key_display(binding))


def _candidates(app: RequalApp, session: Session) -> Iterator[Command]:
    shown = session.result.comparison.name if session.result else None
    for name in session.settings.candidates if session.frozen else ():
        if name != shown:
            label = f"Switch candidate: judge {name}"
            yield Choice(label, partial(app.switch_candidate, name), "the ledger records it")


def _on_other_screens(app: RequalApp, session: Session) -> Iterator[Command]:
    for view in VIEWS:
        kind, name = view_class(view), view.replace("_", " ").capitalize()
        if view != app.view and (session.result or not kind.NEEDS_RESULT):
            for binding in described_bindings(kind):
                if binding.key != "escape":
                    go = partial(_go_and_act, app, view, binding)
                    yield Choice(f"{name}: {meaning(binding)}", go, app.get_key_display(binding))


def _go_and_act(app: RequalApp, view: str, binding: Binding) -> None:
    app.drill_down(view)
    screen = app.in_view
    assert screen

    async def act() -> None:
        await screen.wait_for_refresh()
        while jobs := [w for w in app.workers if screen in w.node.ancestors_with_self]:
            await asyncio.gather(*(job.wait() for job in jobs), return_exceptions=True)
            await screen.wait_for_refresh()
        if screen.is_active:
            screen.call_later(take)

    async def take() -> None:
        if not await app.run_action(binding.action, screen):
            toast(app, f"Not possible now: {meaning(binding)}")

    app.run_worker(act(), group="palette")
