"""Follows `docs/first-flight.md`. The commands, and the topics to record, are read from the page.

rosbag2 and the `ros2` command may be absent, so a simulation writes the bag and the tests' own
helpers run, launch, call and listen.
"""

import os
import re
import shlex
from pathlib import Path
from string import Template

import numpy as np
import pytest
from numpy.testing import assert_allclose

from support import ROOT
from support.bench_rig import record
from support.cli import cli
from support.live import executable, wait_for, xyz, xyzw
from support.waving import Waving

PAGE = (ROOT / "docs/first-flight.md").read_text()
LINES = "".join(re.findall(r"```bash\n(.*?)```", PAGE, re.DOTALL)).splitlines()
RIGS = sorted(file.name for file in (ROOT / "config").glob("*.yaml") if file.stem != "mission")
FIRST_RIG = "vins_fusion_d435i_mavros.yaml"


def variables(rig):
    """The page's own, with those that its tables give for this rig."""
    values = dict(shlex.split(line)[0].split("=") for line in LINES if re.match(r"\w+=", line))
    sensor, link = re.search(rf"^\| `{rig}` \| `(.+)` \| (.+) \|$", PAGE, re.MULTILINE).groups()
    link = re.search(rf"^\| {link} \| `(/.+)` \|$", PAGE, re.MULTILINE)[1]
    chosen = {"RIG": f"config/{rig}", "SENSOR": sensor, "LINK": link}
    assert rig != FIRST_RIG or chosen.items() <= values.items()
    return values | chosen


def commands(rig, start):
    """The rest of each command that begins so."""
    lines = [Template(line).substitute(variables(rig)) for line in LINES if line.startswith(start)]
    assert lines
    return [shlex.split(line.removeprefix(start), comments=True) for line in lines]


def get_a_go(rig):
    [topics] = commands(rig, "ros2 bag record -o bench --topics ")
    motion = Waving(duration=10, rest=2, imu_rate=100, travel=0.2)
    record(Path("bench"), ROOT / "config" / rig, motion, topics)
    measure, confirm = commands(rig, "vins-mission-tf check ")
    # VINS's own file holds that rig's mount. Every other file has it wrong.
    assert cli("check", *measure).code == (rig != "vins_on_flight_imu.yaml")
    verdict = cli("check", *confirm)
    assert (verdict.code, verdict.out.splitlines()[0]) == (0, "GO"), verdict.out


def launch(ros, command, **more):
    _, file, *arguments = command
    ros.launch(file, **dict(pair.split(":=") for pair in arguments), **more)


@pytest.fixture(autouse=True)
def _users_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "config").symlink_to(ROOT / "config")


@pytest.mark.parametrize("rig", RIGS)
def test_from_the_bench_to_a_latched_launch(rig, ros):
    if rig != FIRST_RIG and os.environ["ROS_DISTRO"] == "humble":
        pytest.skip("to save time, Humble runs one rig and later releases run all")
    get_a_go(rig)
    poses = ros.record("/mission/pose", "geometry_msgs/msg/PoseStamped")
    may_fly = ros.record("/mission/ready_to_fly", "std_msgs/msg/Bool")
    launch(ros, commands(rig, "ros2 launch ")[1], bag="bench")
    wait_for(lambda: poses and may_fly and may_fly[-1].data)
    assert_allclose(xyz(poses[0].pose.position), (0, 0, 0), atol=0.02)
    assert abs(xyzw(poses[0].pose.orientation)[3]) > np.cos(np.radians(1))


def test_the_square_starts_on_a_simulated_aircraft(ros):
    [arguments] = commands(FIRST_RIG, "vins-mission-tf simulate ")
    assert cli("simulate", *arguments).code == 0
    [[_, program]] = commands(FIRST_RIG, "ros2 run ")
    [watch] = commands(FIRST_RIG, "vins-mission-tf status")
    goals = ros.record("/mavros/setpoint_position/local", "geometry_msgs/msg/PoseStamped")
    ros.start(executable(program))
    status = ros.start(executable("vins-mission-tf"), "status", *watch)
    launch(ros, commands(FIRST_RIG, "ros2 launch ")[2])
    wait_for(lambda: goals and "READY TO FLY" in status.output())
    assert_allclose(xyz(goals[0].pose.position), (0, 0, 1.5), atol=0.05)
