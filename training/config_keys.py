"""The keys of the settings tree: which exist, and what typed text means at each."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import JsonValue
from pydantic.fields import FieldInfo

from ..agents.settings import DQNSettings, Settings
from .config_files import Unquoted
from .config_tree import Config, GameSettings, SeatSettings

Key = tuple[str, ...]

NOTHING = ("", "~", "null")
NUMBER = re.compile(r"[+-]?(\d+(_\d+)*\.?\d*|\.\d+)(e[+-]?\d+)?")
WORDS = {"none": None, "true": True, "false": False} | dict.fromkeys(NOTHING)


def bare(annotation: Any) -> Any:
    """A type without its constraints and its `| None`."""
    if get_origin(annotation) in (Annotated, Union, UnionType):
        return bare(get_args(annotation)[0])
    return annotation


def is_optional(annotation: Any) -> bool:
    return NoneType in get_args(annotation)


def is_section(annotation: Any) -> bool:
    return bool(fields_of(annotation)) or get_origin(bare(annotation)) is dict


def fields_of(annotation: Any) -> dict[str, FieldInfo]:
    model = bare(annotation)
    return model.model_fields if isinstance(model, type) and issubclass(model, Settings) else {}


def type_at(key: Key) -> Any:
    """The annotation of a setting. A key that doesn't exist raises `KeyError`."""
    if key[:1] == ("platforms",) and len(key) > 1:
        return type_at(key[2:])
    annotation: Any = Config
    for part in key:
        kind, fields = bare(annotation), fields_of(annotation)
        if kind is SeatSettings:
            fields = fields | DQNSettings.model_fields
        if part in fields:
            annotation = fields[part].annotation
        elif get_origin(kind) is dict:
            annotation = get_args(kind)[1]
        elif get_origin(kind) is tuple and part == "*":
            annotation = get_args(kind)[0]
        elif kind in (GameSettings, Any, JsonValue):
            annotation = Any
        else:
            raise KeyError(key)
    return annotation


def all_keys(annotation: Any = Config, above: Key = ()) -> Iterator[tuple[Key, FieldInfo]]:
    """Every field, with `N` for a seat's number and `*` for an item of a list."""
    kind = bare(annotation)
    if get_origin(kind) is dict:
        yield from all_keys(get_args(kind)[1], (*above, "N"))
    elif get_origin(kind) is tuple:
        yield from all_keys(get_args(kind)[0], (*above, "*"))
    for name, field in fields_of(kind).items():
        yield (*above, name), field
        yield from all_keys(field.annotation, (*above, name))


def nearest_key(key: Key) -> Key | None:
    """The real key that a mistyped or misplaced one most likely stands for."""
    if key[0] == "platforms" and len(key) > 2:
        return (*key[:2], *found) if (found := nearest_key(key[2:])) else None
    seat = next((part for part in key if part.isdecimal()), "0")
    real = [each for each, _ in (*all_keys(), *all_keys(DQNSettings, ("seats", "N")))]
    real = [tuple(seat if part == "N" else part for part in each) for each in real]
    key = tuple(part.lower() for part in key)
    siblings = [each for each in real if each[:-1] == key[:-1]]
    namesakes = [each for each in real if each[-1] == key[-1]]
    for candidates, length, cutoff in [
        (siblings, 1, 0.75),
        (namesakes, None, 0),
        (real, 1, 0.8),
        (real, None, 0.6),
        (siblings, 1, 0),
    ]:
        start = -length if length else 0
        spelt = {".".join(each[start:]): each for each in reversed(candidates)}
        for match in get_close_matches(".".join(key[start:]), spelt, 1, cutoff):
            return spelt[match]
    return None


def meaning(text: Unquoted, annotation: Any = Any) -> Any:
    """What a person means by `text`, in a setting of that type."""
    kind, word = bare(annotation), text.lower()
    if kind is str or get_origin(kind) is Literal:
        return None if word in NOTHING and is_optional(annotation) else str(text)
    if not NUMBER.fullmatch(word):
        return WORDS.get(word, str(text))
    try:
        return int(word)
    except ValueError:
        return float(word)
