"""How much work a schema can make of one value.

Deciding whether a value is valid is quick under any schema. Saying why it is not follows every
alternative, which under a recursive schema doubles with each level of the value.
"""

from functools import cached_property
from math import inf
from typing import Any

import jsonschema_rs

from requal_tui.requirements.schemas.keywords import INNER_VALUE, REFERENCES, SAME_VALUE, subschemas

_MOST_VISITS = 2_000
_DEEPEST = 24


class Effort:
    def __init__(self, resolver: Any) -> None:
        self._resolver = resolver
        self._visits: dict[tuple[str, str, int], float] = {}

    @cached_property
    def explainable_depth(self) -> int | None:
        """The deepest value whose failure is quick to explain; None if any is."""
        totals = [self._total(levels) for levels in range(_DEEPEST + 1)]
        if totals[_DEEPEST // 2] == totals[-1] <= _MOST_VISITS:
            return None
        return sum(total <= _MOST_VISITS for total in totals) - 1

    def _total(self, levels: int) -> float:
        try:
            return self._follow("#", self._resolver, levels)
        except RecursionError:
            return inf

    def _count(self, schema: Any, resolver: Any, levels: int) -> float:
        if not isinstance(schema, dict):
            return 1
        references = [schema[key] for key in REFERENCES if isinstance(schema.get(key), str)]
        inner = subschemas(schema, INNER_VALUE if levels else ())
        return (
            1
            + sum(self._follow(reference, resolver, levels) for reference in references)
            + sum(self._count(part, resolver, levels) for part in subschemas(schema, SAME_VALUE))
            + max((self._count(part, resolver, levels - 1) for part in inner), default=0)
        )

    def _follow(self, reference: str, resolver: Any, levels: int) -> float:
        key = (resolver.base_uri, reference, levels)
        if key not in self._visits:
            self._visits[key] = inf  # what a circle finds on coming back here
            try:
                target = resolver.lookup(reference)
            except jsonschema_rs.ReferencingError:  # relative to an $id inside the file
                self._visits[key] = 1
            else:
                self._visits[key] = self._count(target.contents, target.resolver, levels)
        return self._visits[key]
