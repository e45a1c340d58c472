"""An aircraft and a ground station, each in a network namespace that has only their link."""

import os
import re
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest

from support import ROOT
from support.live import wait_for
from vins_mission_tf.offline.simulation import Flight, simulate

POSES, TF = "/mission/fast_odometry", "/tf"
LISTEN = [sys.executable, ROOT / "test/support/listen.py", f"{POSES}=nav_msgs/msg/Odometry"]


def ip(*words):
    return subprocess.run(["ip", *words], capture_output=True).returncode == 0


@pytest.fixture
def hosts():
    air, ground = (f"vmtf{os.getpid()}{name}" for name in "ag")
    if not (shutil.which("ip") and ip("netns", "add", air)):
        pytest.skip("network namespaces need root and iproute2")
    try:
        assert ip("netns", "add", ground)
        assert ip(
            "-n", air, "link", "add", "radio", "type", "veth", "peer", "radio", "netns", ground
        )
        for number, host in enumerate((air, ground), 1):
            assert ip("-n", host, "address", "add", f"192.0.2.{number}/24", "dev", "radio")
            assert all(ip("-n", host, "link", "set", link, "up") for link in ("lo", "radio"))
            assert ip("-n", host, "route", "add", "224.0.0.0/4", "dev", "radio")
        yield air, ground
    finally:
        for host in (air, ground):
            ip("netns", "delete", host)


def arrivals(process, topic):
    return np.array(re.findall(rf"^{topic} (\S+)\n", process.output(), re.MULTILINE), dtype=float)


def test_losing_the_link_does_not_hold_up_the_aircraft(hosts, ros, tmp_path):
    air, ground = (["ip", "netns", "exec", host] for host in hosts)
    ros.environment.pop("ROS_LOCALHOST_ONLY", None)
    ros.environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SUBNET"
    simulate(Flight(duration=50, rest=8), tmp_path / "flight")
    station = ros.start(*ground, *LISTEN, f"{TF}=tf2_msgs/msg/TFMessage")
    controller = ros.start(*air, *LISTEN)
    arguments = [f"params:={tmp_path}/flight/params.yaml", f"bag:={tmp_path}/flight/bag"]
    ros.start(
        *air, sys.executable, ROOT / "scripts/ros2_launch.py", "mission.launch.py", *arguments
    )
    wait_for(lambda: len(arrivals(station, POSES)) > 200 and len(arrivals(station, TF)) > 20)

    # Without its address the station is silent, while the aircraft's own link stays up.
    assert ip("-n", hosts[1], "address", "flush", "dev", "radio")
    assert ip("-n", hosts[0], "neighbour", "flush", "dev", "radio")
    cut = time.time()
    wait_for(lambda: time.time() > cut + 12)
    local = arrivals(controller, POSES)
    pauses = np.diff([cut, *local[local > cut], time.time()])
    print(f"{len(pauses)} poses after the cut; longest pause {pauses.max() * 1000:.0f} ms")
    assert arrivals(station, POSES)[-1] < cut + 1
    assert len(pauses) > 0.8 * 12 * 200
    assert pauses.max() < 1
