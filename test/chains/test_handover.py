"""A process dies, and the next one is given its state."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.autopilot import PX4_FEED, arming, assert_on_track, frames_of, local_poses, pose_of
from support.run import Run
from support.scene import Scene, changed, ease, held, move, part, ramp, rpy, seconds, without
from vins_mission_tf.chains.mission.frames import MissionFrameInfo
from vins_mission_tf.geometry import Pose

SENSORS = ("odometry", "attitude", "flight")


def circle(t):
    angle = ramp(t, 2, 4)
    return np.column_stack([2 * np.sin(angle), 2 - 2 * np.cos(angle), ease(t, 2, 4)])


FLIGHT = Scene(
    position=circle,
    attitude=lambda t: rpy(0, 0, 30 + np.degrees(ramp(t, 2, 4)) / 2),
    duration=13,
    sensors=SENSORS,
    odometry_rate=10,
)
DATA = FLIGHT.streams()


def process(scene, state=None, **overrides):
    pose_topic = "/mavros/local_position/pose"
    settings = scene.settings(autopilot__feed="px4", autopilot__pose_topic=pose_topic, **overrides)
    run = Run(settings, "alignment_node")
    run.chain = run.chains["alignment_node"]
    run.chain.save = lambda saved: setattr(run, "state", json.loads(json.dumps(saved)))
    if state:
        run.chain.restore(state)
    return run


def restarted(scene, data, killed, outage, later=None, **overrides):
    first = process(scene, **overrides).feed(part(data, 0, killed))
    second = process(scene, first.state, **overrides)
    return first, second.feed(part(later or data, killed + outage))


def shaken(data):
    noise = np.random.default_rng(0)

    def shake(sample):
        return sample._replace(force=tuple((sample.force + noise.normal(0, 0.5, 3)).tolist()))

    def tremble(sample):
        return sample._replace(pose=Pose(tuple(noise.normal(0, 1e-5, 3).tolist())) @ sample.pose)

    return data | {
        "/mavros/imu/data_raw": changed(data["/mavros/imu/data_raw"], shake),
        "/odometry": changed(data["/odometry"], tremble),
    }


@settings(max_examples=8)
@given(st.floats(2.5, 8), st.floats(0.3, 1.8), st.booleans())
def test_the_pose_comes_back_in_the_same_frames(killed, outage, with_autopilot):
    data = shaken(DATA) | (local_poses(FLIGHT) if with_autopilot else {})
    first, second = restarted(FLIGHT, part(data, 0, killed + outage + 1.5), killed, outage)
    # An autopilot that was seen to follow vouches for the velocity, and saves the trial.
    vouched = with_autopilot and first.chain.autopilot_finding(first.host.now).following.agrees
    assert seconds(second.sent_at["odometry"][0]) < killed + outage + (0.6 if vouched else 1.4)
    assert_on_track(FLIGHT, second.sent["odometry"], yaw=-30)
    assert_on_track(FLIGHT, second.sent[PX4_FEED])
    assert second.sent[PX4_FEED][0].reset_count == first.sent[PX4_FEED][-1].reset_count
    assert second.sent["frame_count"] == [1]
    assert second.sent["frame"][0].latched == first.sent["frame"][0].latched
    assert not second.events("latch")
    before, after = (frames_of(run.sent["/tf_static"][-1]) for run in (first, second))
    assert before.keys() == after.keys()
    for link, (p, R) in before.items():
        assert (after[link].p, after[link].R) == (pytest.approx(p), pytest.approx(R))


def in_new_world(scene, t0, same_axes=False):
    """The streams of a VINS that has started again at `t0`."""
    t = np.array([t0, 0.0])
    p, R = scene._frame(t, camera=True)
    return Scene(**vars(scene) | {"world": (R[int(same_axes)], p[0])}).streams()


@pytest.mark.parametrize("with_autopilot", [False, True])
@pytest.mark.parametrize("same_axes", [False, True])
def test_vins_that_restarted_meanwhile_is_not_taken_for_the_old_world(same_axes, with_autopilot):
    extra = local_poses(FLIGHT) if with_autopilot else {}
    later = in_new_world(FLIGHT, 7.5, same_axes) | extra
    _, second = restarted(FLIGHT, DATA | extra, 6.5, 1.5, later)
    assert seconds(second.sent[PX4_FEED][-1].stamp) > 12.8
    if with_autopilot:
        # Its dead reckoning joins the new world to the old one.
        assert_on_track(FLIGHT, second.sent["odometry"], yaw=-30, metres=0.05, degrees=0.5)
        assert_on_track(FLIGHT, second.sent[PX4_FEED], metres=0.05, degrees=0.5)
    else:
        assert not second.sent["odometry"]
        assert "from before the restart is not used" in second.events("warning")[0].detail


def test_a_turned_world_is_refused_even_where_the_position_fits():
    scene = Scene(attitude=lambda t: rpy(0, 0, 12 * ease(t, 2, 3)), sensors=SENSORS)
    data = shaken(scene.streams()) | arming((0, False), (1.5, True), topic="/armed")
    later = data | shaken(in_new_world(scene, 4.5))
    _, second = restarted(scene, data, 4, 1, later, autopilot__armed_topic="/armed")
    assert "in a new world" in second.events("warning")[0].detail
    assert not second.sent["odometry"]


def test_the_autopilots_dead_reckoning_shows_a_jump_that_a_manoeuvre_could_hide():
    def jump(sample):
        return sample._replace(pose=Pose((1.5, 0, 0)) @ sample.pose)

    data = DATA | local_poses(FLIGHT)
    later = data | {"/odometry": changed(data["/odometry"], jump)}
    poses = restarted(FLIGHT, data, 7, 1.5, later)[1].sent["odometry"]
    assert_on_track(FLIGHT, poses, yaw=-30, metres=0.05, degrees=0.5)


def test_a_pose_that_was_doubted_is_not_carried_on():
    def runaway(sample):
        return sample._replace(pose=Pose(((seconds(sample.stamp) - 6) ** 2, 0, 0)) @ sample.pose)

    data = DATA | {"/odometry": changed(DATA["/odometry"], runaway, 6)}
    first, second = restarted(FLIGHT, data, 7.4, 0.5)
    assert first.events("runaway")
    assert not second.sent["odometry"]


def test_a_long_outage_is_not_bridged_but_a_relatch_in_the_air_counts_on():
    scene = Scene(**vars(FLIGHT) | {"duration": 21})
    data = shaken(scene.streams())
    first, second = restarted(scene, part(data, 0, 17), 5, 11)
    assert not second.sent["odometry"]
    assert second.relatch()[0]
    second.feed(part(data, 17))
    assert second.sent["frame_count"] == [2]
    assert second.sent[PX4_FEED][0].reset_count == first.sent[PX4_FEED][0].reset_count + 1


def test_without_an_arming_topic_a_steady_hover_is_not_taken_for_the_ground():
    def hover(t):
        return move((0, 0, 2), 2, 4)(t) + np.outer(0.03 * np.sin(t / 2) * ease(t, 2, 4), (1, 0, 0))

    scene = Scene(position=hover, duration=20, sensors=SENSORS)
    later = shaken(in_new_world(scene, 6))
    _, second = restarted(scene, shaken(scene.streams()), 5, 1.5, later)
    assert not second.events("latch")
    assert any("may still be flying" in event.detail for event in second.events("waiting"))
    # A node that knows nothing of the flight is fooled by this hover.
    assert process(scene).feed(part(later, 6.5)).events("latch")


@pytest.mark.parametrize(
    ("begins", "motors", "wait"), [(0, True, 1.3), (7, False, 1.5), (7, True, 4.3)]
)
def test_old_state_does_not_block_a_start_on_the_ground(begins, motors, wait):
    first = process(FLIGHT).feed(part(DATA, 0, 6))
    ground = Scene(attitude=held(yaw=100), duration=12, sensors=SENSORS).streams()
    second = process(FLIGHT, first.state).feed(part(shaken(ground) if motors else ground, begins))
    assert seconds(second.sent_at["odometry"][0]) < begins + wait
    assert second.sent["frame_count"] == [2]


@pytest.mark.parametrize(("stopped", "count"), [(True, 2), (False, 1)])
def test_only_a_launch_that_is_ended_on_the_ground_forgets_its_frame(stopped, count):
    scene = Scene(position=move((2, 0, 0), 2, 4), duration=9, sensors=SENSORS)
    first = process(scene).feed(part(scene.streams(), 0, 6))
    if stopped:
        first.chain.stop(first.host.now)
    second = process(scene, first.state).feed(part(scene.streams(), 7))
    assert second.sent["frame_count"] == [count]
    assert second.sent["pose"][-1].pose.p[0] == pytest.approx(0 if stopped else 2, abs=1e-6)
    assert_on_track(scene, second.sent[PX4_FEED])


def test_ending_the_launch_in_flight_keeps_the_frame():
    first = process(FLIGHT).feed(part(DATA, 0, 6))
    first.chain.stop(first.host.now)
    assert process(FLIGHT, first.state).feed(part(DATA, 7, 8.5)).sent["odometry"]


def test_a_bridge_from_before_the_crash_stays_in_the_frame_and_its_covariance():
    data = DATA | {"/odometry": without(DATA["/odometry"], 5)}
    data["/odometry"] += without(in_new_world(FLIGHT, 5.5)["/odometry"], 0, 5.5)
    first, second = restarted(FLIGHT, data, 9, 1)
    assert_on_track(FLIGHT, second.sent["odometry"], yaw=-30, metres=0.05, degrees=0.5)
    before, after = (run.sent["odometry"][-1].pose_covariance[0] for run in (first, second))
    assert after == before > 0.01


@pytest.mark.parametrize(
    "state", [{}, {"frames": 3}, {"version": 1, "snapshot": []}, {"version": 2, "snapshot": [1]}]
)
def test_a_damaged_state_raises_what_the_host_expects(state):
    with pytest.raises((KeyError, TypeError, ValueError, AttributeError)):
        process(FLIGHT).chain.restore(state)


def test_a_recording_can_start_in_the_frame_that_was_flown():
    p, R = FLIGHT._frame(np.zeros(1), camera=True)
    run = process(FLIGHT)
    run.chain.start_in(pose_of(p, rpy(0, 0, -30) * R), MissionFrameInfo(3), ever_armed=True)
    run.feed(part(DATA, 8))
    assert_on_track(FLIGHT, run.sent["odometry"], yaw=-30)
    assert run.sent["frame_count"] == [3]


@pytest.mark.parametrize(
    ("fault", "outage", "words"),
    [("jump", 1, "in a new world"), ("none", 11, "11 s old")],
)
def test_far_from_the_origin_a_restart_is_unlikely_but_the_world_must_still_fit(
    fault, outage, words
):
    scene = Scene(position=move((8, 0, 2), 1.5, 5), duration=18, sensors=SENSORS)
    data = shaken(scene.streams())
    change = {"none": Pose(), "jump": Pose((3, 0, 0))}
    moved = changed(data["/odometry"], lambda s: s._replace(pose=s.pose @ change[fault]))
    later = part(data | {"/odometry": moved}, 0, 6 + outage + 0.8)
    _, second = restarted(scene, data, 6, outage, later)
    assert not second.sent["odometry"]
    assert words in second.events("warning")[0].detail
