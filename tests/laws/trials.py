"""Seeded, synthetic trials near the edge of a verdict, judged through the public API alone.

REQUAL_SEEDS multiplies how many are tried.
"""

import os
import random
from dataclasses import dataclass
from itertools import count

import tomli_w

import requal_tui as requal
from requal_tui.frozen import replace
from requal_tui.study.study import Study
from tests.studies import write

SIGNED = {"signer": "release-owner", "reason": "agreed in review"}
_folders = count()


def seeds(usual):
    return range(usual * int(os.environ.get("REQUAL_SEEDS", "1")))


@dataclass(frozen=True)
class Trial:
    old: list
    new: list
    gate: dict
    labels: list | None = None
    """A table of people's labels on every item."""

    def with_new(self, change):
        """With each of the candidate's rows changed, or left out where `change` gives None."""
        return replace(self, new=[row for row in map(change, self.new) if row is not None])

    def labels_as_results(self):
        """With the labels in place of the judge's grades. A request's error stays an error."""
        old, new = (
            [
                row if "error" in row else row | {"passed": label[side]}
                for row, label in zip(rows, self.labels, strict=True)
            ]
            for side, rows in (("incumbent", self.old), ("candidate", self.new))
        )
        return Trial(old, new, self.gate)

    def saved(self, root):
        folder = root / f"trial-{next(_folders)}"
        folder.mkdir()
        write(folder / "old.jsonl", self.old)
        write(folder / "new.jsonl", self.new)
        (folder / "gate.toml").write_text(tomli_w.dumps(self.gate))
        if self.labels:
            write(folder / "labels.jsonl", self.labels)
        return folder

    def compared(self, root, *rivals, gate=True, fail_on=False):
        """The result of `compare` for this candidate. `rivals` are other candidates' rows."""
        folder = self.saved(root)
        others = [write(folder / f"rival{n}.jsonl", rows) for n, rows in enumerate(rivals)]
        found = requal.compare(
            folder / "old.jsonl",
            folder / "new.jsonl",
            *others,
            by="lang",
            gate=folder / "gate.toml" if gate else None,
            fail_on="regression" if fail_on else None,
            labels=folder / "labels.jsonl" if self.labels else None,
        )
        return found.candidates["new"] if rivals else found

    def compare(self, *given, **named):
        """Its JSON, which takes longer than its verdict does."""
        return self.compared(*given, **named).to_dict()

    def frozen(self, root, settings=""):
        folder = self.saved(root)
        runs = '[runs]\nincumbent = "old.jsonl"\ncandidate = "new.jsonl"\n'
        (folder / "requal.toml").write_text(f'{runs}[slices]\nby = ["lang"]\n{settings}')
        Study(folder).freeze(SIGNED["signer"])  # the engine's, which spares it the forecast
        return requal.Study(folder)


def trial(seed, *, labelled=False):
    """One large slice, a small one and three tiny ones, of which one or none has a fault."""
    rng = random.Random(seed)
    sizes = {"en": rng.choice([250, 500]), "de": rng.choice([30, 60]), "ja": 6, "ko": 8, "th": 5}
    fault = rng.choice(["none", "de", "de", "tiny", "check", "cost", "latency", "all"])
    loss = {"de": {"de": rng.uniform(0.1, 0.3)}, "tiny": {"ja": 0.9, "ko": rng.random()}}
    loss["all"] = dict.fromkeys(sizes, rng.uniform(0.01, 0.06))
    errors, noise = rng.choice([0, 0, 0.01]), rng.choice([0.01, 0.04])
    dearer, slower = (rng.uniform(1.2, 3) if fault == each else 1 for each in ("cost", "latency"))
    old, new = [], []
    for lang, size in sizes.items():
        for n in range(size):
            item = {"id": f"{lang}-{n}", "lang": lang}
            before = rng.random() < 0.9
            after = rng.random() < 0.9 if rng.random() < 5 * noise else before
            after &= rng.random() >= loss.get(fault, {}).get(lang, 0)
            polite = not (fault == "check" and lang == "de" and rng.random() < 0.25)
            old.append(item | _answer(rng, "old", before, True, errors, 1, 1))
            new.append(item | _answer(rng, "new", after, polite, errors, dearer, slower))
    labels = None
    if labelled:
        harm = rng.choice([0, 0, 0.05, 0.2])
        labels = [
            {
                "id": row["id"],
                "incumbent": (good := rng.random() < 0.9),
                "candidate": good != (rng.random() < 0.02) and rng.random() >= harm,
            }
            for row in old
        ]
    return Trial(old, new, _gate(rng), labels)


def _answer(rng, model, passed, polite, errors, dearer, slower):
    usage = {"cost": dearer * rng.uniform(1, 1.2), "latency_ms": slower * rng.uniform(400, 600)}
    if rng.random() < errors:
        return {"model": model, "error": "overloaded", **usage}
    return {"model": model, "passed": passed, "checks": {"polite": polite}, **usage}


def _gate(rng):
    gate = {"looks": rng.choice([1, "any"]), "aggregate": {"max_regression": 0.1}}
    if rng.random() < 0.8:
        limit = rng.choice([0.02, 0.05, 0.15])
        gate["per_slice"] = {"default": {"max_regression": limit, "alarm_only": True}}
        if rng.random() < 0.5:
            gate["pool"] = [["ja", "ko", "th"]]
    if rng.random() < 0.5:
        gate["requirements"] = {"polite": {"max_regression": 0.1}}
    if rng.random() < 0.4:
        gate["cost"] = {"max_increase_per_request": rng.choice([0.3, 4]), "alarm_only": True}
    if rng.random() < 0.4:
        gate["latency"] = {rng.choice(["p50_ms_max", "p95_ms_max"]): 2000}
    return gate
