"""Resolves a run's settings: defaults, the preset, files, a platform, `--set` and then flags."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, overload

import yaml

from ...agents.loading import stored_options
from ...agents.presets import USUAL_SECONDS, budget_seconds, preset
from ...agents.settings import DQNSettings
from ...games.errors import InputError, check_type, list_of, unknown
from ...games.game import Game, as_text
from ...games.paths import as_path
from ...games.registry import GAMES, check_game_name, may_import
from .agent_names import agent_names, is_users, pinned
from .checks import find_faults, is_examined
from .files import Unquoted
from .keys import meaning
from .layers import TYPED, Entry, blame, from_file, from_override, from_tree, validated
from .tree import ClusterSettings, Config, GameSettings, SeatSettings

Files = Sequence[str | Path] | None

COUNTED_LIMITS = ("seconds", "steps", "episodes")
EVALUATIONS_A_PLATEAU = 4
BUILT_IN_PLATFORMS = ("local", "ray")
ONE_PROCESS = {"workers": 1, "cluster": {"kind": "local"}}
PRESET_INPUTS = (
    ("game",),
    ("limits",),
    ("threads",),
    ("device",),
    ("agent", "network", "features"),
    ("agent", "fast", "look_ahead"),
    ("agent", "estimator"),
)


class NeedsImportError(InputError):
    """Stored settings name a module of the user's, who hasn't named it again."""


def resolve(
    game: str | Game | None = None,
    *,
    files: Files = (),
    overrides: Sequence[str] | None = (),
    platform: str | None = None,
    options: Mapping[str, Any] | None = None,
    stored: Path | None = None,
    defaults: Mapping[str, Any] | None = None,
    varied: Mapping[str, str] | None = None,
) -> Config:
    """The checked settings, with nothing left to depend on a preset or on the machine.

    `options` are a command's flags by key, such as `{"seed": 1, "steps": None}`; None means not
    given. `stored`, the settings file of a run to resume, takes the preset's place.
    `defaults` are a command's own, which give way to all else. `varied` is a sweep's choice.
    """
    entries = _flags(defaults or {}) + _given(game, files, overrides, platform)
    for choice in (varied or {}).items():
        entries += from_override("=".join(choice), "--vary")
    entries += _flags(options or {})
    if stored is not None:
        entries = _resumed(stored, entries) + entries
    if isinstance(game, Game):
        entries = _options_of(game) + entries
    rules = _game(entries, game if isinstance(game, Game) else None)
    entries += _options_of(rules)
    entries = [pinned(entry, rules) for entry in entries]
    if stored is None:
        entries = _preset(rules, entries) + entries

    config = validated(Config, entries)
    own = [each for each in entries if not {*each.key[2:3]} & {*SeatSettings.model_fields}]
    for seat in config.seats.keys() & rules.seats:
        validated(DQNSettings, own, ("agent",), ("seats", str(seat)))
    typed = [entry.key for entry in entries if entry.source in TYPED]
    for key, problem in find_faults(config, rules, typed):
        raise blame(entries, key, problem)
    if config.limits.unlimited:
        config = config.updated({"limits": {"seconds": USUAL_SECONDS}})
    return config.updated(ONE_PROCESS) if config.debug else config


@overload
def resolve_game(
    game: str,
    *,
    files: Files = (),
    overrides: Sequence[str] | None = (),
    platform: str | None = None,
    agents: Sequence[str] = (),
) -> Game: ...
@overload
def resolve_game(
    game: None,
    *,
    files: Files = (),
    overrides: Sequence[str] | None = (),
    platform: str | None = None,
    agents: Sequence[str] = (),
) -> Game | None: ...
def resolve_game(
    game: str | None,
    *,
    files: Files = (),
    overrides: Sequence[str] | None = (),
    platform: str | None = None,
    agents: Sequence[str] = (),
) -> Game | None:
    """Just the game with its options, or None if nothing speaks of one.

    If a run among `agents` plays that game, and it isn't built in, it gets the run's options.
    """
    entries = _given(game, files, overrides, platform)
    if names := [str(entry.value) for entry in entries if entry.key == ("game", "name")]:
        entries = from_tree({"game": dict(stored_options(agents, names[-1]))}, "The run") + entries
    return _game(entries) if any(entry.within("game") for entry in entries) else None


def as_yaml(config: Config) -> str:
    """Text that, as a `--config` file, resolves to the same settings."""
    return yaml.dump(config.model_dump(mode="json"), Dumper=_Dumper, sort_keys=False, width=100)


def _given(
    game: str | Game | None, files: Files, overrides: Sequence[str] | None, platform: str | None
) -> list[Entry]:
    files = list_of("files", files or (), str | os.PathLike, "a path")
    overrides = list_of("overrides", overrides or (), str, "KEY=VALUE")
    check_type("game", game, str | Game | None, "a name, such as 'connect4'")
    written = [entry for file in files for entry in from_file(as_path("--config", file))]
    typed = [entry for override in overrides for entry in from_override(override)]
    chosen = [] if platform is None else _profile(str(platform), written + typed)
    name = game.recipe.name if isinstance(game, Game) else game
    return written + chosen + typed + ([] if name is None else from_tree({"game": name}, "GAME"))


def _profile(platform: str, entries: list[Entry]) -> list[Entry]:
    """A profile of the user's that is called `local` or `ray` adds to the built-in one."""
    profiles = [
        Entry(("platforms", name, "cluster", "kind"), name, "--platform")
        for name in BUILT_IN_PLATFORMS
    ]
    profiles += [entry for entry in entries if entry.within("platforms") and len(entry.key) > 1]
    if platform not in (names := dict.fromkeys(entry.key[1] for entry in profiles)):
        hint = f"Any other needs a --config file with a section platforms.{platform}."
        raise InputError(f"{unknown('platform', platform, names)} {hint}")
    return [
        entry._replace(key=entry.key[2:])
        for entry in profiles
        if entry.key[1] == platform and entry.key[2:]
    ]


