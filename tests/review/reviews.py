"""Synthetic runs whose outputs say whether they are good, and a reviewer who reads that."""

from requal_tui.config.options import settings_from
from requal_tui.study.comparing import compare_runs
from tests.studies import write


def lenient_runs(good=60, caught=10, missed=20, fixed=10, tied=0):
    """The judge passes `missed` of the candidate's failures."""
    kinds = [("good", "good", 1, 1)] * good + [("good", "bad", 1, 0)] * caught
    kinds += [("good", "bad", 1, 1)] * missed + [("bad", "good", 0, 1)] * fixed
    old, new = [], []
    for n, (before, after, *grades) in enumerate(kinds + [("good", "good", 1, 1)] * tied):
        outputs = f"{before} answer {n}", f"{after} {'reply' if n < len(kinds) else 'answer'} {n}"
        item = {"id": f"q{n}", "input": f"question {n}", "lang": ("en", "de")[n % 2]}
        for rows, model, output, grade in zip(
            (old, new), ("old-1", "new-2"), outputs, grades, strict=True
        ):
            rows.append(item | {"model": model, "output": output, "passed": bool(grade)})
    return old, new


def files(folder, old, new):
    return str(write(folder / "old.jsonl", old)), str(write(folder / "new.jsonl", new))


def comparison_of(folder, old, new, **options):
    runs = dict(zip(("incumbent", "candidate"), files(folder, old, new), strict=True))
    return compare_runs(settings_from(runs, {"by": "lang"} | options)).comparison


def truth(pair):
    return pair.a.startswith("good"), pair.b.startswith("good")


def label_first(review, count, by="first-reviewer", **aim):
    pairs = [review.show(item) for item in review.queue(**aim)[:count]]
    review.record([review.label(pair.id, truth(pair), by) for pair in pairs])
    return pairs
