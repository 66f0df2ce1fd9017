"""A sitting as a Jupyter widget."""

from collections.abc import Callable
from functools import partial
from html import escape
from typing import Any

from ..games.move_names import move_name
from ..games.pictures import CELL, svg
from .sitting import COMMANDS, Sitting

try:
    import ipywidgets as widgets
except ModuleNotFoundError:
    raise ImportError("To play in a notebook: pip install 'sparring[notebooks]'") from None

MOVES_A_ROW, NAME_WIDTH = 8, 64  # where there is no board to line the buttons up with


class ClickableGame(widgets.VBox):  # type: ignore[misc]
    """`move_buttons[action]` and `command_buttons["undo"]` can also be `click`ed from code."""

    def __init__(self, sitting: Sitting) -> None:
        self.sitting, game = sitting, sitting.game
        self.picture, self.words = widgets.HTML(layout={"margin": "0"}), widgets.HTML()
        board = sitting.diagram()
        width = CELL if board else NAME_WIDTH
        fit = {"width": f"{width - 4}px", "margin": "2px", "padding": "0"}
        self.move_buttons = [
            self._button("", partial(sitting.play, move), fit)
            for move in range(max(map(game.noop, game.seats)))
        ]
        self.command_buttons = {
            command.words: self._button(command.words, partial(command.do, sitting), {})
            for command in COMMANDS.values()
        }
        columns = f"repeat({board.columns if board else MOVES_A_ROW}, {width}px)"
        super().__init__(
            [
                self.picture,
                widgets.GridBox(self.move_buttons, layout={"grid_template_columns": columns}),
                self.words,
                widgets.HBox([*self.command_buttons.values()], layout={"flex_flow": "row wrap"}),
            ]
        )
        sitting.prepare()
        self._catch_up()

    def _repr_mimebundle_(self, **options: Any) -> Any:
        """With a still picture, for readers who have no running kernel."""
        return self.sitting.match.env._repr_mimebundle_() | {
            kind: data
            for kind, data in super()._repr_mimebundle_(**options).items()
            if kind != "text/plain"
        }

    def _button(self, label: str, act: Callable[[], None], layout: dict[str, str]) -> Any:
        def clicked(button: Any) -> None:
            if not button.disabled:  # a second click can be on its way before the first is drawn
                act()
                self._catch_up()

        button = widgets.Button(description=label, layout={"width": "auto"} | layout)
        button.on_click(clicked)
        return button

    def _catch_up(self) -> None:
        """Let the agents move, advise and review, drawing after each."""
        sitting = self.sitting
        self._draw()
        while sitting.agents_turn:
            sitting.move(sitting.think())
            self._draw()
        if sitting.wants_advice:
            sitting.advice = sitting.advise()
        if not sitting.review and (reviewer := sitting.reviewer()):
            sitting.review = reviewer()
        self._draw()

    def _draw(self) -> None:
        sitting, match = self.sitting, self.sitting.match
        board = sitting.diagram()
        self.picture.value = svg([board]) if board else f"<pre>{escape(sitting.picture())}</pre>"
        lines = [
            sitting.result() if match.over else f"{sitting.prompt()}.",
            sitting.review.words if sitting.review else sitting.news(),
            sitting.opponent.describe_level() if sitting.opponent else "",
            sitting.score(),
            f"Moves: {match.notation()}",
        ]
        self.words.value = "<br>".join(escape(line) for line in lines if line)
        legal = [] if sitting.agents_turn else match.legal()
        seat = 0 if match.over else match.mover
        for action, button in enumerate(self.move_buttons):
            button.description = move_name(sitting.game, seat, action) or str(action + 1)
            button.disabled = action not in legal
            button.button_style = "success" if action == sitting.hinted() else ""
        for words, button in self.command_buttons.items():
            button.disabled = words not in sitting.commands().values()
