"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Debug = Annotated[
    bool, typer.Option("--debug", help="Run in one process, with extra checks and full tracebacks.")
]
ConfigFiles = Annotated[
    list[Path] | None,
    typer.Option("--config", metavar="FILE", help="A TOML or YAML settings file. May be repeated."),
]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A setting, such as game.rows=5."),
]
Platform = Annotated[
    str | None, typer.Option(metavar="NAME", help="local, ray, or a profile of your own.")
]
Search = Annotated[
    int,
    typer.Option(
        metavar="N", min=0, help="Let a trained agent look ahead, by N network evaluations a move."
    ),
]
