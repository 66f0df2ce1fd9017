"""The settings that name an AGENT, which may be a folder to find again or a module to import."""

from pathlib import Path

from ...agents.builtin import is_builtin
from ...agents.loading import names_a_run
from ...agents.run_folders import newest_run
from ...games.game import Game
from ...games.user_code import import_factory, names_factory
from .layers import Entry
from .tree import LEARNERS, Config


def agent_names(entry: Entry) -> list[str]:
    """The AGENTs in an entry that training loads."""
    match entry.key:
        case ("seats", _, "kind") | ("guests", _) | ("log" | "league", "opponents"):
            return list(map(str, entry.value if isinstance(entry.value, list) else [entry.value]))
    return []


def is_users(agent: str) -> bool:
    return names_factory(agent) and not is_builtin(agent)


def import_agents(config: Config) -> None:
    """Import the modules of the user's own seats and guests."""
    for name in (*(seat.kind for seat in config.seats.values()), *config.guests.values()):
        if is_users(name):
            import_factory(name)


def pinned(entry: Entry, game: Game) -> Entry:
    """With runs by their full paths, so that a resume finds the same ones from any folder."""

    def pin(name: str) -> str:
        if name == "latest" and (run := newest_run(game)):
            return str(run.resolve())
        # In the log, an opponent's name is the tag of its curves.
        stays = name in LEARNERS or entry.within("log")
        return str(Path(name).resolve()) if names_a_run(name) and not stays else name

    names = agent_names(entry)
    if (paths := list(map(pin, names))) == names:
        return entry
    return entry._replace(value=paths if isinstance(entry.value, list) else paths[0])
