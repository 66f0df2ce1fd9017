"""Helpers for the tests of whole runs."""

from sparring.agents.checkpoints import Checkpoint
from sparring.agents.run_folders import RunFolder
from sparring.training import BatchHook, Experiment
from sparring.training.curves import read_points
from sparring.training.hooks import checkpoints

BY_THE_CLOCK = {"seconds", "time", "steps_per_second"}


def last_checkpoint(folder):
    return Checkpoint(RunFolder(folder).checkpoints()[-1])


def weights(folder):
    """Every bit of the last checkpoint's networks."""
    return (last_checkpoint(folder).path / "weights.safetensors").read_bytes()


def curves(folder):
    return [
        {tag: figure for tag, figure in point.items() if tag not in BY_THE_CLOCK}
        for point in read_points(folder)
    ]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def resume_and_save_all_the_time(folder, steps):
    """For a process of its own. It tells the pipe `steps` of each step."""

    class Announce(BatchHook):
        def post_act(self, context, step):
            steps.send(context.counters.steps)

    checkpoints.SHARE_SAVING, checkpoints.SHARE_AT_RISK = 1, 0
    Experiment.resume(folder).run(Announce())
