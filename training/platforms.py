"""The workers that a run's settings ask for."""

from collections.abc import Iterator
from contextlib import contextmanager

from .config_tree import Config, available_cores
from .workers import Workers, local_workers


@contextmanager
def workers_for(config: Config, *, spare: int = 0) -> Iterator[Workers]:
    """`spare` is the CPUs that this process needs for itself, where the number is left open."""
    if config.cluster.kind == "local":
        yield local_workers(config.workers or 1)
        return
    from .ray_cluster import ray_cluster

    with ray_cluster(config.cluster.address, config.workers or available_cores()):
        from .ray_workers import RayWorkers

        yield RayWorkers(config.workers, spare=spare)
