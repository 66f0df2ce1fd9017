"""Joining a Ray cluster, or starting a private one. Ray is imported only then."""

import logging
import os
import secrets
import signal
import site
import socket
import sys
import sysconfig
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

import psutil

from ...games.errors import InputError
from .watchdog import watchdog

SECONDS_TO_CONNECT = 5
OBJECT_STORE = 2**30  # bytes; by default Ray would claim a third of the memory
# Ray reads this when it is imported, and then never looks for this machine's outside address.
LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
# A head node speaks gRPC, so it answers this greeting with a frame of this type.
HTTP2_GREETING, HTTP2_SETTINGS = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", b"\x04"

_TOKEN = secrets.token_hex(32)  # one for the process, since Ray keeps the first that it reads


@contextmanager
def ray_cluster(address: str | None, cpus: int) -> Iterator[None]:
    """The cluster at `address` or `RAY_ADDRESS`, or else a private one of `cpus`.

    If the program has called `ray.init` itself, that cluster is used and left running.
    """
    if not find_spec("ray"):
        raise InputError("--platform ray needs Ray: pip install 'sparring[ray]'")
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        yield
        return
    source = "cluster.address" if address else "RAY_ADDRESS"
    address = address or os.environ.get("RAY_ADDRESS") or "local"
    with ExitStack() as cleanup:
        cleanup.enter_context(patch.dict(os.environ, RAY_USAGE_STATS_ENABLED="0"))
        cleanup.enter_context(redirect_stdout(sys.stderr))  # Ray prints its news of the cluster
        if address == "local":
            _start(cpus, cleanup)
        else:
            _join(address, source, cleanup)
        yield


@contextmanager
def no_api_server() -> Iterator[None]:
    """Ray starts one even with no dashboard or statistics, and it queries cloud metadata hosts."""
    with patch("ray._private.node.Node.start_api_server"):
        yield


def _start(cpus: int, cleanup: ExitStack) -> None:
    os.environ.update(LOOPBACK_ONLY, RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=_TOKEN)
    earlier = psutil.Process().children()
    last = cleanup.enter_context(ExitStack())  # to be closed after Ray has shut down
    # The program may have imported Ray already.
    with no_api_server(), patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False):
        _init(
            "local",
            cleanup,
            num_cpus=cpus,
            resources={"TPU": 0},  # finding out about one would ask a metadata host too
            object_store_memory=OBJECT_STORE,
            include_dashboard=False,
        )
    # If this process is killed, so is the raylet, but its agents would linger for a minute.
    started = [it for it in psutil.Process().children() if it not in earlier]
    last.enter_context(
        watchdog(agent for it in started if it.name() == "raylet" for agent in it.children())
    )


def _join(address: str, source: str, cleanup: ExitStack) -> None:
    try:
        if address != "auto" and _reach(address) in ("127.0.0.1", "::1"):
            os.environ.update(LOOPBACK_ONLY)
        _init(address, cleanup)
    except (OSError, ValueError, RuntimeError) as error:
        reason = getattr(error, "strerror", None) or str(error).strip().partition("\n")[0]
        raise InputError(
            f"{source}: can't join a Ray cluster at {address}: {reason.rstrip('.'):.600}."
        ) from error


def _reach(address: str) -> str:
    """The IP address that answers. Ray itself would try for minutes."""
    parts = urlsplit(f"//{address}")
    if "/" in address or not (parts.hostname and parts.port):
        raise ValueError("give its head node as HOST:PORT")
    with socket.create_connection((parts.hostname, parts.port), SECONDS_TO_CONNECT) as connection:
        if os.environ.get("RAY_USE_TLS", "0").lower() not in ("1", "true"):
            connection.sendall(HTTP2_GREETING)
            if connection.recv(4, socket.MSG_WAITALL)[3:] != HTTP2_SETTINGS:
                raise ValueError("that isn't a head node's port, which is usually 6379")
        return str(connection.getpeername()[0])


def _init(address: str, cleanup: ExitStack, **options: Any) -> None:
    import ray

    cleanup.callback(ray.shutdown, wait_for_processes=True)
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():  # Ray takes SIGTERM for itself
            restore.callback(signal.signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM))
        modules = _users_modules()
        ray.init(
            address,
            runtime_env={"py_modules": modules} if modules else None,
            logging_level=logging.ERROR,
            **options,
        )


def _users_modules() -> list[str]:
    """The files and packages that were imported from the current folder or the user's path."""
    installed = [*site.getsitepackages(), site.getusersitepackages()]
    libraries = [Path(each).resolve() for each in (*installed, sysconfig.get_path("stdlib"))]
    folders = {Path(each).resolve() for each in sys.path}
    folders = {it for it in folders if not any(map(it.is_relative_to, libraries))}
    return [
        str(path)
        for name in sorted(sys.modules)
        if name.isidentifier() and name not in ("__main__", "sparring")
        for folder in folders
        for path in (folder / name, folder / f"{name}.py")
        if path in _sources(sys.modules[name])
    ]


def _sources(module: object) -> list[Path]:
    spec = getattr(module, "__spec__", None)
    places = (spec.submodule_search_locations or [spec.origin]) if spec else []
    return [Path(place).parent.resolve() / Path(place).name for place in places if place]
