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
