"""How sparring compiles its kernels.

Numba's cache notices an edit to a kernel's own file only. After editing a kernel that other files
call, run `make clean-kernels`. Copy arrays with a loop: `a[:] = b` takes seconds to compile.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL.

    A bad index in a user's kernel raises IndexError. Sparring's own check none, for speed.
    """
    return _compiled(function, boundscheck=not function.__module__.startswith("sparring."))


def guarded(function: Function) -> Function:
    """A kernel that checks its indexes, since they come from a user's game."""
    return _compiled(function, boundscheck=True)


def inlined(function: Function) -> Function:
    """Compile as part of the kernel that calls it, for helpers in the hottest loops."""
    return cast(Function, numba.njit(forceinline=True, error_model="numpy")(function))


def _compiled(function: Function, *, boundscheck: bool) -> Function:
    jit = numba.njit(cache=True, nogil=True, error_model="numpy", boundscheck=boundscheck)
    return cast(Function, jit(function))
