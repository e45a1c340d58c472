"""What `check` measures of a rig, and the file that it proposes."""

import json
import random
import tracemalloc

import numpy as np
import pytest
import yaml

from support import DATA, needs_data
from support.check import (
    TRUE_XYZ,
    assert_found,
    bench,
    check,
    each,
    kinds,
    mount_error,
    params_with,
    pose,
    renamed,
    without,
)
from support.cli import cli, write_bag
from vins_mission_tf.geometry import Pose, Rotation
from vins_mission_tf.offline.check import excerpts
from vins_mission_tf.offline.simulation import Flight, inject
from vins_mission_tf.offline.simulation.sensors import (
    ATTITUDE,
    CAMERA_IMU,
    EPOCH,
    FLIGHT_IMU,
    ODOMETRY,
    X_CI,
)
from vins_mission_tf.settings import Rig, load_settings

X_SB = (Flight().X_BC @ X_CI).inverse()
AS_AIRCRAFT = {"vins.pose_of": "aircraft"}


def scaled(factor):
    return pose(lambda X: Pose(tuple(factor * x for x in X.p), X.R))


@pytest.mark.parametrize("seed", range(4))
def test_the_lever_arm_and_the_scale_are_found_whatever_the_file_says(tmp_path, simulated, seed):
    uniform = random.Random(seed).uniform
    xyz, scale = tuple(uniform(-0.3, 0.3) for _ in range(3)), (1, 0.7, 1.05, 1.3)[seed]
    data = bench(seed=seed, mount_xyz=xyz, imu_rate=50, odometry_rate=10, noise=2)
    misstated = {"mount.xyz": [x + uniform(0.05, 0.17) for x in xyz]}
    bag = write_bag(tmp_path / "bag", scaled(scale)(data))
    verdict = check(bag, params_with(tmp_path, simulated, misstated))
    assert kinds(verdict) == ["lever_arm"] + ["scale"] * (abs(scale - 1) > 0.1)
    assert_found(verdict, xyz, scale, within=0.03)


@pytest.mark.parametrize(("error", "found"), [(0.04, []), (0.06, ["lever_arm"])])
def test_the_limit_is_five_centimetres(tmp_path, simulated, error, found):
    params = params_with(tmp_path, simulated, {"mount.xyz": [0.15, 0.02 + error, -0.04]})
    assert kinds(check(write_bag(tmp_path / "bag", bench()), params)) == found


def test_a_jump_of_the_odometry_and_holes_in_the_imu_do_not_move_them(tmp_path, simulated):
    data = inject(bench(), "jump", EPOCH + 10 * 10**9, True)
    data[FLIGHT_IMU] = [row for i, row in enumerate(data[FLIGHT_IMU]) if i % 400 < 380]
    verdict = check(write_bag(tmp_path / "bag", data), simulated / "params.yaml")
    assert_found(verdict, TRUE_XYZ, 1, within=0.03)


def test_turning_about_z_cannot_show_the_height_but_shows_a_wrong_sign(tmp_path, simulated):
    bag = write_bag(tmp_path / "bag", bench(angles_deg=(0, 0, 40)))
    verdict = check(bag, params_with(tmp_path, simulated, {"mount.xyz": [-0.15, 0.02, 0.3]}))
    assert (verdict["mount_xyz"], kinds(verdict)) == (None, ["lever_arm", "too_little_motion"])
    assert "its z only" in verdict["not_measured"]["mount_xyz"]
    assert "roll and pitch" in verdict["not_measured"]["mount_xyz"]
    fix = yaml.safe_load(verdict["findings"][0]["fix"])["mount.xyz"]
    assert fix == pytest.approx([0.15, 0.02, 0.3], abs=0.015)


def test_slow_turning_shows_the_angles_but_could_hide_a_wrong_sign(tmp_path, simulated):
    bag = write_bag(tmp_path / "bag", bench(hertz=0.06, angles_deg=(25, 25, 25), rest=2, noise=3))
    verdict = check(bag, simulated / "params.yaml")
    assert (kinds(verdict), mount_error(verdict) < 1.5) == (["too_little_motion"], True)
    assert "lever arm" in verdict["findings"][0]["detail"]


def test_a_small_error_of_the_mount_is_not_blamed_on_the_calibration(tmp_path, simulated):
    """Inverting a matrix that turns by 2° would also bring the mount within its tolerance."""
    X_SC = Pose(R=Rotation.from_rpy_deg(2, 0, 0))
    data = without(pose(lambda X: X @ X_CI.inverse() @ X_SC.inverse())(bench()), CAMERA_IMU)
    bag = write_bag(tmp_path / "bag", data)
    for pitch in (16, 24):
        params = params_with(tmp_path, simulated, {"mount.rpy_deg": [0, pitch, 0]})
        (tmp_path / "vins.yaml").write_text(f"imu: 1\nbody_T_cam0: {X_SC.matrix().tolist()}")
        assert kinds(check(bag, params)) == ["mount"]


