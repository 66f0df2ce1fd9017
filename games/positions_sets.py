"""The positions on which each game is graded: shipped, or else made once and kept."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

from .errors import InputError
from .game import Game
from .in_a_row import InARow
from .positions import Positions, read_positions, write_positions
from .positions_generator import Budget, every_position, generate_positions
from .solver import Solver, solvable

SHIPPED = Path(__file__).with_name("data")
RECIPE = 2  # raise it when a change to the generator or the solver's node counts changes the sets
ON_DEMAND = Budget(position=200_000, stone_count=14_000_000)
MOST_CELLS_TO_LIST = 9

_in_memory: dict[str, Positions] = {}


def standard_positions(game: Game, *, progress: Callable[[int], object] | None = None) -> Positions:
    """The game's set. Making one takes seconds, while `progress` hears how many it has found."""
    game = solvable(game)
    if not (positions := ready_positions(game)):
        positions = _in_memory[_file_name(game)] = _make(game, progress)
    return positions


def ready_positions(game: Game) -> Positions | None:
    """The game's set if it takes only a moment: it is shipped, was made before, or is tiny."""
    if not isinstance(game, InARow):
        return None
    name = _file_name(game)
    if name in _in_memory:
        return _in_memory[name]
    if (SHIPPED / name).exists():
        _in_memory[name] = read_positions(game, SHIPPED / name)
    elif game.longest_game <= MOST_CELLS_TO_LIST:
        _in_memory[name] = every_position(Solver(game))
    else:
        with suppress(InputError):  # missing or damaged
            _in_memory[name] = read_positions(game, _cache_file(game))
    return _in_memory.get(name)


def _make(game: InARow, progress: Callable[[int], object] | None) -> Positions:
    positions = generate_positions(Solver(game), budget=ON_DEMAND, progress=progress)
    if not positions:
        raise InputError(
            f"Found no position of {game.describe()} that is quick to solve and has a wrong move. "
            "Give a file of positions."
        )
    path = _cache_file(game)
    with suppress(OSError):  # without a cache, it is only made again next time
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=path.parent) as scratch:
            write_positions(positions, Path(scratch, path.name))
            Path(scratch, path.name).replace(path)
    return positions


def _file_name(game: InARow) -> str:
    kind = "connect4" if game.gravity else "tictactoe"
    return f"{kind}-{game.rows}x{game.columns}-{game.connect}.txt"


def _cache_file(game: InARow) -> Path:
    return user_cache_path("sparring") / f"positions-{RECIPE}" / _file_name(game)
