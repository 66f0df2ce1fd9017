"""Reads settings files and `--set` values into plain dicts and lists."""

import json
import re
import tomllib
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from ...games.errors import InputError

LARGEST_FILE = 1_000_000  # bytes
MOST_VALUES, DEEPEST = 50_000, 32
TOO_DEEP = f"settings nest at most {DEEPEST} deep"
TOO_MANY = f"at most {MOST_VALUES:,} values are allowed"
TOML_KEY = re.compile(r"""\s*+(\[{0,2})([\w\-."' \t]++)(=|\](?!,))""")  # starts a header or pair

Place = tuple[str | int, ...]  # the keys and list indexes that lead to a value


class Unquoted(str):
    """Text whose meaning depends on the setting: `1e3` is a number of steps, but also a name."""

    line: int | None = None


def read_file(path: Path) -> dict[Any, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_FILE + 1)
        if len(content) > LARGEST_FILE:
            raise InputError(f"{path} is too large: the limit is {LARGEST_FILE:,} bytes.")
        text = content.decode(json.detect_encoding(content))
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: this isn't UTF-8 text.") from None
    # The suffix only says what to try first, as `sparring config GAME > run.toml` writes YAML.
    parsers: dict[str, Callable[[str], Any]] = {".toml": _from_toml, ".json": _from_json}
    first = parsers.get(path.suffix.lower(), _from_yaml)
    faults = []
    for parse in dict.fromkeys([first, _from_yaml, _from_toml]):
        try:
            tree = _parsed(parse, text, str(path))
        except InputError as error:
            faults.append(error)
            continue
        if not tree or isinstance(tree, dict):
            return tree or {}
        faults.append(InputError(f"{path} must hold keys with values, such as `seed: 1`."))
    raise faults[0]


def read_value(text: str, source: str) -> Any:
    """What follows the `=` of `--set`. Only brackets and quotes need a parser."""
    text = text.strip()
    if text.startswith("(") and text.endswith(")"):
        text = f"[{text[1:-1]}]"
    if text.startswith(tuple("[{'\"")):
        return _parsed(_from_yaml, text, source)
    return Unquoted(text)


def _parsed(parse: Callable[[str], Any], text: str, source: str) -> Any:
    try:
        tree = parse(text)
        _check_size(tree)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{source}{line}: {error.problem}.") from None
    except RecursionError:
        raise InputError(f"{source}: {TOO_DEEP}.") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{source}: {str(error).splitlines()[0]}.") from None
    return tree


def _check_size(tree: Any) -> None:
    """YAML's aliases let a few lines stand for a huge tree, or an endless one."""
    level, count = [tree], 0
    for _ in range(DEEPEST):
        branches = [each for each in level if isinstance(each, dict | list)]
        count += sum(map(len, branches))
        if count > MOST_VALUES:
            raise ValueError(TOO_MANY)
        level = [
            item for each in branches for item in (each.values() if type(each) is dict else each)
        ]
    if level:
        raise ValueError(TOO_DEEP)


class _Loader(yaml.SafeLoader):
    """Guesses no types, as YAML 1.1 would take `1e-3` for text, `010` for 8 and `1:30` for 90."""

    yaml_implicit_resolvers = {"<": [("tag:yaml.org,2002:merge", re.compile("<<$"))]}  # noqa: RUF012

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                problem = f"{key.value!r} is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(key.value)
        return node

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        super().flatten_mapping(node)
        if len(node.value) > MOST_VALUES:
            raise ValueError(TOO_MANY)

    def construct_text(self, node: yaml.ScalarNode) -> str:
        text = self.construct_scalar(node)
        return text if node.style else _on_line(text, node.start_mark.line + 1)


_Loader.yaml_constructors = {
    "tag:yaml.org,2002:str": _Loader.construct_text,
    "tag:yaml.org,2002:seq": _Loader.construct_yaml_seq,
    "tag:yaml.org,2002:map": _Loader.construct_yaml_map,
    None: _Loader.construct_undefined,
}


def _from_yaml(text: str) -> Any:
    return yaml.load(text, _Loader)


def _from_json(text: str) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        for key, count in Counter(key for key, _ in pairs).items():
            if count > 1:
                raise ValueError(f"{key!r} is given twice")
        return dict(pairs)

    return json.loads(text, object_pairs_hook=unique)


def _from_toml(text: str) -> Any:
    tree = tomllib.loads(text)
    return _with_lines(tree, (), _toml_lines(text))


def _toml_lines(text: str) -> dict[Place, int]:
    """The line on which each key first stands, which tomllib doesn't tell."""
    lines: dict[Place, int] = {}
    tables: Counter[Place] = Counter()  # how many each [[array]] has so far
    section: Place = ()
    for number, line in enumerate(text.split("\n"), start=1):
        if not (found := TOML_KEY.match(line)):
            continue
        brackets, parts = found[1], found[2].split(".")[:DEEPEST]
        place = () if brackets else section
        for depth, part in enumerate(parts, start=1):
            place = (*place, part.strip(" \t\"'"))
            lines.setdefault(place, number)
            tables[place] += brackets == "[[" and depth == len(parts)
            if tables[place]:
                place = (*place, tables[place] - 1)
        section = place if brackets else section
    return lines


def _with_lines(value: Any, place: Place, lines: dict[Place, int]) -> Any:
    if isinstance(value, list):
        return [_with_lines(item, (*place, i), lines) for i, item in enumerate(value)]
    if isinstance(value, dict):
        return {
            _on_line(name, lines.get((*place, name))): _with_lines(item, (*place, name), lines)
            for name, item in value.items()
        }
    return value


def _on_line(text: str, line: int | None) -> Unquoted:
    found = Unquoted(text)
    found.line = line
    return found