def test_turning_on_the_spot_cannot_show_the_scale(tmp_path, simulated):
    bag = write_bag(tmp_path / "bag", bench(travel=0))
    text = cli("check", bag, "--params", simulated / "params.yaml").out
    assert "Scale:            NOT MEASURED: move the aircraft" in text
    assert check(bag, simulated / "params.yaml")["mount_xyz"] == pytest.approx(TRUE_XYZ, abs=0.02)


def test_without_the_flight_imu_the_cameras_shows_the_scale_alone(tmp_path, simulated):
    bag = write_bag(tmp_path / "bag", without(scaled(0.8)(bench()), FLIGHT_IMU))
    verdict = check(bag, simulated / "params.yaml")
    assert (kinds(verdict), verdict["scale"]) == (["scale"], pytest.approx(0.8, abs=0.03))
    assert "flight_imu.topic" in verdict["not_measured"]["mount_xyz"]


@pytest.mark.parametrize(
    ("angles", "changes"), [((0, 0, 0), AS_AIRCRAFT), ((0, 30, 0), AS_AIRCRAFT), ((0, 0, 0), {})]
)
def test_a_lidars_pose_is_not_the_aircrafts(tmp_path, simulated, angles, changes):
    X_BS = Pose((0.0, 0.0, 0.15), Rotation.from_rpy_deg(*angles))
    bag = write_bag(tmp_path / "bag", pose(lambda X: X @ X_SB @ X_BS)(bench()))
    params = params_with(tmp_path, simulated, changes)
    verdict = check(bag, params, "--write-params", tmp_path / "fixed.yaml")
    assert kinds(verdict)[0] == "mount_left_out"
    assert_found(verdict, X_BS.p, 1, within=0.03)
    assert check(bag, tmp_path / "fixed.yaml")["ok"]
    fixed = Rig.from_settings(load_settings(tmp_path / "fixed.yaml"))
    assert (fixed.X_SB @ X_BS).matrix() == pytest.approx(np.eye(4), abs=0.01)


def test_with_the_aircrafts_pose_the_camera_is_placed_by_its_imu(tmp_path, simulated):
    bag = write_bag(tmp_path / "bag", pose(lambda X: X @ X_SB)(bench()))
    verdict = check(bag, params_with(tmp_path, simulated, AS_AIRCRAFT | {"mount.xyz": [0, 0, 0]}))
    assert kinds(verdict) == ["lever_arm"]
    assert_found(verdict, TRUE_XYZ, 1, within=0.03)


@needs_data
@pytest.mark.parametrize("run", ["MH_04/orb_slam2", "V1_03/cppt"])
def test_a_healthy_run_has_no_fault(run):
    params = DATA / "runs" / f"{run}.yaml"
    assert kinds(check(params.parent / "bag", params)) == []


def body_twist(sample):
    return sample._replace(linear=sample.pose.R.inverse().apply(sample.linear))


def on_the_flight_imu(data):
    return without(pose(lambda X: X @ X_SB)(data), CAMERA_IMU)


TURNED = Pose((0.05, 0.0, 0.0), Rotation.from_rpy_deg(0, 0, 90))
X_SC = X_CI.inverse()

# The odometry's topic, how it differs from VINS on a D435i's IMU, and the calibration to ask for.
RIGS = {
    "VINS": ("/odometry", lambda data: data, None),
    "camera_pose": ("/camera_pose", pose(lambda X: X @ X_SC), None),
    "OpenVINS": ("/ov_msckf/odomimu", each(ODOMETRY, body_twist), None),
    "on the flight IMU": ("/odometry", on_the_flight_imu, Flight().X_BC),
    "on a third IMU": ("/odometry", pose(lambda X: X @ TURNED), TURNED.inverse() @ X_SC),
}


@pytest.mark.parametrize("rig", RIGS)
def test_a_proposal_passes_its_own_check(tmp_path, rig):
    topic, change, calibration = RIGS[rig]
    bag = renamed(
        write_bag(tmp_path / "source", change(bench())), tmp_path / "bag", {ODOMETRY: topic}
    )
    proposal = json.loads(cli("check", bag, "--json", "--write-params", tmp_path / "new.yaml").out)
    assert (proposal["ok"], list(proposal["asks"])) == (True, ["vins.config"] * bool(calibration))
    if calibration:
        (tmp_path / "vins.yaml").write_text(f"imu: 1\nbody_T_cam0: {calibration.matrix().tolist()}")
    verdict = check(bag, tmp_path / "new.yaml")
    assert (kinds(verdict), mount_error(verdict) < 0.5) == ([], True)
    proposed = Rig.from_settings(load_settings(tmp_path / "new.yaml"))
    assert proposed.gravity_aligned
    assert proposed.X_BC.p == pytest.approx(TRUE_XYZ, abs=0.02)


