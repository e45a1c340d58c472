"""The flight recorder in the launch, on real ROS 2."""

import os
import signal

import numpy as np
import pytest
from std_msgs.msg import Bool

from support import real
from support.live import LATCHED, Sensors, stamp_of, wait_for, xyz
from support.scene import stamp
from vins_mission_tf.cli import main
from vins_mission_tf.offline.simulation import Flight, inject, streams
from vins_mission_tf.offline.simulation.write import write_settings

pytest.importorskip("mcap")
from mcap.exceptions import EndOfFile
from mcap.records import Schema
from mcap.stream_reader import StreamReader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

# A test machine under load may pause the publishers for longer than an aircraft would allow.
MORE = """
    guard.max_age: 1
    autopilot.armed_topic: armed
    record.folder: ~/flights
"""
FAULT_S, CUT_S = 4.5, 6.5


def schemas(path):
    with pytest.raises(EndOfFile):
        yield from (each for each in StreamReader(str(path)).records if isinstance(each, Schema))


def test_a_flight_with_a_fault_and_a_power_cut_is_replayed_from_the_file_alone(ros, tmp_path):
    flight, params = Flight(seed=3, rest=2.5, duration=30), tmp_path / "params.yaml"
    write_settings(flight, tmp_path)
    params.write_text(params.read_text() + MORE)
    launch = ros.launch("mission.launch.py", params=params, respawn="false")
    poses = ros.record("/mission/odometry", "nav_msgs/msg/Odometry")
    armed = ros.publisher("/armed", "std_msgs/msg/Bool", LATCHED)
    armed.publish(Bool(data=False))
    topics = ["/odometry", "/mavros/imu/data", "/mavros/imu/data_raw"]
    data = inject(streams(flight, topics), "jump", stamp(FAULT_S), flight.gravity_aligned)
    sensors = Sensors(ros, data)
    sensors.play(data)
    wait_for(lambda: poses)
    assert not list(tmp_path.glob("flights/*"))
    armed.publish(Bool(data=True))
    wait_for(lambda: sensors.seconds(stamp_of(poses[-1])) > CUT_S)
    os.killpg(launch.popen.pid, signal.SIGKILL)
    assert "jump" in launch.output()

    (file,) = tmp_path.glob("flights/*.mcap")
    params.unlink()
    (tmp_path / "vins.yaml").unlink()
    assert main(["replay", str(file), "--out", f"{tmp_path}/out"]) < 2
    replayed = real.table(tmp_path / "out/odometry.csv")
    published = np.array([(stamp_of(p) / 1e9, *xyz(p.pose.pose.position)) for p in poses])
    assert replayed[-1, 0] > published[-1, 0] - 2
    assert sensors.seconds(replayed[-1, 0] * 1e9) > FAULT_S
    published = published[published[:, 0] < replayed[-1, 0] + 1e-3]
    assert np.abs(published - replayed[-len(published) :, :4]).max() < 0.01

    # Other programs decode a message by the definition in the file.
    known = get_typestore(Stores.ROS2_JAZZY).fielddefs
    found = {each.name: get_types_from_msg(each.data.decode(), each.name) for each in schemas(file)}
    assert len(found["nav_msgs/msg/Odometry"]) == 10
    for types in found.values():
        for name, (_, fields) in types.items():
            assert fields == known[name][1]
