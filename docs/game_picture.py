"""Rewrites docs/game.svg: a game against the champion, as `sparring play` shows it at 80 x 24.

The person follows the hints, and the value bars are on.
"""

import io
import re
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import MONOKAI

from sparring.agents.sitting import Sitting
from sparring.cli.play_layout import lay_out, scene_of
from sparring.games import make

TURNS = 8

sitting = Sitting(make("connect4"), seed=0)
for _ in range(TURNS):
    sitting.play(sitting.advise().action)
    sitting.move(sitting.think())
sitting.toggle_values()
sitting.advice = sitting.advise()

console = Console(width=80, height=24, record=True, file=io.StringIO(), color_system="256")
scene = scene_of(sitting, cursor=sitting.advice.action, status=f"{sitting.prompt()}:")
console.print(lay_out(scene, console), soft_wrap=True)
picture = console.export_svg(
    title="sparring play connect4", theme=MONOKAI, unique_id="game", font_aspect_ratio=0.602
)
picture = re.sub(r"@font-face \{.*?\}", "", picture, flags=re.DOTALL)  # so that it fetches nothing
picture = picture.replace("<svg ", '<svg xml:space="preserve" ')
Path(__file__).with_name("game.svg").write_text(picture, encoding="utf-8")
