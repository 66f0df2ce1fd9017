"""A sweep's trials through Ray Tune. Their folders travel as zip files, so no disk is shared."""

import os
from collections.abc import Sequence
from contextlib import redirect_stdout
from io import BytesIO, StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch
from zipfile import ZipFile

import ray
from ray import tune

from ...agents.checkpoints import writing
from ...agents.run_folders import RunFolder
from ...games.errors import InputError
from ..scaling.workers import ATTEMPTS
from .trials import Ended, Trial

TUNE_SETTINGS = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",  # the run folders are the record
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # Ctrl-C is the caller's
    "RAY_CHDIR_TO_TRIAL_DIR": "0",  # settings may hold relative paths
}


def train_on_tune(trials: Sequence[Trial], at_once: int | None, ended: Ended) -> None:
    """Ray must have been started. A trial that loses its node starts again on another."""
    needs = {
        "CPU": max(trial.config.threads for trial in trials),
        "GPU": int(any(trial.config.device.startswith("cuda") for trial in trials)),
    }
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    if not any(all(node.get(kind, 0) >= needs[kind] for kind in needs) for node in nodes):
        raise InputError(f"No node of the cluster has what a trial needs: {needs}.")
    # Every trial is given the whole list, so it holds only references.
    parcels = [ray.put((trial.config, _zipped(trial.path))) for trial in trials]
    with (
        TemporaryDirectory() as scratch,
        patch.dict(os.environ, TUNE_SETTINGS),
        redirect_stdout(StringIO()),  # even when quiet, it prints a table
    ):
        tune.Tuner(
            tune.with_resources(tune.with_parameters(_train, parcels=parcels), needs),
            param_space={"trial": tune.grid_search(range(len(trials)))},
            tune_config=tune.TuneConfig(max_concurrent_trials=at_once, reuse_actors=True),
            run_config=tune.RunConfig(
                storage_path=scratch,
                verbose=0,
                callbacks=[_Collector(trials, ended)],
                failure_config=tune.FailureConfig(max_failures=ATTEMPTS - 1),
            ),
        ).fit()


def _train(choice: dict[str, int], parcels: Sequence[Any]) -> None:
    config, folder = ray.get(parcels[choice["trial"]])
    with TemporaryDirectory() as scratch:
        _unzip(folder, Path(scratch))
        failure = Trial(config, Path(scratch)).train()
        tune.report({"failure": failure, "folder": _zipped(Path(scratch))})


class _Collector(tune.Callback):  # type: ignore[misc]
    def __init__(self, trials: Sequence[Trial], ended: Ended) -> None:
        self._trials, self._ended = trials, ended

    def on_trial_result(self, *, trial: Any, result: dict[str, Any], **_: Any) -> None:
        ours = self._trials[trial.config["trial"]]
        _unzip(result.pop("folder"), ours.path)  # or Tune would keep it in memory
        self._ended(ours, result["failure"])

    def on_trial_error(self, *, trial: Any, **_: Any) -> None:
        self._ended(
            self._trials[trial.config["trial"]], "Its worker kept dying, or couldn't start."
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """Tune pickles its callbacks for a way of resuming that we don't use."""
        return tune.Callback, ()


def _zipped(folder: Path) -> bytes:
    content = BytesIO()
    with ZipFile(content, "w") as archive:
        for path in sorted(folder.rglob("[!.]*")):
            archive.write(path, path.relative_to(folder))
    return content.getvalue()


def _unzip(content: bytes, folder: Path) -> None:
    """Checkpoints arrive last and whole, so that half a folder never passes for a finished run."""
    with writing(folder), TemporaryDirectory(prefix=".", dir=folder) as scratch:
        ZipFile(BytesIO(content)).extractall(scratch)
        (folder / "checkpoints").mkdir(exist_ok=True)
        for path in [*Path(scratch).iterdir(), *RunFolder(scratch).checkpoints()]:
            if not (target := folder / path.relative_to(scratch)).is_dir():
                path.replace(target)
