"""The flight's other processes. Its namespace holds no others, and they all end with it."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[2]
PATIENCE_S = 60
# A thread that never sleeps must not stop the flight.
MAX_BUSY_S = 0.5


def start(command, log):
    with Path(log).open("w") as file:
        words = list(map(str, command))
        return psutil.Popen(words, stdin=subprocess.DEVNULL, stdout=file, stderr=file)


def wait_until_idle():
    """Returns when each other thread has been seen asleep, and so has dealt with its input."""
    give_up = time.monotonic() + MAX_BUSY_S
    while any(map(_is_running, _other_threads())) and time.monotonic() < give_up:
        time.sleep(0.0002)


def _other_threads():
    for process in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
        with suppress(OSError):
            for thread in os.listdir(f"/proc/{process}/task"):  # noqa: PTH208
                if int(thread) != os.getpid():
                    yield f"/proc/{process}/task/{thread}/stat"


def _is_running(stat):
    with suppress(OSError), open(stat, "rb", buffering=0) as file:  # noqa: PTH123
        return file.read(128).rpartition(b") ")[2][:1] == b"R"
    return False


class Nodes:
    """A launch file's nodes, on sim time."""

    def __init__(self, file, **arguments):
        pairs = [f"{name}:={value}" for name, value in arguments.items()]
        command = [sys.executable, ROOT / "scripts/ros2_launch.py", file, *pairs]
        self._launch = start([*command, "use_sim_time:=true"], "nodes.log")
        self._killed_at = None

    def kill(self):
        """The launch file restarts them."""
        for node in self._launch.children():
            node.kill()
        self._killed_at = time.monotonic()

    def seconds_since_kill(self):
        """As on an idle computer: less the time that the new nodes have queued for a core."""
        queued_ns = []
        for node in self._launch.children():
            with suppress(OSError):
                if node.status() != psutil.STATUS_ZOMBIE:
                    queued_ns.append(
                        int(Path(f"/proc/{node.pid}/schedstat").read_text().split()[1])
                    )
        return time.monotonic() - self._killed_at - max(queued_ns, default=0) / 1e9
