import itertools
import os

import pytest

pytest.importorskip("rclpy", reason="no ROS 2 is sourced; scripts/test provides one")

from support.live import Ros

WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) % 4
DOMAINS = itertools.cycle(range(20 + 10 * WORKER, 30 + 10 * WORKER))


@pytest.fixture
def ros(tmp_path):
    ros = Ros(next(DOMAINS), tmp_path)
    yield ros
    ros.close()
