"""The workers that a run's settings ask for."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..config.tree import Config, available_cores
from .workers import MOST_WORKERS, Workers, local_workers

USUAL_ACTORS = 8  # at most, beside the learner, which can seldom use more


@contextmanager
def workers_for(config: Config, *, as_actors: bool = False) -> Iterator[Workers]:
    """Where their number is left open, a cluster's free CPUs decide it."""
    if config.cluster.kind == "local":
        yield local_workers(config.workers or 1)
        return
    from .ray_cluster import ray_cluster

    with ray_cluster(config.cluster.address, config.workers or available_cores()):
        from .ray_workers import RayWorkers, free_cpus

        free = free_cpus()
        usual = min(free - 1, USUAL_ACTORS) if as_actors else min(free, MOST_WORKERS)
        yield RayWorkers(config.workers or max(1, usual))
