"""A model's answer to a document: the right one, or the right one with one fault."""

import json
from random import Random

from .invoice_documents import Document, amount
from .writing import Row

_PREAMBLES = ("Here is the extracted data:", "Here is the extracted data in JSON format:")
_REFUSAL = "I can't help with documents that contain personal medical information."


def extraction(document: Document, fault: str | None, rng: Random) -> Row:
    record = dict(document.expected["bill"])
    answer = document.expected | {"bill": record}
    before = after = ""
    end = None
    match fault:
        case "local_date":
            answer["date"] = ".".join(reversed(document.expected["date"].split("-")))
        case "decimal_comma":
            record["total"] = amount(round(record["total"] * 100), ".,")
        case "net_as_total":
            record["total"] = round(record["total"] - record["tax"], 2)
        case "tax_missed":
            record["tax"] = 0
        case "buyer_as_vendor":
            record["vendor"] = document.buyer
        case "misread_number":
            record["number"] = record["number"][:-1] + str((int(record["number"][-1]) + 6) % 10)
        case "no_currency":
            del record["currency"]
        case "fence":
            before, after = "```json\n", "\n```"
        case "preamble":
            before = rng.choice(_PREAMBLES) + "\n\n"
        case "truncated":
            end = -rng.randint(6, 26)
        case "refusal":
            return {"output": _REFUSAL}
        case str():
            raise ValueError(f"unknown fault: {fault}")
    return {"output": before + json.dumps(answer, ensure_ascii=False, indent=1)[:end] + after}


def tool_call(document: Document, fault: str | None) -> Row:
    arguments = dict(document.expected["arguments"])
    match fault:
        case "amount_as_text":
            arguments["amount"] = f"{arguments['amount']:.2f}"
        case "no_currency":
            del arguments["currency"]
        case "amount_in_cents":
            arguments["amount"] = round(arguments["amount"] * 100)
        case "wrong_currency":
            arguments["currency"] = "USD" if arguments["currency"] == "EUR" else "EUR"
        case str():
            raise ValueError(f"unknown fault: {fault}")
    return {"output": "", "tool_calls": [document.expected | {"arguments": arguments}]}
