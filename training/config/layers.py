"""Layers of settings, as entries that remember where they came from. Later entries win."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, get_origin

from pydantic import ValidationError

from ...agents.settings import Settings
from ...games.errors import InputError
from .files import Unquoted, read_file, read_value
from .keys import Key, bare, is_optional, is_section, meaning, nearest_key, type_at
from .tree import GameSettings, SeatSettings

Model = TypeVar("Model", bound=Settings)

# A single value in place of these sections stands for one key: `game: connect4`, `seats.1=random`.
SHORTHANDS = {GameSettings: "name", SeatSettings: "kind"}
TYPED = ("--set", "--vary")  # the sources that have no lines
NOT_TEXT = re.compile("[\ud800-\udfff]")  # what Python makes of bytes that it can't decode
THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,]\d{3})+")  # 250.000 may be 250, or a thousand times that


class Entry(NamedTuple):
    key: Key
    value: Any
    source: str  # a file and line, or an option

    def within(self, *section: str) -> bool:
        return self.key[: len(section)] == section


def from_file(path: Path) -> list[Entry]:
    return from_tree(read_file(path), str(path))


def from_override(override: str, option: str = "--set") -> list[Entry]:
    key, equals, text = override.partition("=")
    if not (equals and key.strip()):
        raise InputError(f"{option} takes KEY=VALUE, such as game.rows=5, not {override!r}.")
    return from_tree({key.strip(): read_value(text, f"{option} {key}")}, option)


def from_tree(tree: Mapping[str, Any], source: str) -> list[Entry]:
    return list(_entries(tree, (), source, source))


def validated(model: type[Model], entries: list[Entry], *sections: Key) -> Model:
    """All the entries as a `model`, or those of `sections`, each laid over the one before."""
    placed = [
        (entry.key[len(section) :], entry)
        for section in sections or [()]
        for entry in entries
        if entry.within(*section) and entry.key != section
    ]
    try:
        return model.model_validate(_tree((key, entry.value) for key, entry in placed))
    except ValidationError as error:
        fault = error.errors()[0]
    place = tuple(str(part) for part in fault["loc"] if part != "[key]")
    key = (*sections[-1], *place) if sections else place
    problem = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if fault["type"] in ("model_type", "dict_type"):
        problem = "is a section, so it takes keys with values"
    elif fault["type"] == "missing":
        problem, place = "must be given too", place[:-1]
    elif not isinstance(fault["input"], dict):
        problem += f" (got {fault['input']!r:.60})"
    source = next(each.source for at, each in reversed(placed) if _overlap(at, place))
    raise _error(source, key, problem)


def blame(entries: list[Entry], key: Key, problem: str) -> InputError:
    """An error about `key` that names the layer which set it last."""
    source = next(entry.source for entry in reversed(entries) if _overlap(entry.key, key))
    return _error(source, key, problem)


def _error(source: str, key: Key, problem: str) -> InputError:
    name = ".".join(key)
    place = source if source == f"--{name}" else f"{source}: {name}"
    return InputError(f"{place}: {problem.rstrip('.')}.".replace("?.", "?"))


def _overlap(first: Key, second: Key) -> bool:
    return all(one == other for one, other in zip(first, second, strict=False))


def _entries(value: Any, key: Key, origin: str, source: str) -> Iterator[Entry]:
    try:
        annotation = type_at(key)
    except KeyError:
        while isinstance(value, Mapping) and value:  # name a whole key, as `--set` would
            name, value = next(iter(value.items()))
            key = (*key, str(name))
        typed, nearest = ".".join(key), ".".join(nearest_key(key))
        raise InputError(
            f"{source}: unknown setting {typed!r}. Did you mean {nearest!r}?"
        ) from None
    kind, is_list = bare(annotation), get_origin(bare(annotation)) is tuple
    if isinstance(value, Unquoted) and meaning(value, annotation) is None:
        value = None
    if value is None and is_section(annotation) and not is_optional(annotation):
        value = {}
    if key[-1:] == ("seats",) and isinstance(value, list):
        value = dict(enumerate(value))

    if isinstance(value, Mapping) and not is_list:
        if not value:
            yield Entry(key, {}, source)
        for name, item in value.items():
            line = getattr(name, "line", None) if origin not in TYPED else None
            where = f"{origin}, line {line}" if line else source
            yield from _entries(item, (*key, *str(name).split(".")), origin, where)
    elif kind in SHORTHANDS:
        yield from _entries(value, (*key, SHORTHANDS[kind]), origin, source)
    elif value is not None and (is_list or (isinstance(value, list) and not is_section(kind))):
        item_key = (*key, "*") if is_list or kind is Any else key
        items = [_entries(item, item_key, origin, source) for item in _items(value)]
        yield Entry(key, [_value_of(item, item_key) for item in items], source)
    else:
        yield Entry(key, _single(value, annotation, key, source), source)


def _single(value: Any, annotation: Any, key: Key, source: str) -> Any:
    """What one value means. It refuses those that pydantic would misread, or couldn't store."""
    if NOT_TEXT.search("".join([*key, value] if isinstance(value, str) else key)):
        raise _error(source, key, "holds bytes that aren't text")
    if bare(annotation) is int and isinstance(value, str) and THOUSANDS.fullmatch(value):
        raise _error(source, key, f"write {value} without separators, or with _")
    value = meaning(value, annotation) if isinstance(value, Unquoted) else value
    if isinstance(value, bool) and bare(annotation) in (int, float):
        raise _error(source, key, f"should be a number (got {value})")
    return value


def _items(value: Any) -> list[Any]:
    """A list's items. People also leave out the brackets: `128,128`, or just `128`."""
    if isinstance(value, str):
        return [Unquoted(item.strip()) for item in value.split(",") if item.strip()]
    return list(value) if isinstance(value, list | tuple) else [value]


def _value_of(entries: Iterable[Entry], key: Key) -> Any:
    return _tree((("", *entry.key[len(key) :]), entry.value) for entry in entries)[""]


def _tree(values: Iterable[tuple[Key, Any]]) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for (*sections, name), value in values:
        branch = tree
        for section in sections:
            if not isinstance(branch.get(section), dict):
                branch[section] = {}
            branch = branch[section]
        if value != {}:
            branch[name] = value
        elif not isinstance(branch.get(name), dict):
            branch[name] = {}
    return tree
