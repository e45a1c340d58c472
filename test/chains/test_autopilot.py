"""The link's topics, and whether the autopilot follows us."""

import numpy as np
import pytest
from scipy.signal import lsim

from support.autopilot import arming, local_poses
from support.run import Run
from support.scene import Scene, ease, move, part, rpy, seconds, stamp
from vins_mission_tf.chains.autopilot import Following
from vins_mission_tf.chains.autopilot.following import FollowingWatch
from vins_mission_tf.events import Level
from vins_mission_tf.geometry import Pose
from vins_mission_tf.settings import load_settings
from vins_mission_tf.settings.link import AutopilotLink

MAVROS = ("state", "local_position/pose", "setpoint_position/local")
PX4 = ("out/vehicle_control_mode", "out/vehicle_odometry", "in/trajectory_setpoint")


@pytest.mark.parametrize(
    ("values", "root", "leaves"),
    [
        ({}, "mavros", MAVROS),
        ({"attitude.topic": "/uav2/mavros/imu/data"}, "/uav2/mavros", MAVROS),
        ({"attitude.topic": "px4_1/fmu/out/vehicle_attitude"}, "px4_1/fmu", PX4),
        ({"attitude.topic": "ap/pose/filtered"}, "ap", ("status", "", "")),
        ({"attitude.topic": "ap/pose/filtered", "autopilot.feed": "mavros"}, "mavros", MAVROS),
        ({"attitude.topic": "imu", "autopilot.feed": "px4"}, "fmu", PX4),
        ({"attitude.topic": "map/attitude"}, "", ("", "", "")),
        ({"autopilot.armed_topic": ""}, "mavros", ("", *MAVROS[1:])),
    ],
)
def test_the_link_is_told_from_the_topics(values, root, leaves):
    link = AutopilotLink.from_settings(load_settings(None, values))
    found = link.armed_topic, link.pose_topic, link.setpoint_topic
    assert found == tuple(leaf and f"{root}/{leaf}" for leaf in leaves)


def test_the_links_arming_topic_bars_a_latch_without_being_named():
    scene = Scene(duration=3)
    assert Run(scene.settings()).feed(scene.streams()).sent["odometry"]
    run = Run(scene.settings()).feed(scene.streams() | arming((0, True)))
    assert not run.sent["odometry"]
    assert "is armed" in run.status().message


def waved(t):
    return move((1.5, 0, 0.5), 2, 4)(t) + np.outer(ease(t, 4, 5) * np.sin(2 * t), (0, 0.4, 0))


WAVED = Scene(position=waved, duration=15)


@pytest.mark.parametrize(
    ("position", "attitude", "following", "words"),
    [
        (waved, None, Following.FOLLOWS, "no fault seen"),
        (lambda t: 0 * waved(t), None, Following.NOT_FUSING, "EKF2_EV_CTRL"),
        (lambda t: waved(t) + move((0, 0, 0.6))(t), None, Following.HEIGHT, "EKF2_HGT_REF"),
        (waved, lambda t: rpy(0, 0, -12 * ease(t, 2, 5)), Following.YAW, "EK3_SRC1_YAW"),
        (lambda t: waved(t - 0.08), None, Following.LATENCY, "trails us by 80 ms"),
        (lambda t: waved(t + 0.08), None, Following.LATENCY, "leads us by"),
        (None, None, Following.NO_POSE, "no message on /mavros/local_position/pose"),
    ],
)
def test_an_autopilot_that_does_not_follow_is_named(position, attitude, following, words):
    data = WAVED.streams() | (local_poses(WAVED, position, attitude) if position else {})
    run = Run(WAVED.settings(autopilot__feed="mavros"), "alignment_node").feed(data)
    assert run.chains["alignment_node"].autopilot_finding(run.host.now).following is following
    assert words in run.status().message
    assert (run.status().level is Level.OK) == (following is Following.FOLLOWS)
    assert seconds(run.sent_at["/mavros/odometry/out"][-1]) > 14.9


def test_agreement_at_rest_is_no_proof():
    scene = Scene(duration=14)
    data = scene.streams() | local_poses(scene)
    run = Run(scene.settings(autopilot__feed="mavros")).feed(part(data, 0))
    assert "carry the aircraft" in run.status().values["autopilot follows"]


