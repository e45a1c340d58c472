"""A latch on an aircraft that is not still, and a mission frame that the user places."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

from support.autopilot import arming, assert_on_track, frames_of
from support.run import Run
from support.scene import Scene, changed, ease, held, move, part, ramp, rpy, seconds
from vins_mission_tf.chains.alignment import AlignmentChain
from vins_mission_tf.errors import InputError
from vins_mission_tf.geometry import Pose

SENSORS = ("odometry", "attitude", "camera")
DISARMED = arming((0, False))


def rocking(degrees, hertz, until=np.inf):
    def attitude(t):
        size = degrees * (1 - ease(t, until - 1, until)) if until < np.inf else degrees
        phase = 2 * np.pi * hertz * t
        return rpy(size * np.sin(phase), 0.7 * size * np.cos(0.8 * phase), 40)

    return attitude


def circle(t):
    angle = ramp(t, 5, 8) * 0.7
    return np.column_stack([6 * np.sin(angle), 6 - 6 * np.cos(angle), ease(t, 5, 8)])


def in_the_hand(t):
    return 0.02 * np.column_stack([np.sin(2.1 * t), np.sin(1.3 * t + 1), np.sin(3.3 * t)])


def late_attitude(data, delay=0.03):
    shift = round(delay * 1e9)
    stream = changed(data["/mavros/imu/data"], lambda s: s._replace(stamp=s.stamp - shift))
    return data | {"/mavros/imu/data": stream}


@pytest.mark.parametrize(
    ("degrees", "hertz", "held_by_hand"), [(0.6, 0.5, False), (3, 1.2, False), (2, 0.4, True)]
)
def test_a_disarmed_aircraft_latches_while_it_rocks(degrees, hertz, held_by_hand):
    scene = Scene(
        position=lambda t: circle(t) + held_by_hand * in_the_hand(t),
        attitude=rocking(degrees, hertz),
        duration=12,
        sensors=SENSORS,
        mount_xyz=(0.15, 0, 0.05),
        mount_rpy=(0, 20, 0),
        odometry_rate=10,
    )
    data = late_attitude(scene.streams()) | arming((0, False), (4.9, True))
    run = Run(scene.settings(), "alignment_node").feed(data)
    assert run.sent["frame_count"] == [1]
    assert seconds(run.sent["odometry"][-1].stamp) > 11.5
    assert_on_track(scene, run.sent["odometry"], metres=0.1, degrees=0.3, yaw=-40)


@pytest.mark.parametrize("armed", [{}, arming((0, True))])
def test_rocking_is_no_latch_unless_known_to_be_disarmed(armed):
    scene = Scene(attitude=rocking(2, 0.5))
    assert not Run(scene.settings()).feed(scene.streams() | armed).events("latch")


def test_no_latch_in_a_turn_that_a_timing_error_would_spoil():
    scene = Scene(attitude=lambda t: rpy(0, 0, 10 * t))
    run = Run(scene.settings()).feed(scene.streams() | DISARMED)
    assert not run.events("latch")
    assert "turns at 10°/s" in run.status().message


def test_a_rocking_latch_still_checks_the_mount():
    scene = Scene(attitude=rocking(2, 0.5), mount_rpy=(0, 8, 0), sensors=SENSORS)
    run = Run(scene.settings(mount__rpy_deg=(0, 0, 0))).feed(scene.streams() | DISARMED)
    assert not run.events("latch")
    (angle,) = re.findall(r"disagrees with gravity by (\S+)°", run.status().message)
    assert float(angle) == pytest.approx(8, abs=0.5)


def test_drift_that_no_sensor_feels_is_not_taken_for_rocking():
    data = Scene(sensors=SENSORS).streams() | DISARMED

    def drift(sample):
        return sample._replace(pose=Pose((0.03 * seconds(sample.stamp), 0, 0)) @ sample.pose)

    data["/odometry"] = changed(data["/odometry"], drift)
    assert not Run(Scene(sensors=SENSORS).settings()).feed(data).events("latch")


@pytest.mark.parametrize(("until", "latches"), [(8, 2), (np.inf, 1)])
def test_a_real_rest_replaces_that_latch_and_motion_does_not(until, latches):
    shifted = move((0, 0, 0) if latches == 2 else (1, 0, 0), 4, 6)
    scene = Scene(position=shifted, attitude=rocking(2, 0.5, until), duration=11)
    run = Run(scene.settings()).feed(scene.streams() | DISARMED)
    assert len(run.events("latch")) == latches


def test_an_estimator_that_must_be_moved_first_is_mentioned():
    scene = Scene(duration=1)
    data = {"/mavros/imu/data": scene.streams()["/mavros/imu/data"]}
    assert "until the aircraft has been moved" in Run(scene.settings()).feed(data).status().message


@pytest.mark.parametrize(
    ("origin", "yaw_of_enu"),
    [
        ({"origin__yaw_deg": 25}, -15),
        ({"origin__axes": "enu"}, 0),
        ({"origin__axes": "north"}, -90),
        ({"origin__axes": "enu", "origin__yaw_deg": -4}, -4),
    ],
)
def test_a_surveyed_pad(origin, yaw_of_enu):
    scene = Scene(
        position=lambda t: circle(t + 3),
        attitude=held(2, -3, 40),
        duration=7,
        sensors=("odometry", "attitude", "flight"),
    )
    run = Run(scene.settings(origin__xyz=(10, -20, 1.5), tf__prefix="uav1/", **origin))
    run.feed(scene.streams() | DISARMED)
    assert_on_track(scene, run.sent["odometry"], offset=(10, -20, 1.5), yaw=yaw_of_enu)
    assert run.sent["frame_count"] == [1]

    fixed = frames_of(run.sent["/tf_static"][-1])
    R_MA = fixed["mission", "uav1/north"].R @ fixed["uav1/north", "uav1/enu"].R
    assert R_MA.rpy_deg() == pytest.approx((0, 0, yaw_of_enu), abs=1e-6)
    assert ("mission", "uav1/base_link") in frames_of(run.sent["/tf"][-1])
    t, a = run.acceleration("flight_imu")
    t, h = t[-50] - 1.7e9, 0.01
    a_A = np.diff(scene.position(np.array([t - h, t, t + h])), 2, axis=0)[0] / h**2
    assert_allclose(a[-50], rpy(0, 0, yaw_of_enu).apply(a_A), atol=0.03)


@pytest.mark.parametrize(("yaw", "axes"), [(90, "enu"), (93, "enu"), (90, "nose")])
def test_a_heading_that_may_only_be_the_autopilots_default_is_named(yaw, axes):
    scene = Scene(attitude=held(yaw=yaw), duration=2)
    message = Run(scene.settings(origin__axes=axes)).feed(scene.streams()).status().message
    assert ("without a compass" in message) == ((yaw, axes) == (90, "enu"))


def test_resting_on_a_surveyed_pad_is_not_being_away_from_it():
    scene = Scene(duration=3)
    run = Run(scene.settings(origin__xyz=(10, 0, 0))).feed(part(scene.streams(), 0, 3))
    assert "no fault seen" in run.status().message


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        (
            {"origin__axes": "enu", "attitude__topic": "", "vins__gravity_aligned": True},
            "origin.axes: needs the autopilot's heading",
        ),
        ({"vins__corrected_topic": "odometry"}, "vins.corrected_topic: is also vins.topic"),
        ({"vins__corrected_topic": "rect", "tf__publish": "inverse"}, "two parents"),
        (
            {"vins__corrected_topic": "rect", "origin__xyz": (0, 0, 0), "tf__prefix": "a/"},
            "origin.xyz: shares the mission frame",
        ),
    ],
)
def test_contradictory_settings(overrides, words):
    with pytest.raises(InputError, match=words):
        AlignmentChain(Scene().settings(**overrides))


def test_a_rocking_latch_stays_once_the_aircraft_has_been_armed():
    scene = Scene(attitude=rocking(2, 0.5, until=6), duration=9)
    run = Run(scene.settings()).feed(scene.streams() | arming((0, False), (4, True), (7, False)))
    assert len(run.events("latch")) == 1


def test_a_rocking_latch_waits_until_the_odometry_has_proved_itself():
    scene = Scene(attitude=rocking(2, 0.5), sensors=SENSORS)
    run = Run(scene.settings()).feed(part(scene.streams() | DISARMED, 0, 1.9))
    assert "checking the odometry against the IMU" in run.status().message


def test_no_rocking_latch_while_the_aircraft_speeds_up():
    scene = Scene(position=lambda t: np.outer(t * t / 2, (1, 0, 0)), attitude=rocking(1, 1))
    run = Run(scene.settings()).feed(scene.streams() | DISARMED)
    assert not run.events("latch")
    assert "accelerates at 1.0" in run.status().message


def test_rocking_shows_a_mount_that_is_wrong_about_the_vertical():
    scene = Scene(attitude=lambda t: rpy(4 * np.sin(2 * np.pi * t), 0, 0), mount_rpy=(0, 0, 90))
    run = Run(scene.settings(mount__rpy_deg=(0, 0, 0))).feed(scene.streams() | DISARMED)
    assert not run.events("latch")
    assert "check mount.rpy_deg" in run.status().message
