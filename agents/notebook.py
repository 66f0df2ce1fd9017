"""`play`: a game against an agent in Jupyter, by clicking."""

from typing import TYPE_CHECKING

from ..games.env import Env
from ..games.registry import AnyGame, make
from .agent import Agent
from .sitting import Sitting

if TYPE_CHECKING:
    from .notebook_widget import ClickableGame


def play(
    game: AnyGame | Env,
    against: str | Agent | None = None,
    *,
    seat: int = 0,
    level: int | None = None,
    search: int = 0,
    moves: str = "",
    seed: int | None = None,
) -> "ClickableGame":
    """A widget, to end a cell with. The options are those of `sparring play`."""
    from .notebook_widget import ClickableGame  # `import *` and `help` mustn't need ipywidgets

    env = game.like(batch=1) if isinstance(game, Env) else make(game)
    return ClickableGame(
        Sitting(env, against=against, seat=seat, level=level, search=search, moves=moves, seed=seed)
    )
