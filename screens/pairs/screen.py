"""The Pairs screen, and what can be done with the row that is chosen on it."""

import re
from functools import partial
from pathlib import Path
from string import ascii_uppercase
from typing import ClassVar

from rich.table import Column, Table
from textual.app import SuspendNotSupported
from textual.binding import Binding

from requal_tui import text
from requal_tui.behaviour.holding import hold_to
from requal_tui.errors import BadInputError
from requal_tui.frozen import replace
from requal_tui.report.wording.behaviour import label_table
from requal_tui.triage.items.export import export, page, pager_command
from requal_tui.triage.notes import Subject

from ..dialogs.dialog import Page, Prompt, Sections, YesOrNo
from ..dialogs.saving import ask_to_save
from ..gate.signing import sign
from ..jobs import in_thread, job, progress, toast
from ..slices.words import background
from ..theme import flat
from ..view import Possible
from .browser import Browser
from .tree import cells_of

UNSAVED = "With no study, tags last only until you quit. Ctrl+S saves a study, and them in it."
HELP = """
## The cells

Each item is in one cell: it got **worse** (old ✓, new ✗) or **better**, or both runs pass it, or
both fail it. Click a cell, or use ← and →, to list its items. *Gaps* are items with missing
evidence. For refusals, errors, retries and time-outs, ✓ means that it did not happen.

Only the items on which the runs disagree say which is better. **McNemar's p** is the chance of a
split at least this uneven between worse and better, were the models equally good. It is not
adjusted for the number of slices; the finding on Slices is. With fractional scores, repeats or
clusters, the change and its 95% interval stand in its place, and any drop counts as worse.
Held-out items are counted in the cells but never listed.

## The tree

Under each requirement are the causes of its failures, the main one first. **old→new** counts
the items that each run fails in that way, in any cell; only those in the chosen cell are listed. An
output with two faults counts under the first. A count with `+` is from a sample. A cause is a lead
and no proof: the verdict rests on Slices and Gate.

**Changes** are traits of the outputs, such as their form, length or language, that differ between
the runs by more than chance, whether they pass or fail. Two samples of one model show any change
about one time in twenty at most. A change sets no verdict; `+` writes a requirement against it.

## The filter

Terms are joined by *and*; a `-` in front negates one.

- `refund`, `"two words"`, `/regex/`, `/regex/i`: in the id, input, expected answer or outputs.
- `id:` `input:` `expected:` `old:` `new:` `error:` `reason:` `tag:` look in one place.
- `tenant:acme`, `pages:>3`, `slice:NAME`: any field of the items.
- `fails:REQUIREMENT`, `cell:fixed`, `gap:missing`, `score:<0.5`, `latency:>5000`.
- `is:` `flaky`, `tagged`, `error`, `refused`, `retried` or `timeout`.

## The diff

`−` marks the old output's lines and `+` the new one's, with the changed words underlined; `✗` marks
the text that broke the requirement. JSON is compared by structure, and invisible characters are
spelled out. Tags never change a score.
"""


