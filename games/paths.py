"""Paths as people give them."""

import errno
import os
from pathlib import Path

from .errors import InputError


def as_path(name: str, given: object) -> Path:
    """`given` with `~` expanded, once it is known to be a name that a file could have."""
    text = os.fspath(given) if isinstance(given, os.PathLike) else given
    if not (isinstance(text, str) and text):
        raise InputError(f"{name} must be a path, not {given!r:.60}.")
    path = Path(os.path.expanduser(text))  # noqa: PTH111 - Path's raises for an unknown user
    try:
        path.stat()
    except ValueError:
        raise InputError(f"{name} has a character that no path may: {text!r:.60}.") from None
    except OSError as error:
        if error.errno in (errno.ENAMETOOLONG, errno.ELOOP, errno.EACCES):
            raise InputError(f"Can't use {text:.200}: {error.strerror}.") from None
    return path
