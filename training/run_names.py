"""Naming a new run's folder."""

import os
import re
import time
from itertools import count
from pathlib import Path

from ..agents.checkpoints import writing

LONGEST_PART = 64  # bytes, so that a whole name fits any file system


def run_name(name: str) -> str:
    """Such as `connect4-20270104-153000`, between a trial's prefix and a cluster job's ID."""
    job = os.environ.get("PBS_JOBID") or os.environ.get("SLURM_JOB_ID")
    parts = [os.environ.get("TRIAL_NAME_PREFIX"), name, time.strftime("%Y%m%d-%H%M%S"), job]
    return "-".join(filter(None, (_plain(part or "") for part in parts)))


def claim_folder(parent: Path, name: str) -> Path:
    """Make a folder that nobody else has made, even at the same moment."""
    stem = run_name(name)
    with writing(parent):
        parent.mkdir(parents=True, exist_ok=True)
        for number in count(1):
            path = parent / (stem if number == 1 else f"{stem}-{number}")
            try:
                path.mkdir()
            except FileExistsError:
                continue
            break
    return path


def _plain(text: str) -> str:
    """Without anything that means something in a path or to a shell."""
    plain = re.sub(r"(?:[^\w.]|\.{2,})+", "-", text)
    return plain.encode()[:LONGEST_PART].decode(errors="ignore").strip("-.")
