"""`sparring plot`: the learning curves of one or several runs."""

import re
from collections.abc import Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from ..games.errors import InputError, unknown
from ..games.paths import as_path
from ..training.charts import Chart, as_png
from ..training.curves import AXES, Point, read_points
from .options import AsJson, Debug
from .output import notes, print_json

USUAL_TAGS = re.compile(r"accuracy|greedy_return|(score|return)/.*|seat_\d+/loss")
MOST_RUNS, MOST_CHARTS = 100, 64


class Axis(StrEnum):
    STEPS = "steps"
    EPISODES = "episodes"
    SECONDS = "seconds"


def plot(
    runs: Annotated[list[str], typer.Argument(metavar="RUN...", help="Run folders, or latest.")],
    tags: Annotated[
        list[str] | None,
        typer.Option(
            "--tag",
            metavar="TEXT",
            help="Draw the curves whose tags hold this text, or all. May be repeated. "
            "By default accuracy, results and loss.",
        ),
    ] = None,
    by: Annotated[
        Axis, typer.Option(case_sensitive=False, metavar="AXIS", help="steps, episodes or seconds.")
    ] = Axis.STEPS,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw to this PNG, not in the terminal.")
    ] = None,
    as_json: AsJson = False,
    debug: Debug = False,
) -> None:
    """Draw learning curves, with a line for each run.

    Example: sparring plot runs/first runs/second --tag heuristic --by seconds --out curves.png
    """
    from ..agents.run_folders import newest_training

    if len(runs) > MOST_RUNS:
        raise InputError(f"At most {MOST_RUNS} runs fit in a plot, not {len(runs):,}.")
    if out is not None and (out := as_path("--out", out)).suffix.lower() != ".png":
        raise InputError(f"--out must name a .png file, not {out}.")
    folders = [newest_training() if run == "latest" else as_path("RUN", run) for run in runs]
    curves = {str(folder): read_points(folder) for folder in folders}
    charts = [_chart(tag, curves, by) for tag in _choose(_tags_of(curves), tags or [])]
    if out is not None:
        _write_png(out, charts)
    if as_json:
        print_json({chart.title: _as_json(chart) for chart in charts})
    elif out is None:
        print("\n\n".join(chart.as_text() for chart in charts))


def _tags_of(curves: Mapping[str, Sequence[Point]]) -> list[str]:
    tags: set[str] = set()
    for run, points in curves.items():
        if not (own := set().union(*points) - {*AXES}):
            raise InputError(f"{run} has no curves yet.")
        tags |= own
    return sorted(tags)


def _choose(tags: list[str], wanted: Sequence[str]) -> list[str]:
    """A whole tag stands for itself alone, and other text for every tag that holds it."""
    chosen = [] if wanted else list(filter(USUAL_TAGS.fullmatch, tags)) or tags
    for text in wanted:
        found = [tag for tag in tags if text.lower() in tag.lower() or text == "all"]
        if not found:
            raise unknown("--tag", text, tags)
        chosen += [text] if text in tags else found
    chosen = list(dict.fromkeys(chosen))
    if len(chosen) > MOST_CHARTS:
        raise InputError(f"At most {MOST_CHARTS} curves fit, not {len(chosen):,}. Use --tag.")
    return chosen


def _chart(tag: str, curves: Mapping[str, Sequence[Point]], by: Axis) -> Chart:
    x = "step" if by is Axis.STEPS else by.value
    lines = {}
    for run, points in curves.items():
        if its := [point for point in points if tag in point]:
            lines[run] = [point[x] for point in its], [point[tag] for point in its]
    return Chart(tag, by.value, lines)


def _as_json(chart: Chart) -> dict[str, dict[str, Sequence[float]]]:
    return {run: {chart.x_label: x, "values": y} for run, (x, y) in chart.lines.items()}


def _write_png(path: Path, charts: Sequence[Chart]) -> None:
    from ..agents.checkpoints import write_bytes, writing

    if path.is_dir() or any(map(Path.is_file, path.parents)):
        raise InputError(f"--out: can't write {path}, which is a folder or lies in a file.")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    write_bytes(path, as_png(charts))
    notes.print(f"Wrote {path}.", soft_wrap=True)
