"""The errors that mean "the input was wrong". The command line prints them and exits with 2."""

from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Integral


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
    names = list(known)
    lowered = {each.lower(): each for each in names}
    nearest = get_close_matches(name.lower(), lowered, n=1)
    hint = (
        f"Did you mean {lowered[nearest[0]]!r}?" if nearest else f"Choose from: {', '.join(names)}."
    )
    return InputError(f"Unknown {kind} {name!r}. {hint}")


def whole_number(name: str, value: object, least: int, most: int = 2**63 - 1) -> int:
    """`value` as an int, once it is known to be a whole number from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise InputError(f"{name} must be a whole number, not {value!r}.")
    if int(value) < least:
        raise InputError(f"{name} must be at least {least:,}, not {value}.")
    if int(value) > most:
        raise InputError(f"{name} must be at most {most:,}, not {value}.")
    return int(value)
