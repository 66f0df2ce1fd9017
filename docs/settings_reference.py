"""Rewrites the reference in settings.md from the code: `python docs/settings_reference.py`."""

import json
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from sparring.training.config.keys import Key, all_keys, bare, fields_of

PAGE = Path(__file__).with_name("settings.md")
MARK = "<!-- The rest is written by `python docs/settings_reference.py`. -->\n"


def current_page() -> str:
    guide, _, _ = PAGE.read_text(encoding="utf-8").partition(MARK)
    # A seat's provider has the same keys as the game's, apart from what its choices hold.
    rows = [
        _row(key, field)
        for key, field in all_keys()
        if key[:3] != ("seats", "N", "provider") or len(key) != 4
    ]
    return "\n".join(
        [guide + MARK, "| Key | Default | Meaning |", "| --- | --- | --- |", *rows, ""]
    )


def _row(key: Key, field: FieldInfo) -> str:
    meaning, kind = " ".join((field.description or "").split()), bare(field.annotation)
    if get_origin(kind) is Literal:
        meaning += f" One of: {', '.join(f'`{word}`' for word in get_args(kind))}."
    name, default = f"`{'.'.join(key)}`", ""
    if fields_of(kind) or field.default == {}:
        name = f"**{name}**"
    elif field.is_required():
        default = "required"
    elif field.default_factory is None:
        default = f"`{json.dumps(field.default)}`"
    return f"| {name} | {default} | {meaning.replace('|', '&#124;')} |"


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8")
