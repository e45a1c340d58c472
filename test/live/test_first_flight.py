"""Follows `docs/first-flight.md`. The commands, and the topics to record, are read from the page.

rosbag2 and the `ros2` command may be absent, so a simulation writes the bag and the tests' own
helpers run, launch, call and listen.
"""

import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from string import Template

import numpy as np
import pytest
from numpy.testing import assert_allclose

from support import ROOT
from support.bench_rig import record
from support.cli import cli
from support.live import LATCHED, executable, stamp_of, wait_for, xyz, xyzw
from support.scene import ease, seconds
from support.waving import Waving
from vins_mission_tf.geometry import Pose, Rotation
from vins_mission_tf.offline.simulation import Flight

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
    return [shlex.split(line.removeprefix(start)) for line in lines]


def record_as_told(rig, name, motion):
    [topics] = commands(rig, f"ros2 bag record -o {name} ")
    record(Path(name), ROOT / "config" / rig, motion, topics)


def get_a_go(rig):
    record_as_told(rig, "bench", Waving(duration=10, rest=2, imu_rate=100, travel=0.2))
    measure, confirm = commands(rig, "vins-mission-tf check ")
    # VINS's own file holds that rig's mount. Every other file has it wrong.
    assert cli("check", *measure).code == (rig != "vins_on_flight_imu.yaml")
    verdict = cli("check", *confirm)
    assert (verdict.code, verdict.out.splitlines()[0]) == (0, "GO"), verdict.out


@pytest.fixture(autouse=True)
def _users_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "config").symlink_to(ROOT / "config")


@pytest.mark.parametrize("rig", RIGS)
def test_from_the_bench_to_a_latched_launch(rig, ros):
    if rig != FIRST_RIG and os.environ["ROS_DISTRO"] == "humble":
        pytest.skip("to save time, Humble runs one rig and later releases run all")
    get_a_go(rig)
    [[_, file, *arguments]] = commands(rig, "ros2 launch ")
    poses = ros.record("/mission/pose", "geometry_msgs/msg/PoseStamped")
    may_fly = ros.record("/mission/ready_to_fly", "std_msgs/msg/Bool")
    ros.launch(file, **dict(pair.split(":=") for pair in arguments), bag="bench")
    wait_for(lambda: poses and may_fly and may_fly[-1].data)
    assert_allclose(xyz(poses[0].pose.position), (0, 0, 0), atol=0.02)
    assert abs(xyzw(poses[0].pose.orientation)[3]) > np.cos(np.radians(1))


@dataclass
class CarriedAndTurned(Flight):
    """It rests after each test for long enough to be latched on again."""

    motion: str = "rest"

    def pose(self, t):
        carried, turned = float(ease(t, 3, 5)), float(ease(t, 7, 8.5))
        X_MB = Pose((carried,) * 3, Rotation.from_yaw(np.pi * turned))
        return Pose(R=Rotation.from_yaw(self.start_yaw)) @ X_MB


def test_the_carry_and_the_turn_are_not_undone_and_the_flight_replays(ros):
    get_a_go(FIRST_RIG)
    record_as_told(FIRST_RIG, "flight", CarriedAndTurned(duration=10.5, imu_rate=100))
    [[_, program, *arguments]] = commands(FIRST_RIG, "ros2 run ")
    [[service, _]] = commands(FIRST_RIG, "ros2 service call ")
    [topic], _ = commands(FIRST_RIG, "ros2 topic echo ")
    poses = ros.record(topic, "geometry_msgs/msg/PoseStamped")
    ready = ros.record("/mission/ready", "std_msgs/msg/Bool")
    counts = ros.record("/mission/frame_count", "std_msgs/msg/UInt32", LATCHED)
    sim_time = ("-p", "use_sim_time:=true")
    ros.start(executable(program), *arguments, *sim_time)
    assert ros.call(service).success
    ros.start(executable("bag_player"), "flight", "--ros-args", "-p", "params_file:=my_drone.yaml")

    wait_for(lambda: poses and seconds(stamp_of(poses[-1])) > 10 and not ready[-1].data)
    after_the_carry = [xyz(pose.pose.position) for pose in poses if seconds(stamp_of(pose)) > 5]
    assert_allclose(after_the_carry, np.ones_like(after_the_carry), atol=0.06)
    assert abs(xyzw(poses[-1].pose.orientation)[2]) > 0.999
    assert len(counts) == 1

    [arguments] = commands(FIRST_RIG, "vins-mission-tf replay ")
    assert cli("replay", *arguments).code == 0
