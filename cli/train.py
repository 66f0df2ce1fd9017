"""`sparring train`: self-play into a run folder."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from ..games.errors import InputError
from .options import AsJson, ConfigFiles, Debug, Overrides, Platform
from .output import notes


def train(
    game: Annotated[
        str | None, typer.Argument(metavar="GAME", help="Such as connect4 or tictactoe.")
    ] = None,
    seconds: Annotated[
        float | None, typer.Option(metavar="S", help="Stop after this time from the first move.")
    ] = None,
    steps: Annotated[int | None, typer.Option(metavar="N", help="Stop after N moves.")] = None,
    episodes: Annotated[int | None, typer.Option(metavar="N", help="Stop after N games.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Fixes every random draw.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The run folder. By default, one in runs/.")
    ] = None,
    resume: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="Go on with this run, to its own limits or new totals."),
    ] = None,
    threads: Annotated[
        int | None, typer.Option(metavar="N", help="Cores to use. By default, all.")
    ] = None,
    device: Annotated[
        str | None, typer.Option(metavar="D", help="A torch device, such as cuda.")
    ] = None,
    files: ConfigFiles = None,
    overrides: Overrides = None,
    platform: Platform = None,
    as_json: AsJson = False,
    debug: Debug = False,
) -> None:
    """Train agents by self-play, until the first limit is reached or else for a minute.

    Ctrl-C saves the run, and --resume goes on with it.

    Example: sparring train connect4 --seconds 60
    """
    from ..training.config import resolve
    from ..training.experiment import Experiment
    from .train_progress import TrainingProgress
    from .train_report import report

    flags = {"seconds": seconds, "steps": steps, "episodes": episodes, "seed": seed}
    layers: dict[str, Any] = {"files": files, "overrides": overrides, "platform": platform}
    layers["options"] = flags | {"threads": threads, "device": device, "debug": debug}
    if resume is None:
        experiment = Experiment(resolve(game, **layers), out)
    elif out is None or out.resolve() == Path(resume).resolve():
        experiment = Experiment.resume(resume, game, **layers)
    else:
        raise InputError("--resume goes on in the run's own folder, so it takes no --out.")

    try:
        with TrainingProgress(experiment).shown() as display:
            trained = experiment.run(display=display)
    except KeyboardInterrupt:
        if experiment.folder.settings_file.exists():
            folder = shlex.quote(str(experiment.folder.path))
            notes.print(f"Interrupted. To go on: sparring train --resume {folder}", soft_wrap=True)
        raise
    report(experiment, trained, as_json=as_json)
