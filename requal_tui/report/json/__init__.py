"""All that requal writes as JSON."""

import json
from typing import Any

FORMAT = 1


Json = dict[str, Any]


def dumps(document: Json) -> str:
    return json.dumps({"format": FORMAT, **document}, allow_nan=False)
