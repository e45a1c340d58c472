"""After an alarm, the autopilot is fed our coast for a moment. In these scenes L is ENU."""

from functools import cache

import numpy as np
import pytest

from support.autopilot import MAVROS_FEED, PX4_FEED
from support.faulty import cruise, fly, put
from support.scene import seconds, without
from vins_mission_tf.offline.simulation.odometry_faults import runaway
from vins_mission_tf.offline.simulation.sensors import ODOMETRY

FEEDS = {"mavros": MAVROS_FEED, "px4": PX4_FEED}
NORTH, TRUE_VELOCITY = (0.0, 1.0, 0.0), (1.0, 0.0, 0.0)


@cache
def caught(feed="mavros", acceleration=2.0, **settings):
    """The run, the stamp of its last pose, and the feed from that one on."""
    scene = cruise(duration=12)
    data = put(scene.streams(), 6, runaway(NORTH, acceleration))
    run = fly(scene, data, autopilot__feed=feed, **settings)
    last = run.sent["odometry"][-1].stamp
    return run, last, [sample for sample in run.sent[FEEDS[feed]] if sample.stamp >= last]


@pytest.mark.parametrize(("settings", "length"), [({}, 3.0), ({"autopilot__coast_time": 1.0}, 1.0)])
def test_it_lasts_for_the_coast_time_and_has_no_hole(settings, length):
    run, _, fed = caught(**settings)
    (alarm,) = run.events("runaway")
    times = seconds(np.array([sample.stamp for sample in fed]))
    assert length - 0.3 < times[-1] - seconds(alarm.stamp) <= length
    assert 0 < np.diff(times).min() <= np.diff(times).max() < 0.25


def test_a_coast_time_of_zero_turns_it_off():
    run, last, fed = caught(autopilot__coast_time=0)
    assert (len(run.events("runaway")), [sample.stamp for sample in fed]) == (1, [last])


@pytest.mark.parametrize("feed", FEEDS)
@pytest.mark.parametrize("acceleration", [0.5, 4.0])
def test_it_has_the_true_velocity(feed, acceleration):
    _, _, fed = caught(feed, acceleration)
    velocities = np.array([s.linear if feed == "mavros" else s.velocity for s in fed[1:]])
    assert np.linalg.norm(velocities - TRUE_VELOCITY, axis=1).max() < 0.5


def test_it_follows_a_slide_that_was_first_taken_for_a_jump():
    scene = cruise(duration=12)
    run = fly(scene, put(scene.streams(), 6, runaway(NORTH, speed=20.0)), autopilot__feed="mavros")
    assert run.events("jump")
    assert 8.5 < seconds(run.sent[MAVROS_FEED][-1].stamp) < 9.2
    assert abs(run.sent[MAVROS_FEED][-1].pose.p[1]) < 0.3


def test_it_steps_by_a_metre_at_most():
    _, _, fed = caught(guard__max_step=3.0)
    assert fed[0].pose.p[1] > 1.5
    times = seconds(np.array([sample.stamp for sample in fed]))
    errors = [sample.pose.p for sample in fed] - np.outer(times, TRUE_VELOCITY)
    steps = np.linalg.norm(np.diff(errors, axis=0), axis=1)
    assert len(steps) > 10
    assert steps[0] < 1.05
    assert steps[1:].max() < 0.05


def test_the_missions_topics_stay_silent_meanwhile():
    run, _, _ = caught()
    (alarm,) = run.events("runaway")
    for name in ("odometry", "fast_odometry", "pose", "twist"):
        assert run.sent_at[name][-1] <= alarm.stamp, name
    assert run.sent["ready"][-1] is False


def test_plain_silence_is_left_to_the_autopilots_failsafe():
    scene = cruise(duration=8)
    data = scene.streams()
    run = fly(scene, data | {ODOMETRY: without(data[ODOMETRY], 6)}, autopilot__feed="mavros")
    assert seconds(run.sent[MAVROS_FEED][-1].stamp) == pytest.approx(5.9)
