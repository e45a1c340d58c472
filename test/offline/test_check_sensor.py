"""`check` on a lidar, a tracking camera or motion capture."""

import json

import numpy as np
import pytest
import yaml

from support.check import bench, check, each, kinds, pose, renamed, without
from support.cli import cli, write_bag
from support.scene import OPTICAL, G, rpy
from vins_mission_tf.geometry import Pose
from vins_mission_tf.offline.simulation.sensors import CAMERA_IMU, ODOMETRY
from vins_mission_tf.settings import Rig, load_settings
from vins_mission_tf.settings.rig import X_LINK_C

XYZ, ANGLES = (0.05, 0.0, 0.15), (180, 30, 0)
TRUE = {
    "vins.pose_of": "sensor",
    "mount.xyz": list(XYZ),
    "mount.rpy_deg": list(ANGLES),
    "camera_imu.topic": CAMERA_IMU,
    "camera_imu.units": "g",
}


def lidar(angles=ANGLES):
    return bench(sensor=True, gravity_aligned=False, mount_xyz=XYZ, mount_rpy_deg=angles)


def imu_in(R_SI):
    """In m/s², and in these axes."""
    turn = R_SI.inv().apply
    return each(CAMERA_IMU, lambda s: s._replace(rate=turn(s.rate), force=turn(s.force) * G))


def assert_true_mount(file, angles):
    p, R = Rig.from_settings(load_settings(file)).X_B_LINK
    assert p == pytest.approx(XYZ, abs=0.02)
    assert R.matrix() == pytest.approx(rpy(*angles).as_matrix(), abs=0.01)


SI = {"camera_imu.units": "m/s2"}
D435I = SI | {"camera_imu.rpy_deg": [-90, 0, -90]}
# The finding, what the lidar sends, and how the file differs from the true one.
MISTAKES = {
    "upright": ("mount", None, {"mount.rpy_deg": [0, 30, 0]}),
    "lever's sign": ("lever_arm", None, {"mount.xyz": [0.05, 0, -0.15]}),
    "aircraft": ("mount_left_out", None, {"vins.pose_of": "aircraft"}),
    "camera": ("sensor_as_camera", imu_in(OPTICAL), SI | {"vins.pose_of": "camera"}),
    "optical": (
        "camera_as_sensor",
        lambda d: imu_in(OPTICAL)(pose(lambda X: X @ X_LINK_C)(d)),
        D435I,
    ),
    "g": ("imu_units", None, SI),
    "not g": ("imu_units", imu_in(rpy(0, 0, 0)), {}),
    "IMU's axes": ("imu_axes", imu_in(rpy(90, 0, 90)), SI),
    "level": ("world_not_level", None, {"vins.gravity_aligned": True}),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_is_corrected_and_the_imu_is_kept(tmp_path, mistake):
    kind, spoil, changes = MISTAKES[mistake]
    bag = write_bag(tmp_path / "bag", spoil(lidar()) if spoil else lidar())
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump(TRUE | changes))
    fixed = tmp_path / "fixed.yaml"
    assert kinds(check(bag, tmp_path / "mine.yaml", "--write-params", fixed)) == [kind]
    assert check(bag, fixed)["ok"]
    assert_true_mount(fixed, ANGLES)
    assert load_settings(fixed).camera_imu.topic == CAMERA_IMU


@pytest.mark.parametrize("angles", [{}, {"mount.rpy_deg": [0, 0, 0]}])
def test_a_level_lidars_mount_does_not_make_its_pose_the_aircrafts(tmp_path, angles):
    bag = write_bag(tmp_path / "bag", without(lidar((0, 0, 0)), CAMERA_IMU))
    mine, fixed = tmp_path / "mine.yaml", tmp_path / "fixed.yaml"
    mine.write_text(yaml.safe_dump({"vins.pose_of": "aircraft", "mount.xyz": list(XYZ)} | angles))
    verdict = check(bag, mine, "--write-params", fixed)
    assert kinds(verdict) == ["mount_left_out"]
    assert "vins.pose_of: sensor" in verdict["findings"][0]["fix"]
    assert "do not move the pose" in verdict["notices"][0]
    assert_true_mount(fixed, (0, 0, 0))


# The odometry's topic, the IMU's topic and axes, and the mount.
RIGS = {
    "FAST-LIO": ("/Odometry", "/livox/imu", None, ANGLES),
    "T265": ("/camera/pose/sample", "/camera/imu", rpy(90, 0, 90), (0, 0, 0)),
    "Isaac": ("/visual_slam/tracking/odometry", "/camera/imu", OPTICAL, ANGLES),
    "motion capture": ("/vrpn_mocap/drone/pose", None, None, (90, 0, 0)),
}


@pytest.mark.parametrize("rig", RIGS)
def test_a_sensor_is_proposed_with_its_true_mount_and_its_imu(tmp_path, rig):
    odometry, imu, R_SI, angles = RIGS[rig]
    data = imu_in(R_SI)(lidar(angles)) if R_SI else lidar(angles)
    source = write_bag(tmp_path / "source", data if imu else without(data, CAMERA_IMU))
    bag = renamed(source, tmp_path / "bag", {ODOMETRY: odometry, CAMERA_IMU: imu})
    file = tmp_path / "new.yaml"
    proposal = json.loads(cli("check", bag, "--json", "--write-params", file).out)
    assert (proposal["ok"], proposal["asks"], check(bag, file)["ok"]) == (True, {}, True)
    assert_true_mount(file, angles)
    settings = load_settings(file)
    assert (settings.vins.pose_of, settings.camera_imu.topic) == ("sensor", imu or "")
    assert not settings.vins.gravity_aligned  # The T265's world is level only by chance.
    if imu:
        X_SI = (rig := Rig.from_settings(settings)).X_SB @ rig.X_BI
        assert X_SI.R.matrix() == pytest.approx(R_SI.as_matrix() if R_SI else np.eye(3), abs=0.01)
        assert X_SI.p == pytest.approx(Pose().p, abs=0.02)


def test_the_simulated_lidar_is_a_go(tmp_path):
    assert not cli(
        "simulate", "--out", tmp_path, "--sensor", "--mount-rpy", *ANGLES, "--duration", 10
    ).code
    verdict = check(tmp_path / "bag", tmp_path / "params.yaml")
    assert (kinds(verdict), verdict["mount_rpy_deg"][1]) == ([], pytest.approx(30, abs=1))
