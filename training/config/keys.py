"""The keys of the settings tree: which exist, and what typed text means at each."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import JsonValue
from pydantic.fields import FieldInfo

from ...agents.settings import DQNSettings, Settings
from ...games.registry import GAMES
from .files import Unquoted
from .tree import Config, GameSettings, SeatSettings, game_options

Key = tuple[str, ...]

NOTHING = ("", "~", "null")
NUMBER = re.compile(r"[+-]?(\d+(_\d+)*\.?\d*|\.\d+)(e[+-]?\d+)?")
SEAT = re.compile(r"0|[1-9][0-9]*")
WORDS = {"none": None, "true": True, "false": False} | dict.fromkeys(NOTHING)
ALIKE = 0.6  # two words that score less than this resemble each other only by chance
OTHER_NAMES = {  # what other toolkits call our settings
    "gamma": "discount",
    "epsilon": "explorer",
    "lambda": "trace",
    "max_episode_steps": "horizon",
    "num_envs": "batch",
}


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
        elif get_origin(kind) is dict and (get_args(kind)[0] is str or SEAT.fullmatch(part)):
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


def nearest_key(key: Key) -> Key:
    """The real key that a mistyped or misplaced one most likely stands for."""
    if len(key) > 2 and _likeness(key[0], "platforms") > ALIKE:
        return ("platforms", key[1], *nearest_key(key[2:]))
    seat = str(int([*re.findall(r"\d{1,3}", ".".join(key[:-1])), 0][0]))
    fields = (*all_keys(), *all_keys(DQNSettings, ("seats", "N")))
    real = [tuple(seat if part == "N" else part for part in each) for each, _ in fields]
    real += [("game", option) for game in GAMES for option in game_options(game)]
    typed, section = key[-1].lower(), ".".join(key[:-1])
    if key[-2:-1] != ("*",):
        typed = OTHER_NAMES.get(typed, typed)

    def likeness(candidate: Key) -> float:
        initials = "".join(word[0] for word in candidate[-1].split("_"))
        name = 1 if typed == initials else _likeness(typed, candidate[-1])
        place = _likeness(section, ".".join(candidate[:-1])) if section else 0
        return 2 * name + (name == 1) + place * (place > ALIKE) - len(candidate) / 20

    return max(real, key=likeness)


def _likeness(typed: str, real: str) -> float:
    return SequenceMatcher(None, typed[:100].lower(), real).ratio()


def meaning(text: Unquoted, annotation: Any = Any) -> Any:
    """What a person means by `text`, in a setting of that type."""
    kind, word = bare(annotation), text.lower()
    if get_origin(kind) is Literal and word in get_args(kind):
        return word
    if kind is str:
        return None if word in NOTHING and is_optional(annotation) else str(text)
    if not NUMBER.fullmatch(word):
        return WORDS.get(word, str(text))
    try:
        return int(word)
    except ValueError:
        return float(word)
