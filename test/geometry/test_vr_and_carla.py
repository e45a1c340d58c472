import itertools
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation as Scipy

import vins_mission_tf as api
from support import DATA, needs_data
from support.strategies import poses, rotations


def homogeneous(row):
    T = np.eye(4)
    T[:3, :3], T[:3, 3] = Scipy.from_quat(row[3:]).as_matrix(), row[:3]
    return T


@pytest.mark.parametrize(
    ("C", "position", "yaw"), [(None, (-3, -1, 2), 90), (api.UNITY_TO_ROBOT, (3, -1, 2), -90)]
)
def test_a_turn_about_up(C, position, yaw):
    row = api.vr_pose_to_robot([1, 2, 3, 0, 0.7071, 0, 0.7071], C)
    assert_allclose(row[:3], position)
    assert_allclose(Scipy.from_quat(row[3:]).as_rotvec(), [0, 0, np.radians(yaw)], atol=1e-9)


@given(poses, rotations, st.sampled_from([1, -1]))
def test_any_orthogonal_matrix_follows_the_formula(pose, R, sign):
    C, row = np.eye(4), np.array(pose.p + pose.R)
    C[:3, :3] = sign * Scipy.from_quat(R).as_matrix()
    expected = C @ homogeneous(row) @ C.T
    assert_allclose(homogeneous(api.vr_pose_to_robot(row, C.ravel())), expected, atol=1e-9)
    assert_allclose(api.vr_pose_to_robot([homogeneous(row)] * 2, C[:3, :3])[1], expected, atol=1e-9)


def test_arrays_keep_their_shape_and_no_data_stays_zero():
    assert_allclose(api.vr_pose_to_robot(np.zeros((3, 24, 7))), np.zeros((3, 24, 7)))


@pytest.mark.parametrize(
    ("pose", "C", "reason"),
    [
        (np.ones(7), np.diag([1, 1, 2]), "not orthogonal"),
        (np.ones(7), np.ones((4, 4)), "only changes axes"),
        (np.ones(7), np.eye(2), "3×3 or 4×4"),
        (np.ones(6), None, "shape"),
    ],
)
def test_bad_input_is_refused(pose, C, reason):
    with pytest.raises(ValueError, match=reason):
        api.vr_pose_to_robot(pose, C)


def test_carla_in_ros():
    pose = api.carla_to_ros(api.SimPose(1, 2, 3, roll=20, pitch=10, yaw=30))
    assert pose.p == (1, -2, 3)
    assert_allclose(Scipy.from_quat(pose.R).as_euler("xyz", degrees=True), (20, -10, -30))


def test_the_ways_back_to_carla():
    in_ros = api.Pose(
        (1, -2, 3), api.Rotation(*Scipy.from_euler("xyz", (20, -10, -30), True).as_quat())
    )
    assert_allclose(api.ros_to_carla(in_ros), (1, 2, 3, 20, 10, 30))
    in_airsim = api.SimPose(11, -18, 27, 20, 10, 30)
    assert api.airsim_to_carla(in_airsim, (10, -20, 30)) == (1, 2, 3, 20, 10, 30)


@needs_data
def test_golden_vectors():
    vectors = json.loads((DATA / "carla/golden_vectors.json").read_text())["vectors"]
    assert len(vectors) == 5
    for vector in vectors:
        carla = api.SimPose(**vector["carla"])
        airsim, ros = api.carla_to_airsim(carla), api.carla_to_ros(carla)
        q_airsim = Scipy.from_euler("xyz", airsim[3:], degrees=True).as_quat()
        assert_allclose(airsim[:3], vector["airsim"]["position"], atol=1e-9)
        assert abs(q_airsim @ vector["airsim"]["quat_xyzw"]) == pytest.approx(1)
        assert_allclose(ros.p, vector["ros"]["position"])
        assert abs(np.dot(ros.R, vector["ros"]["quat_xyzw"])) == pytest.approx(1)
        assert_allclose(api.airsim_to_carla(airsim), carla, atol=1e-9)
        assert_allclose(api.ros_to_carla(ros), carla, atol=1e-9)


def assert_same_poses(rows, expected):
    rows, expected = np.asarray(rows), np.asarray(expected)
    assert_allclose(rows[:, :3], expected[:, :3], atol=1e-8)
    assert_allclose(abs((rows[:, 3:] * expected[:, 3:]).sum(axis=1)), 1, atol=1e-8)


