"""Everything that watches a run. `base` says what a hook is, and the rest are the built-in ones."""

from .base import AnyHook, BatchHook, Hook, MultiAgentHook, Stages

__all__ = ["AnyHook", "BatchHook", "Hook", "MultiAgentHook", "Stages"]
