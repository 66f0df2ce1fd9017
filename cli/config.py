"""`sparring config`: the settings that a run would use."""

from typing import Annotated

import typer

from .options import AsJson, ConfigFiles, Debug, Overrides, Platform
from .output import print_json


def config(
    game: Annotated[
        str | None,
        typer.Argument(metavar="GAME", help="Such as connect4. A --config file may name it."),
    ] = None,
    seconds: Annotated[float | None, typer.Option(metavar="S", help="As for train.")] = None,
    steps: Annotated[int | None, typer.Option(metavar="N", help="As for train.")] = None,
    episodes: Annotated[int | None, typer.Option(metavar="N", help="As for train.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="As for train.")] = None,
    threads: Annotated[int | None, typer.Option(metavar="N", help="As for train.")] = None,
    files: ConfigFiles = None,
    overrides: Overrides = None,
    platform: Platform = None,
    as_json: AsJson = False,
    debug: Debug = False,
) -> None:
    """Print every setting that train would use, as YAML that --config takes back.

    Example: sparring config connect4 --steps 500000 --set game.rows=5 > small.yaml
    """
    from ..training.config import as_yaml, resolve

    flags = {"seconds": seconds, "steps": steps, "episodes": episodes}
    flags |= {"seed": seed, "threads": threads, "debug": debug}
    resolved = resolve(game, files=files, overrides=overrides, platform=platform, options=flags)
    if as_json:
        print_json(resolved.model_dump(mode="json"))
    else:
        print(as_yaml(resolved), end="")
