"""A review from Python, or from the command line without the app."""

from pathlib import Path
from typing import Literal, Unpack

from requal_tui import text
from requal_tui.api.results import Json, Receipt
from requal_tui.api.runs import Keywords, settings_of
from requal_tui.comparison import WHOLE
from requal_tui.config import FilePath, ReviewOptions, RunLike, Settings
from requal_tui.errors import BadInputError
from requal_tui.frozen import asdict, replace
from requal_tui.report.json import reviewed_json
from requal_tui.report.wording import review as wording
from requal_tui.review import sheets
from requal_tui.review.pairs import Pair
from requal_tui.review.review import Opinion
from requal_tui.review.store import Mode
from requal_tui.study.comparing import compare_all
from requal_tui.study.reviewing import open_review
from requal_tui.study.study import Study

TO_FILL = {Mode.GRADE: "a_ok and b_ok with yes or no", Mode.PREFER: "better with a, b or same"}


class Review:
    """Blind pairs to label, as `requal review` gives them. Each answer is on disk at once."""

    def __init__(
        self,
        old: RunLike,
        new: RunLike | None = None,
        *,
        labels: FilePath,
        prefer: bool | None = None,
        seed: int | None = None,
        slice: str | None = None,
        reviewer: str | None = None,
        trust: bool = False,
        **options: Unpack[Keywords],
    ) -> None:
        """Of two runs, with the labels kept in the file `labels`. See also `Study.review`."""
        asked = ReviewOptions(Path(labels), prefer, seed, slice, reviewer)
        self._open(settings_of(old, new, options), asked, None, trust)

    @classmethod
    def of(
        cls,
        target: Study | Path | Settings,
        options: ReviewOptions,
        candidate: str | None,
        *,
        trust: bool = False,
    ) -> "Review":
        """Return a review for the command or for `Study`, which have their settings already."""
        opened = cls.__new__(cls)
        if isinstance(target, Path):
            target = Study(target, trust=trust)
        opened._open(target, options, candidate, trust)
        return opened

    def _open(
        self, target: Study | Settings, options: ReviewOptions, candidate: str | None, trust: bool
    ) -> None:
        self._options, self._study = options, target if isinstance(target, Study) else None
        if isinstance(target, Study):
            # A review opens the candidate, so the ledger records it; but it spends no further look.
            self._result = target.check_one(candidate)
        else:
            self._result, *others = compare_all(target, trust=trust)
            if others:
                raise BadInputError("a review is of one candidate; name two runs, or FILE::MODEL")
        self._review = open_review(self._result, options, self._study)
        slicing = self._result.comparison.baseline.slicing
        self._slice = slicing.find(options.slice) if options.slice else WHOLE

    def next_pair(self) -> Pair | None:
        """Return its `id`, `input`, `expected`, `a` and `b`; None once every pair has a label."""
        return self._review.next_pair(self._options.by, self._slice)

    def grade(self, pair: Pair, *, a_ok: bool, b_ok: bool, remark: str = "") -> None:
        """Record whether each output of a pair is acceptable."""
        self._answer(pair, (a_ok, b_ok), remark, Mode.GRADE)

    def prefer(self, pair: Pair, better: Literal["a", "b", "same"], *, remark: str = "") -> None:
        """Record which output of a pair is the better."""
        if better not in ("a", "b", "same"):
            raise BadInputError('better is "a", "b" or "same"')
        self._answer(pair, (better == "a", better == "b"), remark, Mode.PREFER)

    def skip(self, pair: Pair, *, remark: str = "") -> None:
        """Leave a pair unanswered, which counts at its worst."""
        self._answer(pair, None, remark, self._review.mode)

    def _answer(self, pair: Pair, answer: Opinion, remark: str, mode: Mode) -> None:
        """Record an answer. Raise BadInputError if it is of another mode, or on another pair."""
        if mode is not self._review.mode:
            raise BadInputError(f"this review takes {self._review.mode}(), not {mode}()")
        item = self._review.pairs.positions.get(pair.id)
        if item is None or self._review.show(item) != pair:
            raise BadInputError("that pair is not of these runs")
        self._review.answer(pair.id, answer, self._options.by, remark)

    def undo(self) -> Pair | None:
        """Take back this reviewer's last answer, and return its pair."""
        return self._review.undo(self._options.by)

    def export_sheet(self, path: FilePath, n: int | None = None) -> Receipt:
        """Write the next `n` pairs as CSV; by default, enough for the coming round."""
        if n is not None and n < 1:
            raise BadInputError("n is the number of pairs, from 1 up")
        count = sheets.export_sheet(self._review, Path(path), n, self._options.by, self._slice)
        fill = TO_FILL[self._review.mode]
        wrote = f"Wrote {text.counted(count, 'pair')} to {path}. Fill in {fill}, then --import it."
        return self._receipt({"exported": count}, wrote)

    def import_sheet(self, path: FilePath) -> Receipt:
        """Take a sheet's answers. With no reviewer named, they go under the file's name."""
        sheet = sheets.read_sheet(self._review, Path(path))
        if (mode := sheets.mode_of(sheet)) is not self._review.mode:
            options = replace(self._options, prefer=mode is Mode.PREFER)
            self._review = open_review(self._result, options, self._study)
        imported = sheets.import_sheet(
            self._review, sheet, self._options.reviewer or Path(path).name
        )
        return self._receipt({"imported": asdict(imported)}, wording.imported_sentence(imported))

    def status(self) -> Receipt:
        """Return how far the review has come, what its last round found, and whether to stop."""
        self._review.refresh()
        return self._receipt({})

    def _receipt(self, done: Json, *said: str) -> Receipt:
        """Return a receipt of what was `done` and `said`, and of how far the review has come."""
        review = self._review
        standing, last = review.standing(self._slice), review.last_round(self._slice)
        reviewed = review.reviewed(by_rounds=self._study is not None)
        lines = [*said, f"Labelled: {wording.progress_words(standing)}."]
        if last:
            lines += wording.round_sentences(last, standing)
        else:
            lines.append(wording.plan_sentence(standing))
        if review.labels or reviewed.void:
            lines += wording.label_sentences(reviewed)
        progress = {
            "answered": standing.answered,
            "planned": standing.planned,
            "rounds": [each.size for each in standing.rounds],
            "within_limit": last and last.within_limit,
        }
        shown = reviewed_json(reviewed, self._result)
        return Receipt(done | {"progress": progress, "reviewed": shown}, lines)
