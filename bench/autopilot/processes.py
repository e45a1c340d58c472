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
MAX_BUSY_S, FIRST_LOOK_S = 0.5, 0.0002
LISTING_PERIOD_S = 0.5


def start(command, log, folder=None):
    with Path(log).open("w") as file:
        words = list(map(str, command))
        return psutil.Popen(words, cwd=folder, stdin=subprocess.DEVNULL, stdout=file, stderr=file)


class _Threads:
    """Every thread but ours. Their state files stay open, since they are read at each step."""

    def __init__(self):
        self._files, self._listed_at = [], 0.0

    def wait_until_idle(self):
        """Returns when each has been seen asleep, and so has dealt with its input."""
        if (now := time.monotonic()) - self._listed_at > LISTING_PERIOD_S:
            self._list()
        while busy := [file for file in self._files if _is_busy(file)]:
            while any(map(_is_busy, busy)):
                if (waited_s := time.monotonic() - now) > MAX_BUSY_S:
                    return
                # Ever less often, or on a busy computer the looking takes the core.
                time.sleep(FIRST_LOOK_S + waited_s / 2)

    def _list(self):
        for file in self._files:
            os.close(file)
        self._files, self._listed_at = [], time.monotonic()
        for process in psutil.process_iter():
            with suppress(OSError, psutil.Error):
                for thread in Path(f"/proc/{process.pid}/task").iterdir():
                    if int(thread.name) != os.getpid():
                        self._files.append(os.open(thread / "stat", os.O_RDONLY))


def _is_busy(stat_file):
    """Running, waiting for a core, or waiting for the disk."""
    try:
        return os.pread(stat_file, 128, 0).rpartition(b") ")[2][:1] in (b"R", b"D")
    except OSError:
        return False


wait_until_idle = _Threads().wait_until_idle


class Nodes:
    """A launch file's nodes."""

    def __init__(self, file, use_sim_time="true", **arguments):
        pairs = [f"{name}:={value}" for name, value in arguments.items() if value]
        command = [sys.executable, ROOT / "scripts/ros2_launch.py", file, *pairs]
        self._launch = start([*command, f"use_sim_time:={use_sim_time}"], "nodes.log")
        self._killed_at = None

    @property
    def running(self):
        return self._launch.poll() is None

    def kill(self):
        """The launch file restarts them."""
        for node in self._launch.children():
            node.kill()
        self._killed_at = time.monotonic()

    def kill_for_good(self):
        for process in [self._launch, *self._launch.children()]:
            process.kill()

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
