"""`sparring benchmark`: how fast a game plays at random."""

import time
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console

from ..games.errors import InputError, whole_number
from .options import AsJson, ConfigFiles, Debug, Overrides
from .output import notes, print_json, results

if TYPE_CHECKING:
    from ..games.env import Env

LONGEST_SECONDS = 3600
NATIVE_BATCH, OUTSIDE_BATCH = 4096, 128


def benchmark(
    game: Annotated[str, typer.Argument(metavar="GAME", help="A game, such as connect4.")],
    batch: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="Games at once. By default 4,096, or 128 of an outside game."
        ),
    ] = None,
    seconds: Annotated[float, typer.Option(metavar="S", help="How long to measure.")] = 2.0,
    profile: Annotated[
        bool, typer.Option("--profile", help="Also show where the time goes, which slows play.")
    ] = False,
    config: ConfigFiles = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
    debug: Debug = False,
) -> None:
    """Measure random play on one core, making every observation and mask.

    Example: sparring benchmark connect4 --batch 4096
    """
    from ..games.env import LARGEST_BATCH
    from ..games.game import Rules
    from ..games.registry import make
    from ..training.config import resolve_game

    if not 0 < seconds <= LONGEST_SECONDS:
        raise InputError(f"--seconds must be above 0 and at most {LONGEST_SECONDS}, not {seconds}.")
    rules = resolve_game(game, files=config, overrides=overrides)
    if batch is None:
        batch = NATIVE_BATCH if isinstance(rules, Rules) else OUTSIDE_BATCH
    env = make(rules, batch=whole_number("--batch", batch, 1, LARGEST_BATCH))
    _timed(env, 0)  # one step compiles or loads every kernel
    steps, elapsed = (
        _profiled(env, seconds, notes if as_json else results) if profile else _timed(env, seconds)
    )
    if as_json:
        print_json(
            {
                "game": env.game.name,
                "options": dict(env.game.options),
                "batch": batch,
                "steps": steps,
                "seconds": elapsed,
                "steps_per_second": steps / elapsed,
            }
        )
    else:
        results.print(
            f"{env.game.describe()}, batch {batch:,}: {steps / elapsed:,.0f} steps per second",
            soft_wrap=True,
        )


def _timed(env: "Env", seconds: float) -> tuple[int, float]:
    """The real moves made in about `seconds`, and the time that they took."""
    from ..games.random_play import observed_step

    steps, start = 0, time.perf_counter()
    while True:
        steps += observed_step(env)
        if (elapsed := time.perf_counter() - start) >= seconds:
            return steps, elapsed


def _profiled(env: "Env", seconds: float, console: Console) -> tuple[int, float]:
    from pyinstrument import Profiler

    with Profiler() as profiler:
        measured = _timed(env, seconds)
    # pyinstrument folds away installed packages, which would hide the game itself.
    report = profiler.output_text(processor_options={"show_regex": r".*\bgames\b"})
    console.print(report.strip("\n"), soft_wrap=True)
    return measured