def flag_key(flag: str) -> str:
    """The setting that a command's flag stands for."""
    return f"limits.{flag}" if flag in COUNTED_LIMITS else flag


def _flags(options: Mapping[str, Any]) -> list[Entry]:
    check_type("options", options, Mapping, "a dict, such as {'steps': 1000}")
    return [
        entry
        for key, value in options.items()
        if value is not None and value is not False
        for entry in from_tree({flag_key(key): value}, f"--{key.split('.')[-1].replace('_', '-')}")
    ]


def _resumed(stored: Path, given: list[Entry]) -> list[Entry]:
    """The stored entries that still hold."""
    changed = {entry.key for entry in given}
    counted = {("limits", name) for name in COUNTED_LIMITS}
    # Whoever answers at a cluster's address can run code here, so a run folder can't choose it.
    dropped = {("debug",), ("platforms",), ("cluster", "address")}
    dropped |= counted if changed & counted else set()
    entries = from_file(stored)
    if not any(entry.within("game") for entry in entries):
        raise InputError(f"{stored} is damaged: it names no game.")
    kept = [entry for entry in entries if not any(entry.within(*key) for key in dropped)]
    cluster = validated(ClusterSettings, entries, ("cluster",))
    chosen = changed & {("cluster", "address"), ("cluster", "kind"), ("debug",)}
    if cluster.kind == "ray" and cluster.address and not (chosen or os.getenv("RAY_ADDRESS")):
        raise InputError(
            f"The run used the cluster at {cluster.address}, which a run folder can't choose. "
            "Add --set cluster.address=ADDRESS, or --platform local --workers N."
        )
    game = validated(GameSettings, kept, ("game",))
    if ("game", "name") not in changed and may_import(game.name, game.options):
        raise NeedsImportError(
            f"The run names {game.name!r}, and a run folder never causes an import. "
            f"To allow it, name the game again: sparring train {game.name} --resume ..."
        )
    for entry in kept:
        if entry.key not in changed and any(map(is_users, names := agent_names(entry))):
            value = ",".join(names)
            raise NeedsImportError(
                f"The run names {value!r}, and a run folder never causes an import. "
                f"To allow it, add: --set {'.'.join(entry.key)}={value}"
            )
    return kept


def _options_of(game: Game) -> list[Entry]:
    """Whole, since an option may be of any type."""
    return [Entry(("game", key), value, "GAME") for key, value in game.recipe.options.items()]


def _game(entries: list[Entry], built: Game | None = None) -> Game:
    """A game that is already `built` stays, since its name may be one from a run folder."""
    names = [entry for entry in entries if entry.key == ("game", "name")]
    if not names:
        raise InputError("Name a game, such as connect4.")
    game = validated(GameSettings, entries, ("game",))
    if not built:
        check_game_name(game.name)
    if names[-1].source == "GAME" and names[1:] and names[-2].value != game.name:
        raise InputError(f"{names[-2].source}: the game is {names[-2].value}, not {game.name}.")
    if built and as_text(built.recipe.options) == as_text(game.options):
        return built
    if built and may_import(game.name, game.options):
        raise InputError(f"To change the options of {game.name}, give it by name.")
    try:
        return game.build()
    except InputError as error:
        named = [word for word in re.findall(r"[\w-]+", str(error)) if word in game.options]
        if not (game.options and (named or game.name in GAMES)):
            raise
        option, problem = [*named, *game.options][0], str(error)
        if option in Config.model_fields:
            problem = f"isn't an option of the game. Did you mean {option!r}, outside `game`?"
        raise blame(entries, ("game", option), problem) from None


def _preset(game: Game, entries: list[Entry]) -> list[Entry]:
    """The layer that suits the final game and limits, and yet lies under the others."""
    inputs = [entry for entry in entries if any(entry.within(*key) for key in PRESET_INPUTS)]
    outline = validated(Config, inputs)
    limits = {name: getattr(outline.limits, name) for name in COUNTED_LIMITS}
    if outline.limits.unlimited:
        limits["seconds"] = USUAL_SECONDS
    suited = preset(
        game,
        budget_seconds(
            game, **limits, threads=outline.threads, gpu=outline.device.startswith("cuda")
        ),
        features=outline.agent.network.features,
        look_ahead=outline.agent.fast.look_ahead,
        estimator=outline.agent.estimator
        if "estimator" in outline.agent.model_fields_set
        else None,
        timed=bool(limits["seconds"]) and not (limits["steps"] or limits["episodes"]),
    )
    # Seats that learn differently can't train one network.
    own = {entry.key[2] for entry in entries if entry.within("seats") and len(entry.key) > 2}
    share = suited.share_network and own <= {*SeatSettings.model_fields, "explorer"}
    tree = {"agent": suited.agent.model_dump(), "batch": suited.batch}
    if (plateau := outline.limits.plateau) and is_examined(plateau.metric):
        tree["log.evaluate_every"] = max(1, plateau.patience // EVALUATIONS_A_PLATEAU)
    return from_tree(tree | {"sharing": "network" if share else "none"}, "The preset")


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        quoted = meaning(Unquoted(text)) != text
        return self.represent_scalar("tag:yaml.org,2002:str", text, '"' if quoted else None)


_Dumper.add_representer(str, _Dumper.represent_text)
