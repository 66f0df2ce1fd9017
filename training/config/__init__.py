"""A run's settings: `tree` lists them, `resolving` finds their values, and `builders` uses them."""

from .builders import build_env, build_manager, build_provider, build_stop
from .resolving import as_yaml, resolve, resolve_game
from .tree import Config

__all__ = [
    "Config",
    "as_yaml",
    "build_env",
    "build_manager",
    "build_provider",
    "build_stop",
    "resolve",
    "resolve_game",
]
