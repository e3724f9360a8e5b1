"""The Pairs screen, and what can be done with the row that is chosen on it."""

import re
from functools import partial

from textual.app import SuspendNotSupported

from requal_tui import text
from requal_tui.behaviour.holding import hold_to
from requal_tui.errors import BadInputError
from requal_tui.frozen import replace
from requal_tui.triage.items.export import export, page, require_suffix
from requal_tui.triage.notes import Subject

from ..dialogs import Page, Prompt, Sections, YesOrNo
from ..gate.signing import sign
from ..jobs import in_thread, job, progress, toast
from ..saving import ask_to_save
from ..slices.words import background
from ..theme import flat
from ..view import Possible, keys
from .browser import Browser
from .tree import cells_of

UNSAVED = "With no study, tags last only until you quit. Ctrl+S saves a study, and them in it."


class PairsScreen(Browser):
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
    BINDINGS = keys(
        ("right", "cell(1)", "Cell", "List the next cell"),
        ("left", "cell(-1)"),
        ("enter", "open", "Open", "Open a branch or an item"),
        ("n", "step(1)", "Next", "Show the next item (N goes back)"),
        ("N", "step(-1)"),
        ("slash", "filter", "Filter", "Filter the items"),
        ("plus", "require", "Require", "Make this change a requirement"),
        ("full_stop", "repeat", "Repeat", "Show the next repeat"),
        ("t", "note", "Tag", "Tag it in your own words"),
        ("x", "tag('real regression')"),
        ("B", "tag('bad label')"),
        ("V", "tag('validator bug')"),
        ("E", "export", "Export", "Export the branch"),
        ("L", "labels", "Labels", "Show how the labels shifted"),
        ("z", "fold", "", "Unfold the input and equal lines"),
        ("y", "copy", "", "Copy the item or the cause"),
        ("o", "page(True)", "", "Open the new output in $PAGER"),
        ("O", "page(False)", "", "Open the old output in $PAGER"),
        ("s", "sign", "", "Sign for what is undecided"),
        ("escape", "step_back", "Back"),
    )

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
        view = self.item_view
        if view.wanted and view.detail:
            at = view.detail.repeat if view.wanted.repeat is None else view.wanted.repeat
            view.wanted = replace(view.wanted, repeat=at + 1)

    def action_labels(self) -> None:
        labels = self.result.behaviour and self.result.behaviour.labels
        assert labels
        lines = map(flat, labels.moves() or ["None moved."])
        about = "\nThe items that went from one label to another, of those that had the first.\n"
        Page("How the labels shifted", about, *lines).ask()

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
        listing = self.chosen.branch.listing
        write = partial(export, listing, self.notebook, progress=progress)
        about = (
            "A .jsonl or .csv file with each item's input, expected answer, both outputs, reason "
            "and note. It can serve as the items of another comparison."
        )
        name = re.sub(r"\W+", "-", f"{self.selection.slice.name[:40]} cases").strip("-")
        title = f"Export {text.counted(len(listing), 'item')}"
        ask_to_save(self.session, title, about, f"{name}.jsonl", require_suffix, write)

    @job
    async def action_copy(self) -> None:
        """Copy the cause, or the item. That is fetched again, since it may not be drawn yet."""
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
                    page(answer.text)
                except BadInputError as error:
                    toast(self, str(error), error=True)
        except SuspendNotSupported:
            toast(self, "This terminal cannot hand over to a pager.", error=True)
