"""A small process that ends some others once this one is gone, however it went."""

import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress

import psutil


def watchdog(processes: Iterable[psutil.Process]) -> subprocess.Popen[bytes]:
    """For a `with`, whose end kills the processes too."""
    command = [sys.executable, "-P", __file__, *(str(process.pid) for process in processes)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)


if __name__ == "__main__":
    watched = []  # psutil then knows them from any later process with the same number
    for pid in sys.argv[1:]:
        with suppress(psutil.NoSuchProcess):
            watched.append(psutil.Process(int(pid)))
    sys.stdin.read()  # until the other end closes
    for process in watched:
        with suppress(psutil.NoSuchProcess):
            process.kill()
