import itertools
import os
import socket
from contextlib import suppress

import pytest

pytest.importorskip("rclpy", reason="no ROS 2 is sourced; scripts/test provides one")

from support.live import Ros

# The tests publish on an autopilot's topics, so DDS must not reach an aircraft on the network.
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"
else:
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"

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