def test_a_proposal_from_rest_asks_for_the_mount_and_prints_a_readable_file(tmp_path):
    data = {topic: rows[: len(rows) // 4] for topic, rows in bench().items()}
    out = cli(
        "check",
        renamed(write_bag(tmp_path / "a", data), tmp_path / "b", {ODOMETRY: "/camera_pose"}),
    ).out
    assert "# Usable as attitude.topic: /mavros/imu/data\n" in out
    assert "# Fill in mount.xyz, mount.rpy_deg, and check again. So far: NO-GO" in out
    assert yaml.safe_load(out)["/**"]["ros__parameters"]["vins"]["pose_of"] == "camera"


def test_of_a_long_recording_only_the_best_excerpts_are_kept(tmp_path, simulated, monkeypatch):
    monkeypatch.setattr(excerpts, "EXCERPT_NS", 4 * 10**9)
    monkeypatch.setattr(excerpts, "MAX_EXCERPTS", 6)
    data = bench(duration=44, rest=32, imu_rate=50, odometry_rate=10)
    assert_found(
        check(write_bag(tmp_path / "bag", data), simulated / "params.yaml"), TRUE_XYZ, 1, 0.03
    )


def test_memory_is_flat():
    def peak(minutes):
        tracemalloc.start()
        kept = excerpts.Excerpts("vins", "attitude")
        for second in range(minutes * 60):
            kept.add("flight_imu", second * 10**9, (float(second),) * 200)
        return tracemalloc.get_traced_memory()[1], tracemalloc.stop()

    assert peak(100)[0] < 1.2 * peak(5)[0]


@pytest.mark.parametrize(
    ("imu", "asks", "found"), [(FLIGHT_IMU, [], []), (CAMERA_IMU, ["mount.rpy_deg"], ["imu_axes"])]
)
def test_a_recording_without_odometry_is_proposed_for_acceleration(tmp_path, imu, asks, found):
    """The camera looks 20° down, so the mount that is left to fill in must not pass."""
    bag = write_bag(tmp_path / "bag", {topic: bench()[topic] for topic in (ATTITUDE, imu)})
    proposal = json.loads(cli("check", bag, "--json", "--write-params", tmp_path / "new.yaml").out)
    assert (list(proposal["asks"]), kinds(check(bag, tmp_path / "new.yaml"))) == (asks, found)


def test_with_the_aircrafts_pose_a_proposal_places_the_camera_by_its_imu(tmp_path):
    bag = write_bag(tmp_path / "bag", pose(lambda X: X @ X_SB)(bench()))
    assert cli("check", bag, "--write-params", tmp_path / "new.yaml").code == 0
    assert load_settings(tmp_path / "new.yaml").vins.pose_of == "aircraft"
    verdict = check(bag, tmp_path / "new.yaml")
    assert (kinds(verdict), mount_error(verdict) < 0.5) == ([], True)
    assert_found(verdict, TRUE_XYZ, 1, within=0.03)


def test_motion_capture_is_proposed_as_the_aircrafts_pose(tmp_path):
    source = write_bag(tmp_path / "source", on_the_flight_imu(bench()))
    bag = renamed(source, tmp_path / "bag", {ODOMETRY: "/mocap/odom"})
    proposal = json.loads(cli("check", bag, "--json", "--write-params", tmp_path / "new.yaml").out)
    assert (proposal["ok"], proposal["asks"]) == (True, {})
    assert load_settings(tmp_path / "new.yaml").vins.pose_of == "aircraft"


def test_a_proposal_needs_the_autopilots_attitude(tmp_path):
    result = cli("check", write_bag(tmp_path / "bag", without(bench(), ATTITUDE)))
    assert (result.code, "no topic with the autopilot's attitude" in result.err) == (2, True)


def test_a_mount_from_vinss_file_is_corrected_by_stating_it(tmp_path):
    """VINS runs on an IMU that is 0.2 m ahead of the flight controller's."""
    X_BS = Pose((0.2, 0.0, 0.0))
    bag = write_bag(tmp_path / "bag", pose(lambda X: X @ X_BS)(on_the_flight_imu(bench())))
    X_SC = X_BS.inverse() @ Flight().X_BC
    (tmp_path / "vins.yaml").write_text(f"imu: 1\nbody_T_cam0: {X_SC.matrix().tolist()}")
    (tmp_path / "p.yaml").write_text("vins.config: vins.yaml\nmount.from_vins: true")
    verdict = check(bag, tmp_path / "p.yaml", "--write-params", tmp_path / "fixed.yaml")
    assert kinds(verdict) == ["lever_arm"]
    assert check(bag, tmp_path / "fixed.yaml")["ok"]
    fixed = Rig.from_settings(load_settings(tmp_path / "fixed.yaml"))
    assert fixed.X_BC.p == pytest.approx(TRUE_XYZ, abs=0.02)
