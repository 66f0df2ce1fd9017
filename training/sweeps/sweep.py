"""A sweep: a run for each of some settings and seeds, in one folder, and their ranking."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from statistics import fmean, stdev
from typing import Annotated, Any, Self

from pydantic import Field, ValidationError

from ...agents.checkpoints import write_text
from ...agents.run_folders import RUNS, RunFolder
from ...agents.settings import Settings
from ...games.errors import InputError, unknown, whole_number
from ..config import Config, resolve
from ..config.agent_names import import_agents
from ..config.checks import check_device, is_examined, metric_names
from ..config.resolving import NeedsImportError, flag_key
from ..config.stored import resumed_settings, write_settings, write_versions
from ..config.tree import Index, available_cores
from ..interrupts import Interrupts
from ..run_names import claim_folder
from .space import MOST_TRIALS, Point, points
from .trials import Ended, Trial, train_on_processes

PLAN_FILE = "sweep.json"
USUAL_SEEDS = 3
STEADIEST = ("accuracy", "greedy_return", "score/heuristic")  # metrics to rank by
# For the sweep, these say where its trials go. Each trial is a single process.
ON_ITS_OWN = {"workers": None, "cluster": {"kind": "local", "address": None}}


class _Plan(Settings):
    points: Annotated[list[Point], Field(min_length=1, max_length=MOST_TRIALS)]
    seeds: Annotated[list[Index], Field(min_length=1, max_length=MOST_TRIALS)]
    metric: str
    lower_is_better: bool

    def folders(self, path: Path) -> list[list[Path]]:
        """By point, then by seed."""
        numbers = range(1, len(self.points) + 1)
        return [[path / f"{number:03}-seed{seed}" for seed in self.seeds] for number in numbers]


@dataclass(frozen=True, kw_only=True)
class Row:
    """One point's results. A trial that failed has None."""

    number: int  # as in its folders' names
    point: Point
    results: dict[Path, float | None]

    @property
    def values(self) -> list[float]:
        return [value for value in self.results.values() if value is not None]

    @property
    def mean(self) -> float | None:
        return fmean(self.values) if self.values else None

    @property
    def deviation(self) -> float | None:
        """The standard deviation over the seeds."""
        return stdev(self.values) if len(self.values) > 1 else None


