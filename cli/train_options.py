"""The flags that `train`, `config` and `sweep` share. Each stands for the setting of its name."""

import os
from typing import Annotated

import typer

from ..games.errors import InputError

GameName = Annotated[
    str | None,
    typer.Argument(
        metavar="GAME",
        help="Such as connect4, gymnasium:ID, pettingzoo:ID or module:factory. "
        "A --config file may name it instead.",
    ),
]
Seconds = Annotated[
    float | None, typer.Option(metavar="S", help="Stop after this time from the first move.")
]
Steps = Annotated[int | None, typer.Option(metavar="N", help="Stop after N moves.")]
Episodes = Annotated[int | None, typer.Option(metavar="N", help="Stop after N games.")]
Seed = Annotated[int | None, typer.Option(metavar="N", help="Fixes every random draw.")]
Threads = Annotated[int | None, typer.Option(metavar="N", help="Cores to use. By default, all.")]
Workers = Annotated[
    int | None,
    typer.Option(
        metavar="N",
        help="Self-play actors that feed the learner. By default none, or up to 8 on Ray.",
    ),
]
Device = Annotated[
    str | None,
    typer.Option(metavar="D", help="cpu, cuda and the like. By default, a GPU if clearly faster."),
]


def check_folders(out: str | None, resume: str | None) -> None:
    if "" in (out, resume):  # as from a shell variable that isn't set
        raise InputError(f"{'--out' if out == '' else '--resume'} needs a folder, not ''.")
    if out and resume and os.path.realpath(out) != os.path.realpath(resume):
        raise InputError("--resume goes on in its own folder, so it takes no --out.")
