"""`sparring train`: self-play into a run folder."""

from typing import Annotated, Any

import typer

from .options import AsJson, ConfigFiles, Debug, Overrides, Platform
from .output import notes
from .train_options import (
    Device,
    Episodes,
    GameName,
    Seconds,
    Seed,
    Steps,
    Threads,
    Workers,
    check_folders,
)


def train(
    game: GameName = None,
    seconds: Seconds = None,
    steps: Steps = None,
    episodes: Episodes = None,
    seed: Seed = None,
    out: Annotated[
        str | None, typer.Option(metavar="DIR", help="The run folder. By default, one in runs/.")
    ] = None,
    resume: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="Go on with this run, to its own limits or new totals."),
    ] = None,
    threads: Threads = None,
    workers: Workers = None,
    device: Device = None,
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
    from .train_report import report, resume_command

    flags = {"seconds": seconds, "steps": steps, "episodes": episodes, "seed": seed}
    options = flags | {"threads": threads, "workers": workers, "device": device, "debug": debug}
    layers: dict[str, Any] = {"files": files, "overrides": overrides, "platform": platform}
    check_folders(out, resume)
    if resume is None:
        experiment = Experiment(resolve(game, options=options, **layers), out)
    else:
        experiment = Experiment.resume(resume, game, options=options, **layers)

    try:
        with TrainingProgress(experiment).shown() as display:
            trained = experiment.run(display, find_workers=True)
    except KeyboardInterrupt:
        if experiment.folder.settings_file.exists():
            again = resume_command("train", experiment.config, experiment.folder.path)
            notes.print(f"Interrupted. To go on: {again}", soft_wrap=True)
        raise
    report(experiment, trained, as_json=as_json)
