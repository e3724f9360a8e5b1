"""The part of the app that opens things, and asks what that needs."""

from __future__ import annotations

import gc
import tempfile
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from requal_tui.config import INCUMBENT, Settings
from requal_tui.files import unused_name
from requal_tui.frozen import replace

from ..dialogs import Prompt, YesOrNo, unless_lost
from ..jobs import cancel_job, in_thread, job, progress
from ..routes import ROUTES
from ..session import Question, Request, Selection, Session, Way
from ..start.screen import StartScreen
from ..widgets.frame import doubt_lines
from .navigator import Navigator, view_class

if TYPE_CHECKING:
    from requal_tui.study.study import FurtherLook
    from requal_tui.triage.notes import Notebook
    from sample_runs import copy_sample  # the folder's name; mypy knows no other
else:
    from requal_tui.sample_runs import copy_sample

Run = tuple[Path, str | None]
"""A file, and the model in it."""


class Opener(Navigator):
    signer = ""
    """Whoever signed last."""

    def __init__(self, request: Request | None = None, *, trust: bool = False) -> None:
        """`trust` applies to whatever is opened later, from inside the app."""
        super().__init__()
        self.request, self.trust, self.is_loading = request, trust, request is not None
        self.notebooks: dict[object, Notebook] = {}
        """The tags on each study or pair of runs that has been open."""
        self._seen: set[Run] = set()
        """The runs whose results have been on screen, for the ledger of a later study."""
        self._scratch = ExitStack()

    def on_start_screen_ready(self) -> None:
        """Draw the first frame, and only then import the engine, which would delay it."""
        if self.request:
            self.start.show_loading()
        else:
            self.start.show_menu()
        self.call_after_refresh(self.reload if self.request else self._import_questions)

    @job
    async def _import_questions(self) -> None:
        """Import what the first question needs, while the user chooses."""
        await in_thread(import_module, "..start.dialog", __package__, hold=False)

    def on_unmount(self) -> None:
        self._scratch.close()

    # Loading

    def open(self, request: Request) -> None:
        """Close what is open, and load the request. Ask first if that would lose work."""
        unless_lost(self.unsaved, "Go on", partial(self._load_anew, request))

    @job
    async def action_open_sample(self, name: str) -> None:
        scratch = tempfile.TemporaryDirectory(prefix="requal-", ignore_cleanup_errors=True)
        folder = await in_thread(copy_sample, name, Path(self._scratch.enter_context(scratch)))
        self.open(Request(folder, demo=True))

    def _load_anew(self, request: Request) -> None:
        self.close_session()
        self.request = request
        self.reload(results_seen=request.creates and self._has_seen(request.settings))

    def reload(self, then: str = "", agreed: FurtherLook | None = None, **changes: object) -> None:
        """Load again with these `changes` to the request, and show `then` if it was judged."""
        assert self.request
        self.request, self.is_loading = replace(self.request, **changes), True
        if self.in_view is None:
            self.start.show_loading()
        self._load(self.request, then, agreed)

    action_reload = reload

    def action_cancel_load(self) -> None:
        cancel_job(self._load)
        self._failed("Loading was cancelled.")

    @job
    async def _load(self, request: Request, then: str, agreed: FurtherLook | None) -> None:
        study = self.session.study if self.session else None

        def load() -> Session | Question:
            from .loading import load_or_ask

            return load_or_ask(request, study, agreed)

        found = await in_thread(load, failed=self._failed, label="Loading")
        if isinstance(found, Question):
            self._failed(found.why, partial(self.ask, request, found))
            return
        if request.creates and found.study:  # go on with the study that was just made
            self.request = Request(found.study.folder, request.trust)
            self._carry_notes(_files(request.settings), found.study.folder)
        self._loaded(then, found)

    @job
    async def _carry_notes(self, files: frozenset[str], folder: Path) -> None:
        if notes := self.notebooks.get(files):
            await in_thread(notes.carry_into, folder)
            del self.notebooks[files]

    def _loaded(self, then: str, session: Session) -> None:
        was_judged = self.session and self.session.result
        if not was_judged and (session.review or session.lineup):
            then = "review" if session.review else "candidates"
        self.is_loading = False
        shown = session.settings.candidates if session.result else ()
        self._saw(session.settings, (INCUMBENT, *shown))
        self.show_session(session, self.selection if was_judged else None, then)
        self.work_ahead()
        if session.problem:
            self.typed.clear()
        if further := session.further_look:
            about = (
                f"The candidate has new results. Judging them spends {further}, which "
                f"{further.price}. The ledger records it. If the run is not finished, wait."
            )
            question = YesOrNo("Spend a look?", about, "Judge them", "Not now")
            question.ask(lambda _: self.reload("slices", further))
        elif session.question:
            self.action_doubts()

    @job
    async def work_ahead(self) -> None:
        """Do now what would keep a key waiting: import the screens, and find Pairs' causes."""
        await in_thread(_import_screens, hold=False)
        from requal_tui.triage.items.tree import work_ahead

        result, chosen = self.session and self.session.result, self.selection
        if result and self.view != "pairs":
            await in_thread(
                work_ahead, result, chosen.slice, chosen.requirement, progress, hold=False
            )

    def _failed(self, problem: str, then: Callable[[], None] = lambda: None) -> None:
        """Go back to the start screen: what was shown may no longer match the files."""

        def close() -> None:
            self.close_session()
            self.start.show_menu(problem)
            then()

        self.is_loading = False
        self.typed.clear()
        unless_lost(self.unsaved, "Go on", close, problem)

    def open_candidate(self, name: str) -> None:
        """Show a candidate at its worst slice, judging it first if it has not been."""
        lineup = self.session.lineup if self.session else None
        if lineup and name not in lineup.absent:
            self.show_candidate(name, None)
            self.drill_down(self.home)
        else:
            self.reload("slices", candidate=name)

    def show_candidate(self, name: str | None, wanted: Selection | None) -> None:
        assert self.request and self.session
        self.request = replace(self.request, opened=name)
        self.show_session(self.session.opening(name), wanted)

    # What closing would lose

    @property
    def notebook(self) -> Notebook:
        """The tags on what is open."""
        from requal_tui.triage.notes import Notebook

        assert self.session
        folder = self.session.study.folder if self.session.study else None
        return self.notebooks.setdefault(folder or _files(self.session.settings), Notebook(folder))

    @property
    def unsaved(self) -> list[str]:
        return [words for view in self._views.values() for words in view.unsaved()]

    # Asking

    def _saw(self, settings: Settings, sides: Iterable[str]) -> None:
        self._seen |= _runs(settings, sides)

    def _has_seen(self, settings: Settings) -> bool:
        return any(
            file == other and (model == its or not model or not its)
            for file, model in _runs(settings, settings.candidates)
            for other, its in self._seen
        )

    def on_start_screen_chosen(self, message: StartScreen.Chosen) -> None:
        request = Request(message.target, self.trust)
        if isinstance(message.target, Path):
            self.open(request)
        else:
            self._offer_ways(request, message.target)

    def action_save_study(self) -> None:
        assert self.request and self.session
        self._offer_ways(self.request, self.session.settings)

    def _offer_ways(self, request: Request, settings: Settings) -> None:
        from ..start.questions import ways_on

        self.ask(request, ways_on(settings, seen=self._has_seen(settings)))

    def action_doubts(self) -> None:
        from ..gate.signing import choose
        from ..start.questions import from_hints, output_question

        session = self.session
        assert self.request and session
        doubts = session.result.comparison.doubts if session.result else session.baseline.doubts
        why = "\n".join(map(" ".join, doubt_lines(session)))
        answers = from_hints(hint for doubt in doubts for hint in doubt.hints)
        unsigned = [ruling for ruling in session.undecided if ruling.criterion.is_doubt]
        if self.in_view and session.study and unsigned:
            about = "The ledger records who accepted it and why, and it then bars no pass."
            answers.append(Way("Sign for it", about, act=partial(choose, self.in_view, unsigned)))
        settings = session.study.settings() if session.study else session.settings
        question = Question(settings, why or "Nothing is in doubt.", answers, "" if why else "id")
        if not why:
            question = output_question(session.baseline, settings) or question
        self.ask(self.request, session.question or question)

    def ask(self, request: Request, question: Question) -> None:
        """Put the question, and open the request as the answer has changed it."""
        from ..start.dialog import MappingDialog

        settings, is_study = question.settings, isinstance(request.target, Path)
        request = replace(request, folder=request.folder or unused_name("study{}"))
        sides = [INCUMBENT]
        if question.why and not (request.creates or is_study):
            sides += settings.candidates[:1]

        def answered(answer: Request) -> None:
            same = replace(answer, target=request.target)
            if not is_study:
                self.open(answer)
            elif answer.settings == settings:
                self.open(same)
            else:
                unless_lost(
                    self.unsaved, "Go on", partial(self._change_study, same, answer.settings)
                )

        MappingDialog(request, question, sides, partial(self._saw, settings, sides)).ask(answered)

    @job
    async def _change_study(
        self, request: Request, wanted: Settings, signer: str | None = None
    ) -> None:
        """Write the settings, and load again. For a frozen study, first ask for the `signer`."""
        from requal_tui.study.answering import read_as
        from requal_tui.study.study import Study

        from ..gate.signing import usual_signer

        study = Study(wanted.folder, trust=request.trust)
        if signer is None and study.history().frozen:
            about = (
                "The gate is frozen, so the ledger records this as an amendment, and any undecided "
                "limit may need signing for again. Who signs?"
            )
            prompt = Prompt("Sign the amendment", about, self.signer or usual_signer(study.folder))
            prompt.ask(partial(self._change_study, request, wanted))
            return
        self.signer = signer or self.signer
        await in_thread(read_as, study, wanted, signer or "")
        self._load_anew(request)


def _import_screens() -> None:
    import_module("rich.markdown")
    for view in ROUTES:
        view_class(view)
    # At the threshold that suits a load, one collection takes over 100 ms.
    gc.set_threshold(20_000)


def _files(settings: Settings) -> frozenset[str]:
    """Return the runs' files, without the models that loading adds to a file that holds both."""
    return frozenset(location.partition("::")[0] for location in settings.runs.values())


def _runs(settings: Settings, sides: Iterable[str]) -> set[Run]:
    from requal_tui.runs import run_files, split_location

    return {
        (file.resolve(), split_location(settings.runs[side])[1])
        for side in sides
        for file in run_files(settings.runs[side], folder=settings.folder)
    }
