"""`sparring sweep`: many runs, ranked."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.table import Table

from .matches import figures_table
from .options import AsJson, ConfigFiles, Debug, Overrides, Platform
from .output import notes, print_json, results
from .train_options import Device, Episodes, GameName, Seconds, Steps, check_folders

if TYPE_CHECKING:
    from ..training.sweeps.sweep import Row, Sweep
    from ..training.sweeps.trials import Trial


def sweep(
    game: GameName = None,
    vary: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=VALUES",
            help="A setting and its values: A,B,C, or with --samples LOW..HIGH or log:LOW..HIGH. "
            "May be repeated.",
        ),
    ] = None,
    samples: Annotated[
        int | None, typer.Option(metavar="N", help="Try N random draws, in place of the grid.")
    ] = None,
    seeds: Annotated[
        int | None, typer.Option(metavar="N", help="Runs of each. By default 3.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="The first seed. It also fixes the draws.")
    ] = None,
    seconds: Seconds = None,
    steps: Steps = None,
    episodes: Episodes = None,
    metric: Annotated[
        str | None,
        typer.Option(metavar="TAG", help="The curve to rank by. By default accuracy, or a score."),
    ] = None,
    lower_is_better: Annotated[
        bool, typer.Option("--lower-is-better", help="Rank the lowest first, as for a loss.")
    ] = False,
    out: Annotated[
        str | None, typer.Option(metavar="DIR", help="The folder. By default, one in runs/.")
    ] = None,
    resume: Annotated[
        str | None, typer.Option(metavar="DIR", help="Train this sweep's unfinished trials.")
    ] = None,
    threads: Annotated[
        int | None, typer.Option(metavar="N", help="Cores for each trial. By default 1.")
    ] = None,
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="Trials at once. By default, as many as fit.")
    ] = None,
    device: Device = None,
    files: ConfigFiles = None,
    overrides: Overrides = None,
    platform: Platform = None,
    as_json: AsJson = False,
    debug: Debug = False,
) -> None:
    """Train a run for each choice of settings and each seed, and rank the choices.

    Example: sparring sweep connect4 --seconds 10 --vary agent.learning_rate=0.003,0.01
    """
    from ..training.sweeps.sweep import Sweep
    from .train_report import resume_command

    flags = {"seconds": seconds, "steps": steps, "episodes": episodes, "seed": seed}
    options = flags | {"threads": threads, "workers": workers, "device": device, "debug": debug}
    given: dict[str, Any] = {"files": files, "overrides": overrides, "platform": platform}
    given |= {"options": options, "metric": metric, "lower_is_better": lower_is_better}
    check_folders(out, resume)
    if resume is None:
        study = Sweep.create(game, vary or (), samples=samples, seeds=seeds, out=out, **given)
    else:
        study = Sweep.resume(resume, game, vary or (), samples=samples, seeds=seeds, **given)

    failures: dict[Path, str] = {}

    def ended(trial: "Trial", failure: str | None) -> None:
        notes.print(f"{trial.path}: {f'failed. {failure}' if failure else 'done'}", soft_wrap=True)
        if failure:
            failures[trial.path] = failure

    count = len(study.trials)
    notes.print(f"A sweep of {count:,} trial{'s' * (count > 1)}, in {study.path}", soft_wrap=True)
    again = resume_command("sweep", study.trials[0].config, study.path)
    try:
        rows = study.run(ended)
    except KeyboardInterrupt:
        notes.print(f"Interrupted. To go on: {again}", soft_wrap=True)
        raise
    if as_json:
        print_json(_summary(study, rows, failures))
    else:
        order = "lowest" if study.plan.lower_is_better else "highest"
        results.print(f"The last {study.plan.metric} of each run, {order} first:", soft_wrap=True)
        results.print(_table(rows))
    if failures:
        notes.print(f"{len(failures)} of {count} failed. To try again: {again}", soft_wrap=True)
    if len(failures) == count:
        raise typer.Exit(1)


def _table(rows: Sequence["Row"]) -> Table:
    table = figures_table(["Trials", *rows[0].point], ["Mean", "SD", "Least", "Most", "Seeds"])
    for row in rows:
        ends = min(row.values, default=None), max(row.values, default=None)
        figures = ("-" if it is None else f"{it:.4g}" for it in (row.mean, row.deviation, *ends))
        finished = f"{len(row.values)}/{len(row.results)}"
        table.add_row(f"{row.number:03}", *row.point.values(), *figures, finished)
    return table


def _summary(study: "Sweep", rows: Sequence["Row"], failures: dict[Path, str]) -> dict[str, Any]:
    return {
        "folder": str(study.path),
        "metric": study.plan.metric,
        "lower_is_better": study.plan.lower_is_better,
        "ranking": [
            {
                "settings": row.point,
                "mean": row.mean,
                "deviation": row.deviation,
                "trials": [
                    {"folder": str(path), "seed": seed, "value": value, "error": failures.get(path)}
                    for seed, (path, value) in zip(
                        study.plan.seeds, row.results.items(), strict=True
                    )
                ],
            }
            for row in rows
        ],
    }
