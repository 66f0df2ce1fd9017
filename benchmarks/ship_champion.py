"""Makes a run's best weights the shipped `champion`.

python benchmarks/ship_champion.py RUN

Afterwards, bring agents/champion/ORIGIN.md and the champion's figures in docs/ up to date.
"""

import shutil
import sys
from tempfile import TemporaryDirectory

from sparring.agents import MultiAgentManager, load, save
from sparring.agents.loading import CHAMPION

with TemporaryDirectory() as folder:
    checkpoint = save(MultiAgentManager(load(sys.argv[1]).agents), folder)
    shutil.copytree(checkpoint, CHAMPION, dirs_exist_ok=True)
