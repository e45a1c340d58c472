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
from support.live import executable, wait_for
from vins_mission_tf.offline.simulation import Flight, simulate

POSES, TF = "/mission/fast_odometry", "/tf"
LISTEN = [sys.executable, ROOT / "test/support/listen.py", f"{POSES}=nav_msgs/msg/Odometry"]


def ip(*words):
    return subprocess.run(["ip", *words], capture_output=True).returncode == 0


@pytest.fixture
def hosts(ros):
    ros.environment.pop("ROS_LOCALHOST_ONLY", None)
    ros.environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SUBNET"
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


def test_a_second_node_on_another_computer_gives_way_when_the_link_comes_up(hosts, ros, tmp_path):
    air, ground = (["ip", "netns", "exec", host] for host in hosts)
    node = [executable("alignment_node"), "--ros-args", "-p", "vins.pose_of:=aircraft"]
    ready = "/mission/ready"
    listen = [*LISTEN[:2], f"{ready}=std_msgs/msg/Bool"]
    # A queue of no length drops every packet, and DDS still sees a working interface.
    for host in (air, ground):
        cut = [*host, "tc", "qdisc", "add", "dev", "radio", "root", "pfifo", "limit", "0"]
        assert subprocess.run(cut).returncode == 0
    first, heard = ros.start(*air, *node), ros.start(*air, *listen)
    wait_for(lambda: len(arrivals(heard, ready)) > 10)
    (tmp_path / "ground").mkdir()
    ros.environment["VINS_MISSION_TF_STATE_DIR"] = str(tmp_path / "ground")
    second, heard = ros.start(*ground, *node), ros.start(*ground, *listen)
    wait_for(lambda: len(arrivals(heard, ready)))

    for host in (air, ground):
        assert subprocess.run([*host, "tc", "qdisc", "del", "dev", "radio", "root"]).returncode == 0
    # Once as it gives way, and once more after it has started again.
    wait_for(lambda: second.output().count(f"(pid {first.popen.pid} on") == 2)
    assert f"(pid {second.popen.pid} on" in first.output()
    assert "another alignment node publishes" not in first.output()
