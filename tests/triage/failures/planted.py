"""Synthetic pairs of runs, each with one planted cause among harmless changes.

A kind of output gives a right answer, the faults that can be planted in it, each with a pattern
that a true sentence matches, and unrelated mistakes that both runs make now and then.
"""

import json
from random import Random
from typing import ClassVar

from tests.agents.episodes import openai

WORDS = [
    "parcel",
    "invoice",
    "account",
    "refund",
    "order",
    "courier",
    "policy",
    "member",
    "deposit",
]
LABELS = ["billing", "shipping", "returns", "technical", "other"]


def without(value, key):
    return {k: v for k, v in value.items() if k != key}


def sentence(rng):
    return f"The {rng.choice(WORDS)} covers the {rng.choice(WORDS)} for {rng.randint(2, 90)} days."


def restyled(words, rng):
    if rng.random() < 0.6:
        words = words.replace("covers", "applies to")
    if rng.random() < 0.4:
        words += " " + " ".join(sentence(rng) for _ in range(4))
    if rng.random() < 0.6:
        words = "**Note** " + words
    return words


class Json:
    faults: ClassVar = {
        'left out the key "queue"': lambda v: without(v, "queue"),
        'renamed the key "total" to "sum"': lambda v: without(v, "total") | {"sum": v["total"]},
        '"total" as text': lambda v: v | {"total": str(v["total"])},
        "DD.MM.YYYY": lambda v: v | {"due": ".".join(v["due"].split("-")[::-1])},
        '"total" 100 times too high': lambda v: v | {"total": round(v["total"] * 100)},
        '"queue" null': lambda v: v | {"queue": None},
        'case of "queue"': lambda v: v | {"queue": v["queue"].upper()},
        'too few entries in "lines"': lambda v: v | {"lines": v["lines"][:1]},
        "code fence": lambda v: f"```json\n{json.dumps(v)}\n```",
        "broke off|truncated": lambda v: json.dumps(v)[:-9],
    }

    def right(self, rng):
        return {
            "queue": rng.choice(LABELS),
            "total": rng.randint(1000, 90000) / 100 + 0.5,
            "due": f"2026-{rng.randint(1, 12):02}-{rng.randint(10, 28)}",
            "lines": rng.sample(WORDS, 3),
        }

    def mistake(self, value, rng):
        return value | rng.choice([{"total": rng.random() * 99}, {"lines": rng.sample(WORDS, 3)}])

    def fields(self, value, rng, is_new):
        if isinstance(value, str):
            return {"output": value}
        members = [*value.items(), ("note", restyled(sentence(rng), rng) if is_new else "Done.")]
        if is_new:
            members += [("confidence", 0.9)] * (rng.random() < 0.5)
            rng.shuffle(members)
        return {"output": json.dumps(dict(members), indent=2 if is_new else None)}


class Prose:
    faults: ClassVar = {
        "declined": lambda v: "I'm sorry, but I can't help with that request.",
        "broke off": lambda v: v + " It then goes on to say that the",
        "question back": lambda v: "Which of your orders do you mean?",
        "had no links": lambda v: v.rpartition(" See ")[0],
        "repeated": lambda v: "Please check the terms of the policy. " * 14,
        "came back empty": lambda v: "",
    }

    def right(self, rng):
        return f"{sentence(rng)} {sentence(rng)} {sentence(rng)} See https://example.org/terms."

    def mistake(self, value, rng):
        return self.right(rng)

    def fields(self, value, rng, is_new):
        if is_new and value:
            value = restyled(sentence(rng), rng) + " " + value
        return {"output": value}


class Labels:
    faults: ClassVar = {
        'said "other"': lambda v: "other" if v != "other" else None,
        '"shipping" in place of "returns"': lambda v: "shipping" if v == "returns" else None,
        'said "unsure"': lambda v: "unsure",
    }

    def right(self, rng):
        return rng.choice(LABELS)

    def mistake(self, value, rng):
        return rng.choice([label for label in LABELS if label != value])

    def fields(self, value, rng, is_new):
        return {"output": rng.choice(["**{}**", "{}.", "{}"] if is_new else ["{}"]).format(value)}


