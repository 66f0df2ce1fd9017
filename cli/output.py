"""Where commands write: results to stdout, and progress and errors to stderr."""

import json
from typing import Any

from rich.console import Console

# Markup is off, so that what people type stays text. Style with `rich.text.Text`.
results = Console(markup=False, highlight=False, emoji=False)
notes = Console(stderr=True, markup=False, highlight=False, emoji=False)


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))
