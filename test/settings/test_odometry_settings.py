"""The witnesses' topics, and the backup's rig."""

import re

import pytest
from numpy.testing import assert_allclose

from support import ROOT
from support.scene import OPTICAL, rpy
from vins_mission_tf.errors import InputError
from vins_mission_tf.settings import Rig, load_settings
from vins_mission_tf.settings.odometry import odometry_specs, witness_topics

CALIBRATION = str(ROOT / "config" / "calibration" / "forward_camera_on_flight_imu.yaml")
MOUNTED = {"vins.pose_of": "camera", "mount.xyz": [0.1, 0, 0], "mount.rpy_deg": [0, 20, 0]}
FROM_VINS = {"vins.pose_of": "body", "vins.config": CALIBRATION, "mount.from_vins": True}
MAVROS = (
    "mavros/imu/static_pressure",
    "mavros/global_position/raw/fix",
    "mavros/global_position/raw/gps_vel",
    "mavros/extended_state",
)
PX4 = "", "fmu/out/vehicle_gps_position", "", "fmu/out/vehicle_land_detected"


def topics(changes):
    return witness_topics(load_settings(None, MOUNTED | changes))


@pytest.mark.parametrize("prefix", ["", "/", "/uav7/"])
@pytest.mark.parametrize(
    ("attitude", "expected"),
    [
        ("mavros/imu/data", MAVROS),
        ("fmu/out/vehicle_attitude", PX4),
        ("ap/pose/filtered", ("", "ap/navsat", "", "")),
        ("imu/data", ("",) * 4),
        ("map/imu", ("",) * 4),
    ],
)
def test_each_link_has_its_usual_topics(prefix, attitude, expected):
    found = topics({"attitude.topic": prefix + attitude})
    assert found == tuple(topic and prefix + topic for topic in expected)


def test_the_feed_shows_the_link_where_no_topic_does():
    assert topics({"attitude.topic": "imu/data", "autopilot.feed": "px4"}) == PX4


def test_an_empty_topic_turns_that_witness_off():
    assert topics({"barometer.topic": ""}) == ("", *MAVROS[1:])
    assert topics({"gnss.topic": ""}) == (MAVROS[0], "", "", MAVROS[3])


def test_a_receiver_of_ones_own_is_not_paired_with_anothers_velocity():
    assert topics({"gnss.topic": "/ublox/fix"})[1:3] == ("/ublox/fix", "")
    other = topics({"gnss.topic": "/b/global_position/raw/fix", "barometer.topic": "/air"})
    assert other[:3] == ("/air", "/b/global_position/raw/fix", "/b/global_position/raw/gps_vel")


def specs(first, **backup):
    changes = {f"backup.{key}": value for key, value in ({"topic": "/second"} | backup).items()}
    settings = load_settings(None, first | changes)
    return odometry_specs(settings, Rig.from_settings(settings))


def assert_sits_at(spec, xyz, R_BS):
    p, R = spec.X_SB.inverse()
    assert_allclose(p, xyz, atol=1e-9)
    assert_allclose(R.matrix(), R_BS.as_matrix(), atol=1e-9)


def test_there_is_no_backup_without_its_topic():
    assert [spec.section for spec in specs(MOUNTED, topic="")] == ["vins"]


def test_the_backup_inherits_nothing_that_describes_the_first_odometry():
    own = {"gravity_aligned": False, "fixed_world": True, "time_offset": 0.2, "twist_in": "world"}
    first, backup = specs(MOUNTED | {f"vins.{key}": value for key, value in own.items()})
    assert (first.level, first.fixed_world, first.time_offset) == (False, True, 0.2)
    assert (backup.level, backup.fixed_world, backup.time_offset) == (True, False, 0.0)
    assert (backup.section, backup.topic, backup.twist_in) == ("backup", "/second", None)
    assert_sits_at(backup, (0, 0, 0), rpy(0, 0, 0))

    first, backup = specs(MOUNTED | {"vins.gravity_aligned": True}, **own)
    assert (first.level, first.fixed_world, first.time_offset) == (True, False, 0.0)
    assert (backup.level, backup.fixed_world, backup.time_offset) == (False, True, 0.2)
    assert (first.twist_in, backup.twist_in) == (None, "world")


@pytest.mark.parametrize(
    ("backup", "xyz", "R_BS"),
    [
        ({"pose_of": "camera"}, (0.1, 0, 0), rpy(0, 20, 0) * OPTICAL),
        ({"pose_of": "sensor", "xyz": [0, 0, 0.2]}, (0, 0, 0.2), rpy(0, 20, 0)),
        ({"pose_of": "sensor", "rpy_deg": [180, 0, 90]}, (0.1, 0, 0), rpy(180, 0, 90)),
        ({"pose_of": "sensor", "xyz": [0, 0, 0], "rpy_deg": [0, 0, 0]}, (0, 0, 0), rpy(0, 0, 0)),
    ],
)
def test_what_the_backups_mount_leaves_unset_is_as_the_first(backup, xyz, R_BS):
    first, second = specs(MOUNTED, **backup)
    assert_sits_at(first, (0.1, 0, 0), rpy(0, 20, 0) * OPTICAL)
    assert_sits_at(second, xyz, R_BS)


def test_a_mount_from_vins_is_the_backups_too(tmp_path):
    """The camera looks straight down from 0.3 m ahead, where angles have their singularity."""
    R_BC = rpy(0, 90, 30) * OPTICAL
    rows = [[*row, p] for row, p in zip(R_BC.as_matrix().tolist(), (0.3, 0, -0.1), strict=True)]
    file = tmp_path / "chain.yaml"
    file.write_text(f"cam0:\n  T_imu_cam: {[*rows, [0, 0, 0, 1]]}\n")
    first = FROM_VINS | {"vins.config": str(file)}
    assert_sits_at(specs(first, pose_of="camera")[1], (0.3, 0, -0.1), R_BC)
    assert_sits_at(specs(first, pose_of="body", config=str(file))[1], (0, 0, 0), rpy(0, 0, 0))
    lidar = specs(first, pose_of="sensor", xyz=[0, 0, 0.2], rpy_deg=[0, 0, 90])[1]
    assert_sits_at(lidar, (0, 0, 0.2), rpy(0, 0, 90))


@pytest.mark.parametrize(
    ("first", "backup", "words"),
    [
        (MOUNTED | {"vins.topic": "odometry"}, {"topic": "/odometry"}, "backup.topic.*vins.topic"),
        (MOUNTED, {"topic": "/mavros/local_position/pose"}, "backup.topic.*echo"),
        (MOUNTED, {"pose_of": "body"}, "backup.config.*backup.pose_of: sensor"),
        (FROM_VINS, {"pose_of": "body", "config": "/nowhere.yaml"}, "backup.config.*nowhere"),
        ({"vins.pose_of": "aircraft"}, {"pose_of": "sensor"}, "backup.rpy_deg.*is needed"),
    ],
)
def test_a_refusal_names_the_backups_own_key(first, backup, words):
    with pytest.raises(InputError, match=words) as refusal:
        specs(first, **backup)
    assert not re.search(r"vins\.(config|pose_of)|mount\.rpy", str(refusal.value))
