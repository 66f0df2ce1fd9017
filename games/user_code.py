"""`module:factory`: a function of the user's, on their path or in the current folder."""

import re
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from .errors import InputError, unknown

FACTORY = re.compile(r"[^\W\d]\w*(\.\w+)*:[^\W\d]\w*")


def names_factory(name: str) -> bool:
    return FACTORY.fullmatch(name) is not None


def import_users(module_name: str, name: str) -> ModuleType:
    """Runs the user's code, so `name` must come from the user, and never from a run folder."""
    if not all(module_name.split(".")):
        raise InputError(f"Can't import {name}: {module_name!r} isn't the name of a module.")
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)  # last, so that a stray file can't stand in for a library
    try:
        return import_module(module_name)
    except ModuleNotFoundError as error:
        raise InputError(f"Can't import {name}: there is no module {error.name!r}.") from None
    except Exception as error:
        raise InputError(
            f"Importing {name} raises {type(error).__name__}: {error!s:.200}"
        ) from error


def import_factory(name: str) -> Callable[..., Any]:
    module_name, _, function = name.partition(":")
    module = import_users(module_name, name)
    functions: dict[str, Callable[..., Any]] = {
        key: value for key, value in vars(module).items() if callable(value)
    }
    if function not in functions:
        raise unknown(f"function of {module_name}", function, functions)
    return functions[function]
