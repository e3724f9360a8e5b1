"""A schema validator's error as a reason and a signature."""

from functools import lru_cache
from typing import Any

from jsonschema_rs import ValidationError

from requal_tui.requirements.documents.values import Steps, join_path
from requal_tui.requirements.failures.failure import Failure, shown
from requal_tui.requirements.failures.signatures import shape

_TYPES = {
    dict: "object",
    list: "array",
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    type(None): "null",
}


def violation(error: ValidationError, names: frozenset[str]) -> tuple[Steps, Failure]:
    """The path of the value at fault, and why it fails.

    `names` are the keys in the schema. Any other key is output text, and is masked in signatures.
    """
    error = _nearest_alternative(error)
    steps = tuple(error.instance_path)
    where, group = _places(steps, names)
    keyword, value = error.kind.name, error.instance
    details: dict[str, Any] = error.kind.as_dict()
    if keyword == "required":
        missing = f"required {shown(details['property'])} is missing"
        return steps, Failure(where + missing, group + missing)
    if keyword in ("additionalProperties", "unevaluatedProperties") and details.get("unexpected"):
        key = details["unexpected"][0]
        extra = f"unexpected field {shown(key)}"
        failure = Failure(where + extra, f"{group}unexpected field", private=group + extra)
        return (*steps, key), failure
    if keyword == "type":
        wanted, got = " or ".join(details["types"]), _TYPES.get(type(value), "number")
        reason = f"{where}{shown(value)} is not of type {wanted}"
        return steps, Failure(reason, f"{group}type {got}, not {wanted}")
    if keyword == "pattern":
        wrong = f"does not match {details['pattern']}" if "pattern" in details else error.message
    elif keyword in ("anyOf", "oneOf"):
        wrong = f"does not fit {'any' if keyword == 'anyOf' else 'exactly one'} of the alternatives"
    else:
        wrong = None
    reason = where + (f"{shown(value)} {wrong}" if wrong else _shortened(error.message))
    if keyword in ("pattern", "format") and type(value) is str:
        return steps, Failure(reason, f"{group}{keyword}, ", sample=value, mask=shape)
    return steps, Failure(reason, group + keyword)


@lru_cache(maxsize=1_024)
def _places(steps: Steps, names: frozenset[str]) -> tuple[str, str]:
    """How a reason and a signature begin."""
    if not steps:
        return "", ""
    masked = tuple("*" if type(step) is str and step not in names else step for step in steps)
    return f"{join_path(steps)}: ", f"{join_path(masked, masked=True)}: "


def _nearest_alternative(error: ValidationError) -> ValidationError:
    """Where only one alternative has the value's type, as in "this or null", its first error."""
    while error.kind.name in ("anyOf", "oneOf"):
        context: Any = error.kind.as_dict().get("context", ())
        branches = [errors[0] for errors in context if errors]
        near = [
            first
            for first in branches
            if first.kind.name != "type" or first.instance_path != error.instance_path
        ]
        if len(near) != 1 or len(branches) != len(context):
            break
        error = near[0]
    return error


def _shortened(message: str) -> str:
    """The validator's message opens with the whole value, and ends with the point."""
    return message if len(message) <= 160 else f"{message[:60]}…{message[-99:]}"
