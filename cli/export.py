"""`sparring export`: a trained agent as an ONNX file."""

from pathlib import Path
from typing import Annotated

import typer

from ..games.errors import InputError
from .options import AsJson, ConfigFiles, Debug, Overrides
from .output import print_json, results
from .status import status


def export(
    agent: Annotated[
        str, typer.Argument(metavar="AGENT", help="A run folder, a checkpoint, latest or champion.")
    ],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The file to write.")],
    seat: Annotated[
        int | None, typer.Option(metavar="N", help="Export just this seat's network, from 0.")
    ] = None,
    game: Annotated[
        str | None, typer.Option("--game", metavar="GAME", help="The game, if AGENT implies none.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace FILE.")] = False,
    files: ConfigFiles = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
    debug: Debug = False,
) -> None:
    """Write an agent as ONNX, which takes raw observations and masks, and gives values and moves.

    Example: sparring export champion champion.onnx
    """
    from ..agents.builtin import is_builtin
    from ..agents.loading import load
    from ..training.config import resolve_game

    if is_builtin(agent):
        raise InputError(f"Only a network can be exported, and {agent} has none.")
    loaded = load(agent, game=resolve_game(game, files=files, overrides=overrides), seat=seat)
    from ..agents import exporting  # only now, so that a wrong name needn't wait for torch

    with status() as show:
        show("Exporting, which takes torch about a quarter of a minute")
        inputs = exporting.export(loaded, file, seat=seat, overwrite=overwrite)
    listed = [{"name": it.name, "dtype": it.dtype.name, "shape": ["N", *it.shape]} for it in inputs]
    if as_json:
        print_json({"file": str(file), "inputs": listed, "outputs": exporting.OUTPUTS})
        return
    lines = [f"Wrote {file}, which gives {' and '.join(exporting.OUTPUTS)} for:"]
    lines += [
        f"  {it['name']}: {it['dtype']} [{', '.join(map(str, it['shape']))}]" for it in listed
    ]
    results.print("\n".join(lines), soft_wrap=True)