def verdicts(times, speed, error):
    """An aircraft swings along x, and its autopilot is `error(t)` metres ahead of it."""
    watch, found = FollowingWatch(), set()
    for t in times:
        x, v = speed(t) / 2 * np.sin(2 * t), speed(t) * np.cos(2 * t)
        watch.compare(stamp(t), Pose((x, 0, 0)), (v, 0, 0), Pose((x + error(t), 0, 0)))
        found.add(watch.finding.following)
    return found - {Following.UNCHECKED, Following.UNPROVEN, Following.FOLLOWS}


TWENTY_SECONDS = np.arange(0, 20, 0.2)


def test_an_estimate_that_wanders_is_not_taken_for_a_lag():
    # As in PX4's flights: 2 cm in step with a slow swing, and 5 cm during one swing of many.
    assert not verdicts(TWENTY_SECONDS, lambda t: 0.5, lambda t: 0.02 * np.cos(2 * t))
    assert not verdicts(TWENTY_SECONDS, lambda t: 1, lambda t: 0.05 * np.cos(2 * t) * (12 < t < 15))
    late = verdicts(TWENTY_SECONDS, lambda t: 1, lambda t: -0.04 * np.cos(2 * t))
    assert late == {Following.LATENCY}


@pytest.mark.parametrize(
    ("scale", "lag", "found"),
    [(1.08, 0, set()), (0.92, 0, set()), (1.03, 0.07, {Following.LATENCY})],
)
def test_a_scale_error_of_the_odometry_is_not_taken_for_a_lag(scale, lag, found):
    """The autopilot is a complementary filter: its true IMU, pulled towards the feed."""
    t = np.arange(0, 40, 0.01)
    legs = [2 * (-1) ** (n // 2) * ease(t, 3 + 5 * n, 5.5 + 5 * n) for n in range(7)]
    truth = np.column_stack([sum(legs[0::2]), sum(legs[1::2]), 0 * t])
    fed, v = scale * truth, np.gradient(scale * truth, t, axis=0)
    pull = np.roll(fed, round(lag * 100), axis=0) * (t > 1)[:, None] - truth
    gains = ([1.7, 1.0], [1.0, 1.7, 1.0])
    theirs = truth + np.column_stack([lsim(gains, axis, t)[1] for axis in pull.T])
    watch, seen = FollowingWatch(), set()
    for n in range(0, len(t), 20):
        watch.compare(stamp(t[n]), Pose(tuple(fed[n])), tuple(v[n]), Pose(tuple(theirs[n])))
        seen.add(watch.finding.following)
    assert {following for following in seen if following.value.startswith("no:")} == found


@pytest.mark.parametrize(("lasts_s", "found"), [(2.5, set()), (9, {Following.NOT_FUSING})])
def test_the_autopilot_is_given_time_to_come_back_after_a_break_in_the_feed(lasts_s, found):
    times = [t for t in TWENTY_SECONDS if not 6 < t < 9]
    assert verdicts(times, lambda t: 0, lambda t: 0.8 * (7 < t < 9 + lasts_s)) == found


def test_an_armed_aircraft_that_hovers_steadily_is_not_told_to_relatch():
    scene = Scene(position=move((2, 0, 1), 2.5, 4), duration=7)
    run = Run(scene.settings()).feed(scene.streams() | arming((0, False), (2, True)))
    assert "relatch" not in run.status().message


def test_it_is_given_that_time_after_our_own_restart_too():
    watch = FollowingWatch(after_break=True)
    for t in np.arange(0, 7, 0.2):
        watch.compare(stamp(t), Pose(), (0, 0, 0), Pose((0.8 * (t < 2.5), 0, 0)))
        assert not watch.finding.advice
    assert watch.finding.following is Following.UNPROVEN


@pytest.mark.parametrize(("drift", "ends"), [(0.0, "FOLLOWS"), (0.02, "UNPROVEN")])
def test_following_a_carry_on_the_imu_alone_is_no_proof(drift, ends):
    # With EKF2_EV_CTRL 0, PX4 kept within 0.11 m for the first 5 s of a carry.
    watch = FollowingWatch()
    for t in TWENTY_SECONDS:
        x, error = 2 * ease(t, 5, 8), drift * np.clip(t - 5, 0, 10)
        watch.compare(stamp(t), Pose((x, 0, 0)), (0, 0, 0), Pose((x, error, 0)))
        assert not (drift and watch.finding.following is Following.FOLLOWS)
    assert watch.finding.following is Following[ends]
