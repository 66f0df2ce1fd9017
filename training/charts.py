"""Line charts, as text or as a picture."""

from collections.abc import Mapping, Sequence
from io import BytesIO
from itertools import cycle
from math import ceil
from typing import NamedTuple

from rich.console import Console

WIDEST, HEIGHT = 120, 16  # in characters
MOST_POINTS = 2000  # of a line in text, which has far fewer dots to show them with
MARKERS = "*o+x#@%&"
COLOURS = "blue+", "orange", "green", "red", "magenta", "cyan"


class Chart(NamedTuple):
    title: str
    x_label: str
    lines: Mapping[str, tuple[Sequence[float], Sequence[float]]]  # by name: x and y

    def as_text(self) -> str:
        """To print on stdout. Where that has no colour, each line has a character of its own."""
        from plotext import colorize, figure, marker, pixel

        console = Console()
        plain = console.color_system is None or console.no_color
        figure.clear()
        figure.theme("simple")
        figure.plot_size(min(console.width, WIDEST), HEIGHT)
        figure.title(f"{self.title}, by {self.x_label}")
        symbols = cycle(MARKERS if plain and len(self.lines) > 1 else ["braille"])
        legend = []  # goes underneath, since plotext's own would cover the lines
        for (name, (x, y)), symbol, colour in zip(self.lines.items(), symbols, cycle(COLOURS)):
            gap = 1 + len(x) // MOST_POINTS
            shown = ([*values[:-1:gap], *values[-1:]] for values in (x, y))
            figure.draw(figure.signal(*shown, marker=marker(symbol, pixel(colour))).lines())
            sample = "⠤" if symbol == "braille" else symbol
            legend.append(f"{colorize(sample * 3, pixel(colour)).string(colorless=plain)} {name}")
        return "\n".join([figure.build().string(colorless=plain).rstrip(), *legend])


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