class Numbers:
    faults: ClassVar = {
        "1,000 times too high": lambda v: v * 1000,
        "wrong sign": lambda v: -v,
        "rounded": round,
        "too low by one": lambda v: v - 1,
    }

    def right(self, rng):
        return rng.randint(20, 900) + 0.25

    def mistake(self, value, rng):
        return round(value * rng.uniform(0.3, 1.7), 2)

    def fields(self, value, rng, is_new):
        styles = ["The result is **{}**.", "Adding it all up, we arrive at {}."]
        return {"output": rng.choice(styles if is_new else ["It is {}."]).format(value)}


class Calls:
    faults: ClassVar = {
        "called lookup in place of book": lambda v: ("lookup", v[1]),
        'left out .*"seats"': lambda v: (v[0], without(v[1], "seats")),
        '"seats" as text': lambda v: (v[0], v[1] | {"seats": str(v[1]["seats"])}),
        '"cabin" to "eco"': lambda v: (v[0], v[1] | {"cabin": "eco"}),
    }

    def right(self, rng):
        return "book", {"seats": rng.randint(1, 9), "cabin": "economy", "to": rng.choice(WORDS)}

    def mistake(self, value, rng):
        return value[0], value[1] | rng.choice([{"seats": rng.randint(10, 40)}, {"to": "x"}])

    def fields(self, value, rng, is_new):
        arguments = dict(reversed(value[1].items())) if is_new else value[1]
        calls = [{"name": value[0], "arguments": arguments}]
        return {"output": restyled("One moment.", rng) if is_new else "", "tool_calls": calls}


class Agent:
    faults: ClassVar = {
        "gave up early": lambda v: [],
        "order_no in place of order_id": lambda v: [("find", {"order_no": 1}, "Error: 400")],
        "never called refund": lambda v: [*v[:2], v[3]],
        "check in a loop": lambda v: [v[0], *[v[1]] * 4],
        'refund\'s "reason" to "OTHER"': lambda v: [
            *v[:2],
            ("refund", v[2][1] | {"reason": "OTHER"}, "ok"),
            v[3],
        ],
    }

    def right(self, rng):
        order = {"order_id": rng.randint(1, 9999)}
        refund = {"amount": rng.randint(5, 500), "reason": rng.choice(["damaged", "late"])}
        return [
            ("find", order, "ok"),
            ("check", order, "ok"),
            ("refund", refund, "ok"),
            ("notify", order, "ok"),
        ]

    def mistake(self, value, rng):
        refund = value[2][1] | {"amount": rng.randint(501, 999)}
        return [*value[:2], ("refund", refund, "ok"), value[3]]

    def fields(self, value, rng, is_new):
        thinks = [("think", {"about": rng.choice(WORDS)}, "ok")] * (rng.random() < 0.5 * is_new)
        said = restyled(sentence(rng), rng) if is_new else sentence(rng)
        return {"messages": openai(thinks + value if value else [], said)}


CAUSES = [
    (kind(), pattern)
    for kind in (Json, Prose, Labels, Numbers, Calls, Agent)
    for pattern in kind.faults
]


def pair(kind, pattern, seed, *, size=120, repeats=1, graded=False, with_expected=False):
    """Both runs' rows. With no `pattern`, the candidate only makes more unrelated mistakes."""
    rng, old, new = Random(seed), [], []
    for number in range(size):
        right = kind.right(rng)
        planted = kind.faults[pattern](right) if pattern else kind.mistake(right, rng)
        is_hit = planted is not None and rng.random() < (0.7 if "returns" in str(pattern) else 0.2)
        for rows in (old, new):
            for trial in range(repeats):
                value = kind.mistake(right, rng) if rng.random() < 0.06 else right
                if is_hit and rows is new:
                    value = planted
                row = {"id": f"q{number}", **kind.fields(value, rng, rows is new)}
                if graded:
                    row["score"] = round(rng.uniform(0.8, 1) - 0.6 * (value != right), 2)
                else:
                    row["passed"] = value == right
                if with_expected:
                    row["expected"] = right if isinstance(right, str) else json.dumps(right)
                rows.append(row | ({"trial": trial} if repeats > 1 else {}))
    return old, new
