"""Write the synthetic `invoices` study: a better total that hides a broken slice."""

import json
from collections import Counter
from dataclasses import dataclass
from random import Random

from .invoice_answers import extraction, tool_call
from .invoice_documents import LAYOUTS, TENANTS, Document, bill, tool_request
from .invoice_usage import counts_with_mean, latencies_ms
from .writing import Row, folder_argument, write_tables

SEED = 1
MEAN_INPUT_TOKENS = 1200
SYSTEM_PROMPT_TOKENS = 1000
CHARACTERS_PER_TOKEN = 3


@dataclass(frozen=True)
class Slice:
    """How many items have each fault: in the candidate, in the incumbent, and in both."""

    prefix: str
    n: int
    regressed: dict[str, int]
    fixed: dict[str, int]
    neither: dict[str, int]


@dataclass(frozen=True)
class Model:
    name: str
    mean_output_tokens: int
    ms_at_rank: dict[int, int]


@dataclass(frozen=True)
class Case:
    item: Row
    document: Document
    faults: dict[str, str | None]


SLICES = {
    "en_invoices": Slice(
        "en",
        980,
        regressed={"fence": 7, "preamble": 4, "truncated": 3, "net_as_total": 6},
        fixed={"net_as_total": 33, "buyer_as_vendor": 27, "no_currency": 13, "preamble": 6},
        neither={"net_as_total": 19, "buyer_as_vendor": 17, "misread_number": 12},
    ),
    "en_receipts": Slice(
        "rc",
        520,
        regressed={"fence": 4, "preamble": 2, "tax_missed": 5},
        fixed={"tax_missed": 26, "net_as_total": 15, "no_currency": 10, "fence": 2},
        neither={"tax_missed": 18, "misread_number": 12},
    ),
    "de_invoices": Slice(
        "de",
        240,
        regressed={"local_date": 38, "decimal_comma": 6, "fence": 3, "net_as_total": 3},
        fixed={"net_as_total": 3, "buyer_as_vendor": 1},
        neither={"net_as_total": 11, "buyer_as_vendor": 7, "decimal_comma": 2},
    ),
    "fr_invoices": Slice(
        "fr",
        210,
        regressed={"decimal_comma": 4, "preamble": 2, "truncated": 1, "net_as_total": 2},
        fixed={"net_as_total": 8, "buyer_as_vendor": 5},
        neither={"net_as_total": 10, "buyer_as_vendor": 6, "decimal_comma": 2},
    ),
    "handwritten": Slice(
        "hw",
        100,
        regressed={"misread_number": 5, "preamble": 2, "truncated": 1},
        fixed={"misread_number": 7, "tax_missed": 4},
        neither={"misread_number": 13, "tax_missed": 6},
    ),
    "tool_calls": Slice(
        "tc",
        250,
        regressed={"amount_as_text": 8, "no_currency": 3, "wrong_currency": 1},
        fixed={"amount_in_cents": 12, "wrong_currency": 7},
        neither={"amount_in_cents": 9, "wrong_currency": 5, "no_currency": 2},
    ),
    "medical": Slice(
        "md",
        100,
        regressed={"refusal": 5},
        fixed={"net_as_total": 3, "buyer_as_vendor": 2},
        neither={"refusal": 1, "net_as_total": 4, "buyer_as_vendor": 2},
    ),
}
# Of 2,400 requests, rank 1200 is the median and rank 2376 the 99th percentile.
MODELS = {
    "incumbent": Model(
        "tally-3", 240, {1: 430, 120: 690, 1200: 1200, 2160: 2100, 2376: 4100, 2400: 5700}
    ),
    "candidate": Model(
        "quill-5",
        385,
        {1: 450, 120: 720, 1200: 1300, 2160: 2700, 2340: 4980, 2364: 5970, 2376: 8200, 2400: 13900},
    ),
}


def _faults(plan: Slice, rng: Random) -> list[tuple[str | None, str | None]]:
    """The incumbent's and the candidate's fault for each item, in the order of their ids."""
    pairs: list[tuple[str | None, str | None]] = [
        *((None, fault) for fault in Counter(plan.regressed).elements()),
        *((fault, None) for fault in Counter(plan.fixed).elements()),
        *((fault, fault) for fault in Counter(plan.neither).elements()),
    ]
    pairs += [(None, None)] * (plan.n - len(pairs))
    rng.shuffle(pairs)
    # The first regressed item that a reader opens shows the slice's commonest fault.
    first = next(i for i, (old, new) in enumerate(pairs) if new and not old)
    typical = pairs.index((None, Counter(plan.regressed).most_common(1)[0][0]))
    pairs[first], pairs[typical] = pairs[typical], pairs[first]
    return pairs


def _cases(rng: Random) -> list[Case]:
    cases = []
    for name, plan in SLICES.items():
        for number, faults in enumerate(_faults(plan, rng), 1):
            tenant = rng.choice(TENANTS)
            is_bill = name in LAYOUTS
            document = bill(LAYOUTS[name], tenant, rng) if is_bill else tool_request(rng)
            item = {
                "id": f"{plan.prefix}-{number:04}",
                "slice": name,
                "tenant": tenant,
                "input": document.text,
                "expected": document.expected if is_bill else [document.expected],
            }
            cases.append(Case(item, document, dict(zip(MODELS, faults, strict=True))))
    return cases


def _run(role: str, cases: list[Case], input_tokens: list[int], rng: Random) -> list[Row]:
    model = MODELS[role]
    answers = [
        extraction(case.document, case.faults[role], rng)
        if case.item["slice"] in LAYOUTS
        else tool_call(case.document, case.faults[role])
        for case in cases
    ]
    visible = [
        len(answer["output"] or json.dumps(answer["tool_calls"])) // CHARACTERS_PER_TOKEN
        for answer in answers
    ]
    output_tokens = counts_with_mean(visible, model.mean_output_tokens, 0.5, rng)
    latencies = latencies_ms(output_tokens, model.ms_at_rank, rng)
    return [
        {
            "id": case.item["id"],
            "model": model.name,
            "attempt": 1,
            **answers[i],
            "refused": case.faults[role] == "refusal",
            "latency_ms": latencies[i],
            "input_tokens": input_tokens[i],
            "output_tokens": output_tokens[i],
            "reasoning_tokens": output_tokens[i] - visible[i],
        }
        for i, case in enumerate(cases)
    ]


def make_tables() -> dict[str, list[Row]]:
    rng = Random(SEED)
    cases = _cases(rng)
    prompts = [SYSTEM_PROMPT_TOKENS + len(c.document.text) // CHARACTERS_PER_TOKEN for c in cases]
    input_tokens = counts_with_mean(prompts, MEAN_INPUT_TOKENS, 0.3, rng)
    runs = {role: _run(role, cases, input_tokens, rng) for role in MODELS}
    return {"items": [case.item for case in cases], **runs}


if __name__ == "__main__":
    write_tables(folder_argument(__doc__), make_tables())
