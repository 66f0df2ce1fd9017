"""The errors that mean "the input was wrong". The command line prints them and exits with 2."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from math import inf
from numbers import Integral, Real
from typing import Any

LONGEST_NAME = 100  # that an error repeats


class InputError(ValueError):
    """Bad input. The message is one short sentence that names the cause."""


class IllegalMoveError(InputError):
    """A move that the rules don't allow. The game is left as it was."""


class ContractError(InputError):
    """A game did what no game may. `part` is the part of `sparring check` that it fails."""

    def __init__(self, part: str, message: str) -> None:
        super().__init__(message)
        self.part = part

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.part, str(self))


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that isn't one of `known`, with the nearest one that is."""
    names, name = list(known), str(name)[:LONGEST_NAME]
    lowered = {each.lower(): each for each in names}
    nearest = get_close_matches(name.lower(), lowered, n=1)
    hint = (
        f"Did you mean {lowered[nearest[0]]!r}?" if nearest else f"Choose from: {', '.join(names)}."
    )
    return InputError(f"Unknown {kind} {name!r}. {hint}")


def whole_number(name: str, value: object, least: int, most: int = 2**63 - 1) -> int:
    """`value` as an int, once it is known to be a whole number from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, (int, Integral)):  # int is quick to test
        raise InputError(f"{name} must be a whole number, not {value!r:.60}.")
    if int(value) < least:
        raise InputError(f"{name} must be at least {least:,}, not {value}.")
    if int(value) > most:
        raise InputError(f"{name} must be at most {most:,}, not {value}.")
    return int(value)


def real_number(name: str, value: Any, least: float = -inf, most: float = inf) -> float:
    """`value` as a float, once it is known to be a finite number from `least` to `most`."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and abs(value) < 1e300):
        raise InputError(f"{name} must be a finite number, not {value!r:.60}.")
    if not least <= float(value) <= most:
        bound = f"at least {least:g}" if float(value) < least else f"at most {most:g}"
        raise InputError(f"{name} must be {bound}, not {value}.")
    return float(value)


def check_type(name: str, value: object, kind: Any, wanted: str) -> None:
    """`kind` is as for `isinstance`, and `wanted` is the same in words."""
    if not isinstance(value, kind):
        raise InputError(f"{name} must be {wanted}, not {value!r:.60}.")


def list_of(name: str, values: Any, kind: Any, wanted: str) -> list[Any]:
    """`values` as a list, once each is known to be of `kind`. Text isn't a list of letters."""
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        raise InputError(f"{name} must be a list, not {values!r:.60}.")
    listed = list(values)
    for value in listed:
        check_type(f"Each of {name}", value, kind, wanted)
    return listed
