"""One filter against its derivation in docs/monitor.md. The numbers here are that page's."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from support.faulty import cruise, put
from support.scene import changed, part, rpy, stamp, without
from vins_mission_tf.chains.estimator.filter import Filter
from vins_mission_tf.chains.estimator.gate import PoseTest
from vins_mission_tf.chains.estimator.jitter import OF_POSITION, Jitter
from vins_mission_tf.chains.estimator.kalman import SIZE, Kalman, Measurement
from vins_mission_tf.chains.sensing.sensors import Sensors
from vins_mission_tf.geometry import Pose
from vins_mission_tf.offline.simulation import in_order, links
from vins_mission_tf.offline.simulation.sensors import CAMERA_IMU, FLIGHT_IMU, ODOMETRY
from vins_mission_tf.settings import Rig

START, DT = 2.0, 0.1
P, ANGLE, V, RATE_BIAS, FORCE_BIAS, TILT, SCALE = 0, 3, 6, 9, 12, 15, 17


def scene_with(imus=("flight",), **options):
    return cruise(imus, **{"position": lambda t: np.zeros((len(t), 3)), "duration": 3} | options)


def sensors_after(scene, data=None):
    settings = scene.settings()
    sensors = Sensors(settings, Rig.from_settings(settings))
    ports = {port.topic: port for port in sensors.prompt_inputs}
    for topic, receipt, sample in in_order(part(data or scene.streams(), 0, 3)):
        if topic != ODOMETRY:
            ports[topic].deliver(sample, receipt)
    return sensors


def new_filter(sensors, level=True, start=START):
    return Filter(next(iter(sensors.imus), None), sensors, level, stamp(start), Pose())


def added_variances(sensors, speed=0.0, seconds=DT):
    """What one step adds to a filter that was certain of everything."""
    filter = new_filter(sensors, start=START - DT)
    filter.advance(stamp(START))
    filter.resume((speed, 0.0, 0.0), filter.calibration, np.zeros((SIZE, SIZE)))
    filter.advance(stamp(START + seconds), coasting=seconds > 0.5)
    return filter.kalman.variances[0]


def test_the_uncertainty_at_the_start_and_after_the_gyro_has_rested():
    scene = scene_with()
    biased = links.each(lambda sample, *_: sample._replace(rate=(0.01, 0.0, 0.0)))
    filter = new_filter(sensors_after(scene, put(scene.streams(), 0, biased, topic=FLIGHT_IMU)))
    sigmas = np.sqrt(filter.kalman.variances[0, [V, RATE_BIAS, FORCE_BIAS, TILT, SCALE]])
    assert_allclose(sigmas, (30, 0.03, 0.2, math.radians(2), 0.1))
    filter.advance(stamp(START + DT))
    assert math.sqrt(filter.kalman.variances[0, RATE_BIAS]) == pytest.approx(0.002, rel=0.01)


@pytest.mark.parametrize(("speed", "turn_rate"), [(0, 0), (10, 0), (0, 1)])
def test_the_noise_of_one_step(speed, turn_rate):
    scene = scene_with(attitude=lambda t: rpy(0, 0, np.degrees(turn_rate * np.maximum(t - 1.5, 0))))
    added = added_variances(sensors_after(scene), speed)
    velocity = 0.03**2 * DT
    wander = (math.radians(0.7) ** 2 + (0.01 * turn_rate) ** 2) * DT
    position = velocity * DT**2 / 3 + (0.025 * speed) ** 2 * DT + (3 * 0.02) ** 2
    expected = position, wander + 0.0015**2 * DT, velocity, 2e-4**2 * DT, 0.01**2 * DT, wander, 0
    assert_allclose(added[[P, ANGLE, V, RATE_BIAS, FORCE_BIAS, TILT, SCALE]], expected, rtol=1e-3)


def test_the_noise_without_an_imu():
    sensors = sensors_after(scene_with(()))
    assert_allclose(added_variances(sensors)[[V, ANGLE]], (3**2 * DT, 1.5**2 * DT), rtol=1e-3)
    # Across a hole, the autopilot's attitude gives the turn.
    across = added_variances(sensors, seconds=0.8)[ANGLE]
    assert across == pytest.approx(math.radians(2) ** 2 + math.radians(0.7) ** 2 * 0.8)


def test_vibration_is_measured():
    scene = scene_with()
    data = put(scene.streams(), 1.5, links.vibration(5.0), topic=FLIGHT_IMU)
    added = added_variances(sensors_after(scene, data), seconds=0.24)
    measured = added[V], added[ANGLE] - math.radians(0.7) ** 2 * 0.24
    assert_allclose(measured, np.square((5.0, 0.2)) * 0.24 / 200, rtol=0.3)


@pytest.mark.parametrize(("shaking", "aliased"), [(0.3, 0.5 * 0.3), (1.0, 0.3)])
def test_a_slow_imu_is_trusted_less_along_the_rotors_axis(shaking, aliased):
    scene = scene_with()
    data = put(scene.streams(), 0, links.thinned(4), links.vibration(shaking), topic=FLIGHT_IMU)
    x, _, z = added_variances(sensors_after(scene, data))[V : V + 3]
    assert z - x == pytest.approx((aliased**2 - (0.2 * shaking) ** 2) * DT, rel=0.4)


def test_a_short_gap_adds_what_it_may_hide():
    scene = scene_with()
    data = scene.streams()
    data[FLIGHT_IMU] = without(data[FLIGHT_IMU], START + 0.001, START + 0.2)
    added = added_variances(sensors_after(scene, data), seconds=0.2)
    assert_allclose(added[[V, ANGLE]], np.square((10 * 0.2**2, 2 * 0.2**2)), rtol=0.01)


def test_clipping_adds_what_it_may_hide():
    scene, added = scene_with(), []
    for rate in (485, 500):
        spike = {"rate": (0.0, 0.0, math.radians(rate))}
        data = scene.streams()
        data[FLIGHT_IMU] = changed(
            data[FLIGHT_IMU], lambda s, v=spike: s._replace(**v), 2.05, 2.051
        )
        added.append(added_variances(sensors_after(scene, data))[[V, ANGLE]])
    assert_allclose(added[1] - added[0], np.square((8, 2)) / 200, rtol=0.02)


def test_a_jolt_that_only_the_faster_imu_felt_widens_the_slower_ones_filter():
    scene, added = scene_with(("flight", "camera")), []
    for jolt in (0.0, 25.0):
        data = put(scene.streams(), 0, links.thinned(4), topic=FLIGHT_IMU)
        data[CAMERA_IMU] = changed(
            data[CAMERA_IMU], lambda s, j=jolt: s._replace(force=(j, *s.force[1:])), 2.045, 2.046
        )
        added.append(added_variances(sensors_after(scene, data))[V])
    # The jolt is a change of 25 m/s² · 5 ms, shared among three axes.
    assert added[1] - added[0] == pytest.approx((25 / 200) ** 2 / 3, rel=0.05)


def test_the_faster_imus_usual_vibration_is_no_jolt():
    scene = scene_with(("flight", "camera"))
    data = put(scene.streams(), 0, links.thinned(4), topic=FLIGHT_IMU)
    data = put(data, 1.2, links.vibration(3.0), topic=CAMERA_IMU)
    assert added_variances(sensors_after(scene, data))[V] == pytest.approx(0.03**2 * DT)


@pytest.mark.parametrize(
    ("to_pose", "limit", "outvotes"), [(0.1, 0.5, True), (0.1, 5.0, False), (-0.6, 0.5, False)]
)
def test_only_a_certain_coast_that_fits_the_pose_outvotes_another(to_pose, limit, outvotes):
    def off_by(metres, limit):
        return PoseTest(np.array([metres, 0, 0, 0, 0, 0]), np.full(6, limit**2))

    assert off_by(to_pose, limit).contradicts(off_by(1.0, 0.5)) == outvotes


def test_the_update_is_the_textbooks_for_the_filter_and_for_each_coast():
    random = np.random.default_rng(0)
    root, H = random.normal(size=(SIZE, SIZE)), random.normal(size=(2, SIZE))
    kalman, residual, variance = Kalman(root @ root.T, 0), np.array([1.0, -2.0]), np.array([3, 4.0])
    kalman.P[1] *= 5
    kalman.offsets[1] = before = random.normal(size=SIZE)
    # In the information form, which the code does not use.
    posteriors = [np.linalg.inv(np.linalg.inv(P) + H.T / variance @ H) for P in kalman.P[:2]]
    moves = [
        P @ H.T / variance @ r
        for P, r in zip(posteriors, (residual, residual - H @ before), strict=True)
    ]
    correction = kalman.take(Measurement(residual, H, variance), coasts_too=True)
    assert_allclose(kalman.P[:2], posteriors, atol=1e-6)
    assert_allclose([correction, kalman.offsets[1] + correction - before], moves, atol=1e-6)


@pytest.mark.parametrize("scale", [1.0, 0.7, 1.4])
@pytest.mark.parametrize("level", [True, False])
def test_the_transition_predicts_what_each_error_does(level, scale):
    """A coast is the filter before a correction, so it must move as an uncorrected filter does."""
    scene = scene_with(
        position=lambda t: np.outer(np.maximum(t - 1.8, 0) ** 3, (4, -2, 2)),
        attitude=lambda t: rpy(*np.outer((9, -6, 25), np.maximum(t - 1.5, 0) ** 2)),
    )
    sensors, size = sensors_after(scene), 1e-4
    for index, error in enumerate(np.eye(SIZE) * size):
        plain, corrected = new_filter(sensors, level), new_filter(sensors, level)
        for filter in (plain, corrected):
            filter.correct(np.eye(SIZE)[SCALE] * (scale - 1))
            filter.advance(stamp(START + DT))
        corrected.kalman.shift(error)
        corrected.correct(error)
        for step in range(3, 13):
            for filter in (plain, corrected):
                filter.advance(stamp(START + step * DT / 2))
        (X, v, _), (_, v_corrected, _) = (f.expect(f.stamp).motion for f in (plain, corrected))
        difference = [*corrected.innovation(X), *np.subtract(v, v_corrected)]
        offset = corrected.kalman.offsets[1, :9]
        assert np.abs(offset).max() > size / 20
        assert_allclose(offset, difference, atol=0.12 * np.abs(offset).max(), err_msg=f"{index}")


def test_only_the_clipped_part_of_an_innovation_moves_the_velocity():
    covariance = np.eye(SIZE) * 1e-4
    covariance[P, V] = covariance[V, P] = 0.5e-4
    kalman, sigma = Kalman(covariance.copy(), 0), math.sqrt(2e-4)
    correction = kalman.take_pose(np.array([2.5 * sigma, 0, 0, 0, 0, 0]), np.full(6, 1e-4))
    assert_allclose(correction[[P, V]], (1.5 * sigma / 2 + sigma, 1.5 * sigma / 4))
    assert_allclose(kalman.variances[:2, P], (0.5e-4, 1e-4))
    # An outlier that stands alone is a step. A second one in a row is not.
    outlier = np.array([0.2, 0, 0, 0, 0, 0])
    assert_allclose(kalman.take_pose(outlier, np.full(6, 1e-4))[[P, V]], (0.2, 0))
    assert kalman.steps[1, 0] == pytest.approx(0.2)
    assert kalman.take_pose(outlier, np.full(6, 1e-4))[V] > 0


@pytest.mark.parametrize(
    ("distances", "seconds", "sigma"),
    [
        ([0], 2, 0.015),
        ([0], 20, 0.001),
        ([1, -1], 20, 0.04),
        ([0.02, -0.4], 20, 0.01),
        ([0.05], 20, 0.001),
    ],
)
def test_the_jitter_is_bounded_and_is_not_learnt_from_steps_or_a_slide(distances, seconds, sigma):
    jitter = Jitter(OF_POSITION, 0)
    for index in range(10 * seconds):
        jitter.learn((index + 1) * 10**8, (distances[index % len(distances)], 0, 0))
    assert jitter.sigma == pytest.approx(sigma, rel=0.25)
