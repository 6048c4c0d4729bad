"""Results as strict JSON."""

import json
from math import isfinite
from typing import Any

RESULTS_FORMAT = 1


def strict(value: Any) -> Any:
    """Replace NaN and infinity, which strict JSON lacks, by null."""
    if isinstance(value, dict):
        return {key: strict(item) for key, item in value.items()}
    if isinstance(value, list):
        return [strict(item) for item in value]
    return None if isinstance(value, float) and not isfinite(value) else value


def as_json(content: Any) -> str:
    """Give the text of a JSON file."""
    return json.dumps(strict(content), indent=1, allow_nan=False, ensure_ascii=False) + "\n"
