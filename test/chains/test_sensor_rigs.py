"""`vins.pose_of: sensor`, and the shipped files against what each source really sends."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation as Scipy

from support import ROOT
from support.run import Run
from support.scene import G, rpy
from vins_mission_tf.chains.static_frames import mount_frames
from vins_mission_tf.errors import InputError
from vins_mission_tf.offline.simulation import Flight, inject, manoeuvres, streams
from vins_mission_tf.offline.simulation.sensors import (
    ATTITUDE,
    CAMERA_IMU,
    EPOCH,
    FLIGHT_IMU,
    ODOMETRY,
)
from vins_mission_tf.samples import Arming
from vins_mission_tf.settings import Rig, load_settings

XYZ = (0.1, -0.05, 0.15)
SENSOR = {"vins.pose_of": "sensor", "mount.xyz": XYZ, "mount.rpy_deg": (0, 30, 0)}


def lidar_flight(angles, duration, level=False):
    circle = manoeuvres.circle(speed=4, radius=3)
    rates = {"imu_rate": 100, "odometry_rate": 10}
    mount = {"sensor": True, "mount_xyz": XYZ, "mount_rpy_deg": angles}
    return Flight(1, duration, 2.5, gravity_aligned=level, manoeuvre=circle, **rates, **mount)


def fly(file, flight, data, changes=None):
    """The shipped file with only its mount filled in, on the topics that it names."""
    mount = {"mount.xyz": flight.mount_xyz, "mount.rpy_deg": flight.mount_rpy_deg}
    settings = load_settings(ROOT / "config" / file, mount | (changes or {}))
    names = {ODOMETRY: settings.vins.topic, CAMERA_IMU: settings.camera_imu.topic or "absent"}
    data = {settings.resolve(names.get(topic, topic)): rows for topic, rows in data.items()}
    seconds = range(flight.duration)
    data["/mavros/state"] = [(EPOCH + k * 10**9, Arming(k > 2, True)) for k in seconds]
    return Run(settings).feed(data)


def worst_error(run, flight):
    t, p, _ = run.track()
    truth = [flight.position(time) for time in t - EPOCH / 1e9]
    assert t[-1] - EPOCH / 1e9 > flight.duration - 0.2
    return np.linalg.norm(p - Scipy.from_euler("z", -flight.start_yaw).apply(truth), axis=1).max()


@pytest.mark.parametrize("angles", [(180, 0, 0), (0, 30, 0), (170, -25, 100)])
def test_an_inverted_or_tilted_lidar_flies_a_six_metre_circle(angles):
    flight = lidar_flight(angles, duration=10)
    run = fly("fast_lio_mid360.yaml", flight, streams(flight))
    assert (worst_error(run, flight) < 0.1, run.alarms()) == (True, [])
    (t, by_lidar), (t_flight, by_flight) = map(run.acceleration, ("camera_imu", "flight_imu"))
    assert by_lidar[t > t[-1] - 1].mean(axis=0) == pytest.approx(
        by_flight[t_flight > t[-1] - 1].mean(axis=0), abs=0.4
    )
    assert "camera_pose" not in run.sent


def test_the_lidars_own_imu_stops_a_runaway():
    flight = lidar_flight((180, 0, 0), duration=8)
    data = streams(flight, (ODOMETRY, ATTITUDE, CAMERA_IMU))
    run = fly("fast_lio_mid360.yaml", flight, inject(data, "runaway", EPOCH + 6 * 10**9, False))
    assert "/livox/imu" in run.events("runaway")[0].detail


# Whether its world is level, whether it sends a twist in its own axes, and its IMU's x, y and z
# as the sensor's forward, left and up.
SOURCES = {
    "t265.yaml": (True, True, [(0, 1, 0), (0, 0, 1), (1, 0, 0)]),
    "zed.yaml": (False, True, [(1, 0, 0), (0, 1, 0), (0, 0, 1)]),
    "isaac_visual_slam.yaml": (False, False, [(0, -1, 0), (0, 0, -1), (1, 0, 0)]),
    "motion_capture.yaml": (True, False, None),
}


@pytest.mark.parametrize("file", SOURCES)
def test_a_shipped_file_fits_what_its_source_sends(file):
    level, has_twist, imu_axes = SOURCES[file]
    flight = lidar_flight((0, 20, 0), duration=6, level=level)
    data = streams(flight, (ODOMETRY, ATTITUDE, FLIGHT_IMU) + (CAMERA_IMU,) * bool(imu_axes))

    def pose(sample):
        t, X_AS = (sample.stamp - EPOCH) / 1e9, lambda t: flight.pose(t) @ flight.X_B_LINK
        v_S = X_AS(t).R.inverse().apply(np.subtract(X_AS(t + 0.01).p, X_AS(t - 0.01).p) / 0.02)
        return sample._replace(linear=v_S if has_twist else None)

    def imu(sample):
        rate, force = np.dot(imu_axes, sample.rate), np.dot(imu_axes, sample.force) * G
        return sample._replace(rate=tuple(rate.tolist()), force=tuple(force.tolist()))

    data[ODOMETRY] = [(receipt, pose(sample)) for receipt, sample in data[ODOMETRY]]
    if imu_axes:
        data[CAMERA_IMU] = [(receipt, imu(sample)) for receipt, sample in data[CAMERA_IMU]]
    run = fly(file, flight, data)
    assert (worst_error(run, flight) < 0.1, run.alarms(), run.events("warning")) == (True, [], [])
    assert bool(run.sent["camera_imu/acceleration"]) == bool(imu_axes)


def test_tf_has_the_true_mount_and_no_optical_frame():
    [(parent, child, (p, R))] = mount_frames(load_settings(None, SENSOR))
    assert (parent, child, p) == ("base_link", "camera_link", XYZ)
    assert R.matrix() == pytest.approx(rpy(0, 30, 0).as_matrix())


CALIBRATION = str(ROOT / "config/calibration/d435i_imucam_chain.yaml")


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (SENSOR | {"vins.config": "no such file.yaml"}, "vins.config is ignored"),
        (SENSOR | {"vins.pose_of": "camera", "vins.config": CALIBRATION}, "vins.config is ignored"),
        (SENSOR | {"tf.camera_optical": "eye"}, "tf.camera_optical is ignored"),
        (SENSOR | {"camera_imu.units": "g"}, "it needs camera_imu.topic"),
        (SENSOR | {"vins.pose_of": "aircraft"}, "only place the camera"),
        ({"vins.pose_of": "aircraft", "mount.xyz": XYZ}, "mount.rpy_deg are ignored"),
    ],
)
def test_a_parameter_without_effect_is_reported(values, words):
    run = Run(load_settings(None, values), "alignment_node")
    for second in range(1, 14):
        run.host.advance(EPOCH + second * 10**9)
    [notice] = run.events("warning")
    assert words in notice.detail


def test_no_shipped_file_has_a_parameter_without_effect():
    rigs = [Rig.from_settings(load_settings(file)) for file in (ROOT / "config").glob("*.yaml")]
    assert {rig.notices for rig in rigs} == {()}


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"mount.from_vins": True, "vins.config": CALIBRATION}, "mount.from_vins: .* is sensor"),
        ({}, "mount.rpy_deg: is needed because the sensor is used"),
    ],
)
def test_a_contradiction_gets_one_line(values, words):
    with pytest.raises(InputError, match=f"^parameters: {words}[^\n]*$"):
        Rig.from_settings(load_settings(None, {"vins.pose_of": "sensor"} | values))


def test_the_manual_has_each_files_pose_and_topic():
    manual = (ROOT / "docs/sources.md").read_text()
    for file in set((ROOT / "config").glob("*.yaml")) - {ROOT / "config/mission.yaml"}:
        vins = load_settings(file).vins
        assert f"| `{file.name}` | `{vins.pose_of}` | `{vins.topic}` |" in manual
