import math

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation as Scipy
from transforms3d import euler, quaternions

from support.strategies import poses, rotations, vectors
from vins_mission_tf.geometry import Pose, Rotation, conventions, covariance
from vins_mission_tf.geometry.rotation import mean_rotation, slerp


def matrix(R):
    return Scipy.from_quat(R).as_matrix()


def wxyz(R):
    return (R.w, R.x, R.y, R.z)


@given(rotations, rotations, vectors)
def test_arithmetic_agrees_with_transforms3d(a, b, v):
    assert_allclose(wxyz(a @ b), quaternions.qmult(wxyz(a), wxyz(b)), atol=1e-12)
    assert_allclose(a.apply(v), quaternions.rotate_vector(v, wxyz(a)), atol=1e-9)


@given(poses, poses, poses, vectors)
def test_group_laws(a, b, c, point):
    assert_allclose(((a @ b) @ c).matrix(), (a @ (b @ c)).matrix(), atol=1e-9)
    assert_allclose((a @ a.inverse()).matrix(), np.eye(4), atol=1e-9)
    assert_allclose((a @ b).apply(point), (a.matrix() @ b.matrix() @ [*point, 1])[:3], atol=1e-9)


@given(rotations)
def test_conversions_return_the_same_rotation(R):
    for back in (Rotation.from_matrix(matrix(R)), Rotation.from_rate(R.as_vector())):
        assert back.angle_to(R) < 1e-7
    assert_allclose(euler.euler2mat(*R.rpy()), matrix(R), atol=1e-7)
    assert R.angle() == pytest.approx(Scipy.from_quat(R).magnitude(), abs=1e-9)


@given(rotations)
def test_angles_are_those_of_the_matrix(R):
    m = matrix(R)
    assert math.cos(R.tilt()) == pytest.approx(m[2, 2], abs=1e-9)
    for angle, sine, cosine in (
        (R.yaw(), m[1, 0], m[0, 0]),
        (R.turn_about_z(), m[1, 0] - m[0, 1], m[0, 0] + m[1, 1]),
    ):
        length = math.hypot(sine, cosine)
        assert_allclose(
            [length * math.sin(angle), length * math.cos(angle)], [sine, cosine], atol=1e-9
        )


def test_interpolation_and_mean_ignore_the_sign():
    a, b = Rotation.from_yaw(0.2), Rotation(*(-x for x in Rotation.from_yaw(0.6)))
    assert slerp(a, b, 0.25).yaw() == pytest.approx(0.3)
    assert mean_rotation([a, b]).yaw() == pytest.approx(0.4)


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (np.diag([1, 1, -1]), "mirror"),
        (2 * np.eye(3), "identity"),
        (np.full((3, 3), np.nan), "identity"),
    ],
)
def test_a_matrix_that_is_no_rotation_is_refused(bad, reason):
    with pytest.raises(ValueError, match=reason):
        Rotation.from_matrix(bad)


def test_a_transposed_pose_is_refused():
    with pytest.raises(ValueError, match="transposed"):
        Pose.from_matrix(Pose((1.0, 2.0, 3.0)).matrix().T)


def test_a_forward_camera():
    assert_allclose(
        matrix(conventions.R_FLU_OPTICAL), [[0, 0, 1], [-1, 0, 0], [0, -1, 0]], atol=1e-12
    )


def test_positive_roll_lowers_the_right_wing_and_positive_pitch_the_nose():
    assert Rotation.from_rpy_deg(30, 0, 0).apply((0, -1, 0))[2] == pytest.approx(-0.5)
    assert Rotation.from_rpy_deg(0, 30, 0).apply((1, 0, 0))[2] == pytest.approx(-0.5)


@pytest.mark.parametrize(("heading", "nose_in_enu"), [(0, (0, 1, 0)), (90, (1, 0, 0))])
def test_nose_north_and_nose_east(heading, nose_in_enu):
    R_AH = conventions.R_AN @ conventions.north_from_level(math.radians(heading))
    assert_allclose(R_AH.apply((1, 0, 0)), nose_in_enu, atol=1e-12)
    assert math.cos(conventions.heading_of(R_AH) - math.radians(heading)) == pytest.approx(1)


def test_ned_frd_to_enu_flu():
    R = conventions.enu_flu_from_ned_frd(Rotation.from_wxyz(0.951549, 0.038135, 0.189308, 0.239298))
    assert_allclose(R.rpy_deg(), (10, -20, 60), atol=1e-3)


@given(rotations, rotations, rotations, vectors)
def test_aligning_at_once_equals_going_step_by_step(R_AB, R_BC, R_WC, p_C):
    R_level = R_AB.without_yaw()
    R_HW = conventions.world_alignment(R_level, R_WC @ R_BC.inverse())
    assert_allclose(R_HW.apply(R_WC.apply(p_C)), matrix(R_level) @ matrix(R_BC) @ p_C, atol=1e-10)


def test_covariance_turns_with_the_frame_and_grows_with_the_lever():
    turn = Rotation.from_yaw(math.pi / 2)
    carried = covariance.carry(np.diag([1, 4, 9, 0, 0, 0.25]).ravel(), turn, turn, (2.0, 0.0, 0.0))
    # A yaw error moves a point 2 m along x sideways: 2² × 0.25 is added to y.
    assert_allclose(carried[::7], [4, 2, 9, 0, 0, 0.25], atol=1e-12)
    assert carried[1 * 6 + 5] == pytest.approx(0.5)
