"""Each term of the covariances that leave the position chain."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from support.faulty import cruise, fly, put
from support.scene import changed, ease, rpy, seconds
from vins_mission_tf.offline.simulation import links
from vins_mission_tf.offline.simulation.odometry_faults import restart
from vins_mission_tf.offline.simulation.sensors import FLIGHT_IMU, ODOMETRY

PX4 = "/fmu/in/vehicle_visual_odometry"
GIVEN = np.diag([1, 2, 3, 0.1, 0.2, 0.3]).ravel().tolist()


def turned_left(**options):
    """The aircraft's x is M's y, so the first two variances change places between the frames."""
    return cruise(attitude=lambda t: rpy(0, 0, 90 * ease(t, 2, 4)), duration=6, **options)


def giving(scene, **fields):
    data = scene.streams()
    return data | {ODOMETRY: changed(data[ODOMETRY], lambda s: s._replace(**fields))}


def diagonal(covariance):
    return np.array(covariance[::7])


def test_a_bridge_adds_what_the_coast_may_have_missed():
    scene, added = turned_left(), []
    scene.duration = 9
    for gap in (0.6, 2.5):
        sent = fly(scene, put(scene.streams(), 5, restart(gap, True))).sent["odometry"]
        added.append(diagonal(sent[-1].pose_covariance) - diagonal(sent[0].pose_covariance))
    assert (added[0] > 0).all()
    assert (added[1] > 1.5 * added[0]).all()
    # Real coasts of 2.5 s miss by 0.1 to 0.8 m.
    assert 0.1 < math.sqrt(added[1][0]) < 0.8


def test_a_new_frame_starts_without_the_old_ones_bridges():
    scene = cruise(position=lambda t: np.outer(ease(t, 2, 6), (3, 0, 0)), duration=10)
    data = put(scene.streams(), 3, restart(1.0, True))
    run = fly(scene, {topic: [m for m in s if seconds(m[0]) < 8] for topic, s in data.items()})
    assert run.sent["odometry"][-1].pose_covariance[0] > 0.0101
    run.relatch()
    run.feed({topic: [m for m in s if seconds(m[0]) >= 8] for topic, s in data.items()})
    assert run.sent["odometry"][-1].pose_covariance[0] == pytest.approx(0.01)


@pytest.mark.parametrize(("axes", "expected"), [("world", [2, 1, 3]), ("body", [1, 2, 3])])
def test_the_sources_twist_covariance_is_turned_into_the_aircrafts_axes(axes, expected):
    scene = turned_left(twist=axes)
    run = fly(scene, giving(scene, twist_covariance=GIVEN), fast_odometry__twist_in="mission")
    assert_allclose(diagonal(run.sent["odometry"][-1].twist_covariance)[:3], expected, atol=1e-6)
    in_M = diagonal(run.sent["fast_odometry"][-1].twist_covariance)[:3]
    assert_allclose(in_M, np.array(expected)[[1, 0, 2]], atol=0.01)


def test_a_derived_velocity_is_as_uncertain_as_the_filters():
    with_imu, without_imu = (
        diagonal(fly(cruise(imus, duration=6)).sent["odometry"][-1].twist_covariance)
        for imus in (("flight",), ())
    )
    assert 0.15**2 < with_imu[0] < 0.2**2 < without_imu[0]
    assert_allclose(with_imu[3:], 0.1**2)


@pytest.mark.parametrize(
    ("topic", "expected"), [(ODOMETRY, [0.1, 0.2, 0.3]), ("/ov_msckf/odomimu", [0.2, 0.1, 0.3])]
)
def test_openvins_gives_its_orientation_variances_in_its_own_axes(topic, expected):
    scene = turned_left()
    data = giving(scene, pose_covariance=GIVEN)
    data[topic] = data.pop(ODOMETRY)
    last = fly(scene, data, vins__topic=topic).sent["odometry"][-1]
    assert_allclose(diagonal(last.pose_covariance), [1, 2, 3, *expected], atol=1e-6)


def test_px4_gets_orientation_variances_in_the_aircrafts_axes():
    scene = turned_left(twist="world")
    data = giving(scene, pose_covariance=GIVEN, twist_covariance=GIVEN)
    last = fly(scene, data, autopilot__feed="px4").sent[PX4][-1]
    assert_allclose(last.position_variance, (1, 2, 3), atol=1e-6)
    assert_allclose(last.orientation_variance, (0.2, 0.1, 0.3), atol=1e-6)
    assert_allclose(last.velocity_variance, (1, 2, 3), atol=1e-6)


def test_an_uncertain_attitude_makes_the_far_end_of_a_lever_uncertain():
    scene = cruise(pose_of="camera", mount_xyz=(2.0, 0.0, 0.0), duration=3)
    last = fly(scene, giving(scene, pose_covariance=GIVEN)).sent["odometry"][-1]
    assert_allclose(diagonal(last.pose_covariance)[:3], [1, 2 + 4 * 0.3, 3 + 4 * 0.2], atol=1e-6)


def test_a_prediction_grows_uncertain_with_its_age_and_the_imus_noise():
    scene, growth = cruise(duration=6), []
    for noise in (0.0, 3.0):
        run = fly(scene, put(scene.streams(), 2, links.vibration(noise), topic=FLIGHT_IMU))
        fast = run.sent["fast_odometry"][-1]
        basis = run.sent["odometry"][-1]
        age = (fast.stamp - basis.stamp) / 1e9
        pose = diagonal(fast.pose_covariance) - diagonal(basis.pose_covariance)
        twist = diagonal(fast.twist_covariance) - diagonal(basis.twist_covariance)
        assert pose[0] == pytest.approx(basis.twist_covariance[0] * age**2, rel=0.1)
        growth.append((twist[0], pose[3]))
    # An accelerometer's bias, and then white noise summed over the samples since the pose.
    assert growth[0] == pytest.approx(((0.2 * age) ** 2, 0), abs=1e-6)
    assert growth[1] == pytest.approx((3.0**2 * age / 200, 0.12**2 * age / 200), rel=0.5)