class Sweep:
    """`Sweep.create("connect4", ["agent.discount=0.98,0.995"], options={"seconds": 5}).run()`."""

    def __init__(self, path: Path, plan: _Plan, configs: Sequence[Sequence[Config]]) -> None:
        self.path, self.plan, self._place = path, plan, configs[0][0]
        self._by_point = [
            [Trial(config.updated(ON_ITS_OWN), folder) for config, folder in zip(*row, strict=True)]
            for row in zip(configs, plan.folders(path), strict=True)
        ]
        self.trials = [trial for row in self._by_point for trial in row]

    @classmethod
    def create(
        cls,
        game: str | None,
        vary: Sequence[str] = (),
        *,
        samples: int | None = None,
        seeds: int | None = None,
        metric: str | None = None,
        lower_is_better: bool = False,
        out: str | PathLike[str] | None = None,
        **layers: Any,
    ) -> Self:
        """Check every trial's settings, and make their folders. `layers` are for `resolve`."""

        def settings(point: Point) -> Config:
            return resolve(game, varied=point, defaults={"threads": 1}, **layers)

        first = settings({}).seed
        seeds = USUAL_SEEDS if seeds is None else whole_number("--seeds", seeds, 1)
        samples = None if samples is None else whole_number("--samples", samples, 1)
        if samples and not vary:
            raise InputError("--samples needs --vary, to say what to draw.")
        chosen = points(vary, samples, seed=first, seeds=seeds)
        for flag, value in (layers.get("options") or {}).items():
            key = flag_key(flag)
            if value is not None and key in chosen[0]:
                raise InputError(f"--{flag} fixes {key}, so --vary can't change it.")
        configs = list(map(settings, chosen))
        for device in {it.device for it in configs if it.cluster.kind == "local"}:
            check_device(device)
        if len({config.model_dump_json() for config in configs}) < len(configs):
            raise InputError("Two values of --vary give the same settings.")
        plan = _Plan(
            points=chosen,
            seeds=[(first + more) % 2**63 for more in range(seeds)],
            metric=_metric(metric, configs),
            lower_is_better=lower_is_better,
        )
        name = f"sweep-{configs[0].name or configs[0].game.name}"
        folder = RunFolder(claim_folder(RUNS, name) if out is None else out)
        seeded = [[config.updated({"seed": seed}) for seed in plan.seeds] for config in configs]
        sweep = cls(folder.path, plan, seeded)
        if any(folder.path.glob("[!.]*")):
            hint = ", or use --resume" * (folder.path / PLAN_FILE).exists()
            raise InputError(f"--out {folder.path} isn't empty. Choose another folder{hint}.")
        with folder.locked():
            for trial in sweep.trials:
                with (run := RunFolder(trial.path)).locked():
                    write_settings(run, trial.config)
                    write_versions(run)
            write_text(folder.path / PLAN_FILE, plan.model_dump_json(indent=2) + "\n")
        return sweep

    @classmethod
    def resume(
        cls,
        folder: str | PathLike[str],
        game: str | None = None,
        vary: Sequence[str] = (),
        *,
        samples: int | None = None,
        seeds: int | None = None,
        metric: str | None = None,
        lower_is_better: bool = False,
        options: Mapping[str, Any] | None = None,
        **layers: Any,
    ) -> Self:
        """The arguments of `create` may come again, and must if they name the user's modules."""
        path, flags = RunFolder(folder).path, dict(options or {})
        try:
            plan = _Plan.model_validate_json((path / PLAN_FILE).read_bytes())
        except (OSError, ValidationError):
            raise InputError(f"--resume: {path} holds no {PLAN_FILE} that can be read.") from None
        first, count = plan.seeds[0], len(plan.seeds)
        same_points = points(vary, samples, seed=first, seeds=count) == plan.points
        same_seeds = seeds in (None, count) and flags.get("seed") in (None, first)
        if not same_seeds or ((vary or samples) and not same_points):
            raise InputError("--resume keeps a sweep's trials, so its choices and seeds must stay.")

        def settings(point: Point, trial: Path, seed: int) -> Config:
            return resumed_settings(
                RunFolder(trial),
                game,
                changeable=("device",),
                varied=point if vary else None,
                options=flags | {"seed": seed},
                **layers,
            )

        try:
            configs = [
                [settings(point, *each) for each in zip(row, plan.seeds, strict=True)]
                for point, row in zip(plan.points, plan.folders(path), strict=True)
            ]
        except NeedsImportError:
            raise InputError(
                "The sweep names your own module, and a folder never causes an import. "
                "Repeat the first command's GAME, --vary and --set with --resume."
            ) from None
        if metric or lower_is_better:
            metric = _metric(metric or plan.metric, [row[0] for row in configs])
            lower_is_better |= plan.lower_is_better and metric == plan.metric
            plan = plan.updated({"metric": metric, "lower_is_better": lower_is_better})
        return cls(path, plan, configs)

    def run(self, ended: Ended = lambda *_: None) -> list[Row]:
        """Train what is unfinished, failed trials included, and rank the points, best first."""
        with Interrupts().caught(), RunFolder(self.path).locked():
            if unfinished := [trial for trial in self.trials if not trial.is_finished()]:
                self._train(unfinished, ended)
        rows = [
            Row(number=number, point=point, results=self._results(trials))
            for number, (point, trials) in enumerate(
                zip(self.plan.points, self._by_point, strict=True), start=1
            )
        ]
        sign = 1 if self.plan.lower_is_better else -1
        return sorted(rows, key=lambda row: (row.mean is None, sign * (row.mean or 0)))

    def _train(self, trials: Sequence[Trial], ended: Ended) -> None:
        place, threads = self._place, max(trial.config.threads for trial in trials)
        at_once = place.workers or max(1, available_cores() // threads)
        if place.debug:
            for trial in trials:
                ended(trial, trial.train())
        elif place.cluster.kind == "local":
            train_on_processes(trials, at_once, ended)
        else:
            from ..scaling.ray_cluster import ray_cluster

            for trial in trials:
                import_agents(trial.config)  # so that their modules are sent along
            with ray_cluster(place.cluster.address, at_once * threads):
                from .tune import train_on_tune

                train_on_tune(trials, place.workers, ended)

    def _results(self, trials: Sequence[Trial]) -> dict[Path, float | None]:
        return {it.path: it.last(self.plan.metric) if it.is_finished() else None for it in trials}


def _metric(asked: str | None, configs: Sequence[Config]) -> str:
    """One that every trial will report."""
    if not all(config.log.enabled for config in configs):
        raise InputError("A sweep ranks its trials by their logs, so log.enabled must be true.")
    configs = [config.updated(ON_ITS_OWN) for config in configs]
    each = [metric_names(it, it.game.build()) for it in configs]
    names = [name for name in each[0] if all(name in others for others in each)]
    for name in [asked] if asked else [*STEADIEST, *filter(is_examined, names)]:
        if name in names:
            return name
    if asked:
        raise InputError(f"--metric: {unknown('metric', asked, names)}")
    raise InputError("These runs evaluate nothing to rank them by. Choose a curve with --metric.")
