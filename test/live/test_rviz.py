"""A stand-in shows how rviz2 is called; the file that it is given is held to the live graph."""

import json
import os
import re
import shlex
from pathlib import Path

import pytest
import yaml
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy

from support.live import PATIENCE, wait_for
from vins_mission_tf.offline.simulation import Flight, simulate

DISPLAYS = {
    "Grid": None,
    "TF": None,
    "Axes": None,
    "Path": "nav_msgs/msg/Path",
    "Odometry": "nav_msgs/msg/Odometry",
    "MarkerArray": "visualization_msgs/msg/MarkerArray",
    "Pose": "geometry_msgs/msg/PoseStamped",
    "PoseArray": "geometry_msgs/msg/PoseArray",
}


def install_stand_in(ros, folder):
    (folder / "share/ament_index/resource_index/packages").mkdir(parents=True)
    (folder / "share/ament_index/resource_index/packages/rviz2").touch()
    (folder / "lib/rviz2").mkdir(parents=True)
    (folder / "lib/rviz2/rviz2").write_text(
        f'#!/bin/sh\necho "$@" >{shlex.quote(str(folder))}/call\n'
    )
    (folder / "lib/rviz2/rviz2").chmod(0o755)
    ros.environment["AMENT_PREFIX_PATH"] = f"{folder}:{os.environ['AMENT_PREFIX_PATH']}"
    return folder / "call"


def lasting_input(name, folder):
    """Launch arguments that keep the nodes publishing, however late the test subscribes."""
    if name == "mission":
        simulate(Flight(duration=PATIENCE), folder / "flight")
        params = folder / "flight/params.yaml"
        params.write_text(params.read_text() + "    vins.corrected_topic: odometry_rect\n")
        return {"params": params, "bag": folder / "flight/bag"}
    if name == "pico":
        frames = ({"timeStampNs": n * 10**7, "Head": {"pose": "0,1,0,0,0,0,1"}} for n in (1, 2, 3))
        (folder / "log.txt").write_text("\n".join(map(json.dumps, frames)))
        return {"log": folder / "log.txt"}
    return {}


@pytest.mark.parametrize("name", ["mission", "pico", "carla_airsim"])
def test_all_that_a_configuration_shows_exists(ros, tmp_path, name):
    call, tf = install_stand_in(ros, tmp_path), ros.tf()
    ros.launch(f"{name}.launch.py", rviz="true", **lasting_input(name, tmp_path))
    words = wait_for(lambda: call.exists() and call.read_text()).split()
    view = yaml.safe_load(Path(words[words.index("-d") + 1]).read_text())["Visualization Manager"]
    frames = {view["Global Options"]["Fixed Frame"]}
    assert frames == {words[words.index("-f") + 1]}

    recorded = []
    for display in view["Displays"]:
        msgtype = DISPLAYS[display["Class"].removeprefix("rviz_default_plugins/")]
        frames |= {display["Reference Frame"]} if "Reference Frame" in display else set()
        if msgtype:
            topic = display["Topic"]
            (publisher,) = wait_for(
                lambda: ros.node.get_publishers_info_by_topic(f"/{topic['Value']}")
            )
            assert publisher.topic_type == msgtype
            assert (topic["Reliability Policy"], publisher.qos_profile.reliability) == (
                "Reliable",
                ReliabilityPolicy.RELIABLE,
            )
            assert (topic["Durability Policy"], publisher.qos_profile.durability) == (
                "Volatile",
                DurabilityPolicy.VOLATILE,
            )
            if name == "mission" or topic["Value"] == "pico/head":
                recorded.append(ros.record(topic["Value"], msgtype))
    for messages in recorded:
        message = wait_for(lambda: [m for m in messages if getattr(m, "markers", True)])[0]
        frames.add(getattr(message, "markers", [message])[0].header.frame_id)
    wait_for(
        lambda: frames <= set(re.findall(r"(?:Frame|parent) (\w+)", tf.all_frames_as_string()))
    )
