"""Line charts, as text or as a picture."""

import shutil
from collections.abc import Mapping, Sequence
from io import BytesIO
from math import ceil
from typing import NamedTuple

from rich.console import Console

MARGIN = 12  # columns for the frame and the figures beside it


class Chart(NamedTuple):
    title: str
    x_label: str
    lines: Mapping[str, tuple[Sequence[float], Sequence[float]]]  # by name: x and y

    def as_text(self) -> str:
        """To print on stdout. Where that has no colour, each line has a character of its own."""
        from uniplot import plot_to_string

        colour = Console().color_system is not None and not Console().no_color
        xs, ys = zip(*self.lines.values(), strict=True)
        return plot_to_string(
            list(ys),
            list(xs),
            title=f"{self.title}, by {self.x_label}",
            legend_labels=list(self.lines),
            lines=True,
            color=colour,
            character_set="braille" if colour or len(self.lines) == 1 else "ascii",
            width=min(100, max(20, shutil.get_terminal_size().columns - MARGIN)),
            height=10,
            x_gridlines=[],
            y_gridlines=[],
        )


def as_png(charts: Sequence[Chart]) -> bytes:
    """The charts in a grid. Lines of the same name have the same colour in all."""
    from matplotlib.figure import Figure

    columns = ceil(len(charts) ** 0.5)
    rows = ceil(len(charts) / columns)
    figure = Figure(figsize=(5 * columns, 3.4 * rows), layout="constrained")
    names = list(dict.fromkeys(name for chart in charts for name in chart.lines))
    for place, chart in enumerate(charts, start=1):
        axes = figure.add_subplot(rows, columns, place, xlabel=chart.x_label)
        axes.set_title(chart.title, parse_math=False)
        axes.grid(alpha=0.3)
        for name, (x, y) in chart.lines.items():
            axes.plot(x, y, color=f"C{names.index(name)}", marker="." if len(x) < 50 else "")
        for label in axes.legend(axes.lines, chart.lines, fontsize="small").get_texts():
            label.set_parse_math(False)
    picture = BytesIO()
    figure.savefig(picture, format="png", dpi=120)
    return picture.getvalue()