class PairsScreen(Browser):
    HELP = HELP
    CSS_PATH = "screen.tcss"
    BINDINGS: ClassVar = [
        Binding("right", "cell(1)", "Cell", key_display="←→", tooltip="List the next cell"),
        ("left", "cell(-1)"),
        Binding("enter", "open", "Open", tooltip="Open a branch or an item"),
        Binding("n", "step(1)", "Next", tooltip="Show the next item (N goes back)"),
        ("N", "step(-1)"),
        Binding("slash", "filter", "Filter", tooltip="Filter the items"),
        Binding("plus", "require", "Require", tooltip="Make this change a requirement"),
        Binding("full_stop", "repeat", "Repeat", tooltip="Show the next repeat"),
        Binding("t", "note", "Tag", tooltip="Tag it in your own words"),
        ("x", "tag('real regression')"),
        ("B", "tag('bad label')"),
        ("V", "tag('validator bug')"),
        Binding("E", "export", "Export", tooltip="Export the branch"),
        Binding("L", "labels", "Labels", tooltip="Show how the labels shifted"),
        Binding("z", "fold", "Unfold the input and equal lines", show=False),
        Binding("y", "copy", "Copy the item or the cause", show=False),
        Binding("o", "page(True)", "Open the new output in $PAGER", show=False),
        Binding("O", "page(False)", "Open the old output in $PAGER", show=False),
        Binding("s", "sign", "Sign for what is undecided", show=False),
        ("escape", "step_back", "Back"),
    ]

    def possible(self) -> Possible:
        row, detail, behaviour = self.chosen, self.item_view.detail, self.result.behaviour
        return {
            **dict.fromkeys(("step", "fold", "export", "page"), self.item_view.wanted),
            **dict.fromkeys(("note", "tag"), row and row.subject(self.notebook)),
            "cell": self.findings and cells_of(self.findings.sheet)[1:],
            "require": row and row.branch.change,
            "labels": behaviour and behaviour.labels,
            "repeat": detail and detail.repeats > 1,
            "sign": self.session.study,
            "step_back": self.is_full or self.is_filtering,
        }

    # Looking

    def in_full(self) -> Sections:
        return background(self.session)

    def action_fold(self) -> None:
        self.item_view.fold = not self.item_view.fold

    def action_repeat(self) -> None:
        self.item_view.next_repeat()

    def action_labels(self) -> None:
        behaviour = self.result.behaviour
        assert behaviour and behaviour.labels
        room = min(self.width, 100) - 20
        shift = label_table(behaviour.labels, max(room - 5 * len(behaviour.labels.labels), 16))
        titles = shift.titles
        rows = [[each.text for each in line.full_cells] for line in shift.lines]
        if len("  ".join([*titles, max(titles, key=len)])) > room:  # a letter stands for each label
            letters = dict(zip((row[0] for row in rows), ascii_uppercase, strict=False))
            titles = [letters.get(title, title) for title in titles]
            rows = [[f"{letters.get(name, ' ')} {name}", *counts] for name, *counts in rows]
        table = Table(*(Column(flat(title)) for title in titles), box=None, pad_edge=False)
        for row in rows:
            table.add_row(*map(flat, row))
        about = "\nItems by the old model's label (rows) and the new model's (columns).\n"
        Page("How the labels shifted", about, table).ask()

    action_sign = sign

    # Tags

    @property
    def _subject(self) -> Subject:
        subject = self.chosen and self.chosen.subject(self.notebook)
        assert subject
        return subject

    def action_tag(self, tag: str) -> None:
        self._put(self._subject, "" if self.notebook.tag_on(self._subject) == tag else tag)

    def action_note(self) -> None:
        subject = self._subject
        about = (
            "Your own words, or nothing to remove the tag. Outside this box, one key tags: "
            "x real regression, B bad label, V validator bug."
        )
        about += "" if self.notebook.folder else f"\n{UNSAVED}"
        title = f"Tag {text.one_line(str(subject), 50)}"
        Prompt(title, about, self.notebook.tag_on(subject) or "").ask(partial(self._put, subject))

    @job
    async def _put(self, subject: Subject, tag: str) -> None:
        if not (self.notebook.folder or self.notebook.notes):
            toast(self, UNSAVED)
        await in_thread(self.notebook.put, subject, tag)
        self.show_tags()

    # Taking things out

    @job
    async def action_require(self) -> None:
        session, change = self.session, self.chosen and self.chosen.branch.change
        assert change
        write = partial(hold_to, change, session.baseline, in_study=session.study is not None)
        path, name, table = await in_thread(write)
        said, rules = f"The requirement {name} is in {path}.", session.settings.requirements
        if session.study:
            toast(self, f"{said} The frozen study is unchanged.")
            return
        rules = replace(rules, tables={**rules.tables, name: table})
        settings = replace(session.settings, requirements=rules)
        question = YesOrNo("Score both runs with it?", said, "Score them", "Not now")
        question.ask(lambda _: self.shell.reload("slices", target=settings))

    def action_export(self) -> None:
        assert self.chosen
        session, listing = self.session, self.chosen.branch.listing

        def write(path: Path, overwrite: bool) -> None:
            if session.study:  # it knows of runs that the settings do not name
                session.study.guard_outputs([path], session.candidate)
            export(listing, self.notebook, path, overwrite=overwrite, progress=progress)

        about = (
            "A .jsonl or .csv file with each item's input, expected answer, both outputs, reason "
            "and note. It can serve as the items of another comparison."
        )
        name = re.sub(r"\W+", "-", f"{self.selection.slice.name[:40]} cases").strip("-")
        title = f"Export {text.counted(len(listing), 'item')}"
        ask_to_save(title, about, f"{name}.jsonl", write)

    @job
    async def action_copy(self) -> None:
        """An item is fetched again, since the one under the cursor may not be drawn yet."""
        wanted = self.item_view.wanted
        if wanted and self.chosen and self.chosen.is_item:
            detail = await in_thread(wanted.detail)
            self.copy(detail.as_json())
        else:
            super().action_copy()

    @job
    async def action_page(self, candidate: bool) -> None:
        assert self.item_view.wanted
        detail = await in_thread(self.item_view.wanted.detail)
        answer = detail.new if candidate else detail.old
        if not (answer and answer.text):
            toast(self, "There is no output to open.")
            return
        try:
            # An exception that left `suspend` would leave the app suspended, so none may.
            with self.app.suspend():
                try:
                    page(pager_command(), answer.text)
                except BadInputError as error:
                    toast(self, str(error), error=True)
        except SuspendNotSupported:
            toast(self, "This terminal cannot hand over to a pager.", error=True)