@needs_data
def test_golden_vectors_as_arrays():
    vectors = json.loads((DATA / "carla/golden_vectors.json").read_text())["vectors"]
    carla = np.array([api.SimPose(**vector["carla"]) for vector in vectors])
    rows = {k: [v[k]["position"] + v[k]["quat_xyzw"] for v in vectors] for k in ("ros", "airsim")}
    for source, target in itertools.product(rows, repeat=2):
        assert_same_poses(api.convert_poses(carla, "carla", target), rows[target])
        assert_same_poses(api.convert_poses(rows[source], source, target), rows[target])
    assert_same_poses(api.convert_poses(api.carla_to_airsim(carla), "airsim", "ros"), rows["ros"])
    assert_allclose(api.ros_to_carla(np.array(rows["ros"])), carla, atol=1e-6)


MIRRORS = {"carla": np.eye(3), "ros": np.diag([1, -1, 1]), "airsim": np.diag([1, 1, -1])}


def in_frame(carla, frame, offset=(0, 0, 0)):
    """Positions and attitudes, from CARLA's own matrix: Rz(yaw) Ry(−pitch) Rx(−roll)."""
    M, F = Scipy.from_euler("xyz", carla[:, 3:] * (-1, -1, 1), True).as_matrix(), MIRRORS[frame]
    return carla[:, :3] @ F + np.multiply(offset, frame == "airsim"), Scipy.from_matrix(F @ M @ F)


@pytest.mark.parametrize(("source", "target"), list(itertools.product(MIRRORS, repeat=2)))
def test_a_trajectory_and_its_differences_agree_in_every_frame(source, target):
    t, offset = np.arange(5000)[:, None] * 1e-3, (10, -20, 30)
    carla = np.sin(t * (1, 2, 3, 1.1, 0.7, 0.5) + 0.3) * (3, 2, 1, 170, 80, 180)

    def motion(rows, frame):
        R, dt = Scipy.from_quat(rows[:, 3:]), 1e-3
        velocity = np.diff(rows[:, :3], axis=0) / dt
        gyro, rate = (
            (a * b).as_rotvec() / dt for a, b in ((R[:-1].inv(), R[1:]), (R[1:], R[:-1].inv()))
        )
        force = R[1:-1].inv().apply(np.diff(velocity, axis=0) / dt + MIRRORS[frame] @ (0, 0, 9.81))
        return velocity, rate, np.hstack([force, gyro[1:]])

    given, expected = (
        np.hstack([p, R.as_quat()])
        for p, R in (in_frame(carla, f, offset) for f in (source, target))
    )
    converted = api.convert_poses(given, source, target, offset)
    assert_same_poses(converted, expected)
    assert_same_poses(api.convert_poses(carla, "carla", target, offset), expected)
    functions = (api.convert_vectors, api.convert_rates, api.convert_imu)
    for convert, a, b in zip(
        functions, motion(given, source), motion(converted, target), strict=True
    ):
        assert_allclose(convert(a, source, target), b, atol=1e-6)


@pytest.mark.parametrize("target", ["ros", "airsim"])
def test_an_optical_frame_looks_along_the_nose_with_x_to_the_right(target):
    carla = np.random.default_rng(0).uniform(-180, 180, (20, 6))
    forward, right, up = in_frame(carla, "carla")[1].as_matrix().transpose(2, 0, 1)
    rows = api.convert_poses(carla, "carla", target, optical=True)
    axes = Scipy.from_quat(rows[:, 3:]).as_matrix().transpose(2, 0, 1)
    assert_allclose(axes, np.array([right, -up, forward]) @ MIRRORS[target], atol=1e-12)


def test_arrays_of_awkward_angles_come_back_as_the_same_attitudes():
    angles = np.array(list(itertools.product((-180, -90, 0, 37, 90, 180), repeat=3)))
    carla = np.hstack([angles / 7, angles])
    back = api.ros_to_carla(api.carla_to_ros(carla.reshape(6, 36, 6))).reshape(-1, 6)
    assert (in_frame(back, "ros")[1] * in_frame(carla, "ros")[1].inv()).magnitude().max() < 1e-9
    assert_allclose(api.airsim_to_carla(api.carla_to_airsim(back))[:, :3], carla[:, :3], atol=1e-9)
    assert api.convert_poses(np.empty((0, 7)), "ros", "airsim").shape == (0, 7)


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda: api.convert_poses(np.ones((2, 5)), "carla", "ros"), "rows of 6 or 7"),
        (lambda: api.convert_rates(np.ones(3), "ned", "ros"), "carla, ros, airsim"),
        (lambda: api.convert_poses(np.ones(7), "ros", "carla", optical=True), "right-handed"),
    ],
)
def test_bad_arrays_are_refused(call, reason):
    with pytest.raises(ValueError, match=reason):
        call()
