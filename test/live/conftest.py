import itertools
import socket
from contextlib import suppress

import pytest

pytest.importorskip("rclpy", reason="no ROS 2 is sourced; scripts/test provides one")

from support.live import Ros

DOMAINS = itertools.cycle(range(20, 60))


@pytest.fixture
def ros(tmp_path):
    """Its ROS domain is used by no other test on this computer, and its saved state is its own."""
    with socket.socket(socket.AF_UNIX) as lock:
        for domain in DOMAINS:
            with suppress(OSError):
                lock.bind(f"\0vins_mission_tf-test-domain-{domain}")
                break
        ros = Ros(domain, tmp_path)
        yield ros
        ros.close()
