"""Set-points, trajectories and velocities on their way to the autopilot. L is ENU here."""

import random
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose

from support.autopilot import MAVROS_GOAL, arming, frames_of, local_poses, setpoints
from support.run import Run
from support.scene import Scene, ease, held, move, part, ramp, rpy, seconds, stamp, without
from vins_mission_tf.chains.autopilot.backlog import Backlog
from vins_mission_tf.chains.autopilot.box import Box
from vins_mission_tf.chains.autopilot.placing import Placing
from vins_mission_tf.chains.mission.frames import Frames
from vins_mission_tf.errors import InputError
from vins_mission_tf.geometry import Pose, Rotation
from vins_mission_tf.samples import Arming, Command, Setpoint
from vins_mission_tf.vr_samples import TfLink, TfLinks

RAW = "/mavros/setpoint_raw/local"
NORTH = held(yaw=90)  # so M's x is L's y, and M's y is L's -x
LEVEL = Rotation()


def commands(topic, times, *points, frame="mission"):
    return {f"/mission/{topic}": [(stamp(t), Command(stamp(t), frame, points)) for t in times]}


def velocities(times, v, frame="mission"):
    return commands("cmd_vel", times, Setpoint(0, v=v, yaw_rate=0.2), frame=frame)


def fly(scene, data, **overrides):
    settings = scene.settings(**{"autopilot__feed": "mavros"} | overrides)
    return Run(settings, "alignment_node").feed(scene.streams() | data)


def counts(run):
    return sum((port.drops for port in run.host.inputs if "/mission/" in port.topic), Counter())


def goals(run):
    return [(*goal.pose.p, goal.pose.R.rpy_deg()[2]) for goal in run.sent[MAVROS_GOAL]]


@pytest.mark.parametrize("feed", ["mavros", "none"])
def test_one_setpoint_out_for_one_in_and_none_before_there_is_a_frame(feed):
    # The nose points north-west, 5 m east of the autopilot's origin.
    scene = Scene(attitude=held(yaw=135), duration=4)
    data = scene.streams() | local_poses(scene, lambda t: np.add(scene.position(t), (5, 0, 0)))
    data |= setpoints([0.5, 2, 2.01, 3], (2**0.5, 0, 1), yaw=20)
    run = Run(scene.settings(autopilot__feed=feed), "alignment_node").feed(data)
    assert_allclose(goals(run), [(4, 1, 1, 155)] * 3, atol=1e-6)
    tf = run.sent["/tf_static" if feed == "mavros" else "/tf"][-1]
    assert_allclose(frames_of(tf)["mission", "autopilot"].apply((4, 1, 1)), (2**0.5, 0, 1), 0, 1e-6)


def test_px4_gets_setpoints_only_in_offboard_but_can_always_enter_it():
    scene = Scene(duration=10)
    modes = [(stamp(t), Arming(True, True, offboard=t in (3, 5))) for t in (2, 3, 4, 5)]
    data = scene.streams() | setpoints([1.5, 2.5, 3.5, 4.5, 5.5, 9], (1, 2, 3))
    data["/fmu/out/vehicle_control_mode"] = modes
    run = Run(scene.settings(autopilot__feed="px4", autopilot__armed_topic="")).feed(data)
    assert len(run.sent["/fmu/in/offboard_control_mode"]) == 6
    sent = run.sent["/fmu/in/trajectory_setpoint"]
    assert_allclose([(seconds(s.stamp), *s.p) for s in sent], [(3.5, 1, 2, 3), (5.5, 1, 2, 3)])
    assert not any("passed on" in event.detail for event in run.events("warning"))
    assert counts(run)["PX4 is not in Offboard"] == 4


def test_after_a_latch_in_the_air_old_waypoints_wait_for_a_pause():
    scene = Scene(position=move((3, 0, 1), 2, 5), duration=25, sensors=("odometry", "attitude"))
    restarted = Scene(**vars(scene) | {"world": (rpy(10, 50, 70), np.array((7, 2, 1)))})
    data = scene.streams() | arming((0, False), (1.9, True))
    data["/odometry"] = without(data["/odometry"], 4) + without(
        restarted.streams()["/odometry"], 0, 17
    )
    data |= setpoints([*np.arange(2, 22, 0.1), 23.1], (1, 0, 0))
    run = Run(scene.settings(autopilot__feed="mavros")).feed(part(data, 0, 16))
    run.relatch()
    run.feed(part(data, 16, 22))
    assert run.sent["frame_count"] == [1, 2]
    assert run.sent_at[MAVROS_GOAL][-1] <= run.sent_at["frame_count"][-1]
    assert "plan anew" in run.status().message
    assert seconds(run.feed(part(data, 22)).sent_at[MAVROS_GOAL][-1]) == pytest.approx(23.1)


def test_setpoints_pass_while_the_odometry_is_away():
    scene = Scene(duration=16)
    data = scene.streams() | setpoints([3.5, 15], (1, 0, 0))
    data["/odometry"] = without(data["/odometry"], 3)
    run = Run(scene.settings(autopilot__feed="mavros")).feed(data)
    assert_allclose(goals(run), [(1, 0, 0, 0)] * 2, atol=1e-9)


@pytest.mark.parametrize(
    ("feed", "frame", "reason"),
    [("mavros", "map", "MAVROS's scripts mean"), ("none", "mission", "is not known yet")],
)
def test_a_setpoint_that_cannot_be_placed_is_dropped_and_named(feed, frame, reason):
    scene = Scene(duration=4)
    data = scene.streams() | setpoints(np.arange(2, 4, 0.1), (1, 0, 0), frame=frame)
    run = Run(scene.settings(autopilot__feed=feed)).feed(data)
    assert not goals(run)
    assert reason in run.status().message


def test_on_gps_setpoints_follow_the_drift_between_the_two_estimates():
    scene = Scene(position=move((10, 0, 2), 2, 8), duration=18)
    drifted = local_poses(
        scene,
        lambda t: scene.position(t) + move((0, 0.8, 0), 4, 10)(t),
        lambda t: rpy(0, 0, 8 * ease(t, 4, 10)),
    )
    run = Run(scene.settings()).feed(scene.streams() | drifted | setpoints([17], (11, 0, 2)))
    assert_allclose(goals(run), [(10.990, 0.939, 2, 8)], atol=0.01)


def test_a_trajectory_is_turned_into_l_with_its_feed_forward():
    point = Setpoint(0, (1, 0, 2), Rotation.from_yaw(0.5), (2, 0, 0), (0, 3, 0), 0.4)
    run = fly(Scene(attitude=NORTH, duration=2.4), commands("trajectory", [2], point))
    [(_, p, R, v, a, yaw_rate)] = run.sent[RAW]
    expected = (0, 1, 2, 0, 2, 0, -3, 0, 0, 0.5 + np.pi / 2, 0.4)
    assert_allclose([*p, *v, *a, R.yaw(), yaw_rate], expected, atol=1e-6)


def test_a_whole_trajectory_is_played_smoothly_and_ends_at_its_last_point():
    def at(t):
        return np.sin(t), np.cos(t)

    times = np.linspace(0, np.pi / 2, 4)
    points = [
        Setpoint(round((7 + t) * 1e9), (at(t)[0], 0, 1), LEVEL, (round(at(t)[1], 9), 0, 0))
        for t in times
    ]
    sent = fly(Scene(), commands("trajectory", [2.02], *points)).sent[RAW]
    t = np.minimum([seconds(s.stamp) - 2.02 for s in sent], np.pi / 2)
    assert_allclose([(s.p[0], s.v[0]) for s in sent], np.transpose(at(t)), atol=2e-3)
    assert (len(sent), sent[-1].p[0]) == (33, pytest.approx(1))


def test_points_without_a_velocity_are_steps_and_a_new_command_replaces_them():
    points = [Setpoint(n * 10**9, (n, 0, 1), LEVEL) for n in range(4)]
    run = fly(Scene(), commands("trajectory", [2], *points) | setpoints([3.52], (9, 0, 1)))
    assert [round(s.p[0], 6) for s in run.sent[RAW]] == [0] * 20 + [1] * 11
    assert len(run.sent[MAVROS_GOAL]) == 1


def test_an_empty_trajectory_stops_the_aircraft():
    far = commands("trajectory", [2], Setpoint(0, (9, 0, 1), LEVEL))
    far["/mission/trajectory"] += commands("trajectory", [3, 4])["/mission/trajectory"]
    assert_allclose([s.p for s in fly(Scene(), far).sent[RAW]], [(9, 0, 1), (0, 0, 0)], atol=1e-6)


def cruise(**options):
    """North at 2 m/s, with the nose down by 15° and turned to the west."""
    return Scene(
        position=lambda t: np.outer(ramp(t, 2, 4), (0, 2, 0)),
        attitude=lambda t: rpy(0, 15 * ease(t, 2, 4), 90 + 90 * ease(t, 2, 4)),
        **{"duration": 8} | options,
    )


@pytest.mark.parametrize(("frame", "v_L"), [("mission", (0, 2, 0)), ("base_link", (-2, 0, 0))])
@pytest.mark.parametrize("its_own_pose", [True, False])
def test_a_velocity_stays_level_and_silence_ends_it_with_one_hold(frame, v_L, its_own_pose):
    scene = cruise()
    data = velocities([4.9, 5], (2, 0, 0), frame) | (local_poses(scene) if its_own_pose else {})
    *passed, hold = fly(scene, data).sent[RAW]
    assert_allclose([(*s.v, s.yaw_rate) for s in passed], [(*v_L, 0.2)] * 2, atol=1e-6)
    assert passed[0][1:3] == (None, None)
    assert (seconds(hold.stamp), *hold[3:]) == (5.5, None, None, None)
    assert_allclose(hold.p, (0, 5, 0), atol=0.21)
    assert abs(hold.R.yaw()) == pytest.approx(np.pi)


def test_with_no_pose_at_all_the_hold_is_a_velocity_of_zero():
    scene = Scene()
    data = velocities([4], (2, 0, 0)) | {"/odometry": without(scene.streams()["/odometry"], 3)}
    assert [(s.p, s.v) for s in fly(scene, data).sent[RAW]][1:] == [(None, (0, 0, 0))]


def test_a_stream_that_is_held_back_gets_its_hold_too():
    data = velocities([2], (2, 0, 0))
    data["/mission/cmd_vel"] += velocities(np.arange(2.1, 6, 0.1), (50, 0, 0))["/mission/cmd_vel"]
    run = fly(Scene(), data)
    assert [(seconds(s.stamp), bool(s.v)) for s in run.sent[RAW]] == [(2, True), (2.5, False)]
    assert "its speed is above guard.max_speed" in run.status().message


def test_ending_the_node_ends_a_velocity():
    run = fly(Scene(duration=3), velocities([2.9], (2, 0, 0)))
    run.chains["alignment_node"].stop(run.host.now)
    assert [bool(s.v) for s in run.sent[RAW]] == [True, False]


def test_px4_gets_no_velocity_or_hold_once_the_pilot_has_taken_over():
    modes = [(stamp(t), Arming(True, True, offboard=t < 3)) for t in (2, 3, 4)]
    data = velocities([2.9, 3.1], (1, 0, 0)) | {"/fmu/out/vehicle_control_mode": modes}
    run = fly(Scene(), data, autopilot__feed="px4", autopilot__armed_topic="")
    assert [seconds(s.stamp) for s in run.sent["/fmu/in/trajectory_setpoint"]] == [2.9]


def test_a_users_own_topic_is_not_bypassed():
    run = fly(Scene(duration=3), velocities([2], (1, 0, 0)), autopilot__setpoint_topic="filter")
    assert "takes only poses" in run.status().message


@pytest.mark.parametrize(("limit", "passed"), [({}, [999]), ({"setpoint__max_distance": 5}, [])])
def test_a_far_setpoint_is_dropped_and_said(limit, passed):
    data = setpoints([2], (999, 0, 0))
    data["/mission/setpoint"] += setpoints([2.5], (1e5, 0, 0))["/mission/setpoint"]
    run = fly(Scene(duration=3), data, **limit)
    assert [round(goal[0]) for goal in goals(run)] == passed
    assert "setpoint.max_distance" in run.status().message


@pytest.mark.parametrize("seed", range(5))
def test_only_the_recent_part_of_a_backlog_passes(seed):
    draw = random.Random(seed).uniform
    period, stall, drain, clock = draw(0.02, 0.2), draw(1, 4), draw(0, 0.5), draw(-1e6, 1e6)
    backlog = Backlog()
    for t in np.arange(0, 12, period):
        arrival = max(t, 2 + stall + drain * (t - 2)) if t > 2 else t
        late = backlog.is_late(stamp(t + clock), stamp(arrival))
        assert late == (arrival - t > 0.5)


@pytest.mark.parametrize(
    "clock", [lambda t: 0, lambda t: 5, lambda t: stamp(0.1 * t), lambda t: stamp(t % 3)]
)
def test_a_stream_on_any_clock_passes(clock):
    backlog = Backlog()
    assert not any(backlog.is_late(clock(t), stamp(t)) for t in np.arange(0, 9, 0.05))


def test_a_delay_that_stays_becomes_the_usual_one():
    backlog, times = Backlog(), np.arange(0, 4, 0.1)
    late = [t for t in times if backlog.is_late(stamp(t), stamp(t + 3 * (t > 1.05)))]
    assert_allclose([late[0], late[-1]], (1.1, 1.6))


def test_a_backlog_is_no_pause_to_plan_in():
    scene = Scene(duration=9)
    data = scene.streams() | setpoints(np.arange(2, 9, 0.1), (1, 0, 0))
    data["/mission/setpoint"] = [
        (stamp(8) if 6 < seconds(receipt) < 8 else receipt, command)
        for receipt, command in data["/mission/setpoint"]
    ]
    run = Run(scene.settings(autopilot__feed="mavros")).feed(part(data, 0, 3))
    run.relatch()
    run.feed(part(data, 3))
    assert run.sent_at[MAVROS_GOAL][-1] <= run.sent_at["frame_count"][1] < stamp(6)
    assert counts(run)["it is over 0.5 s later than usual"] == 14


BOX = {"setpoint__min_xyz": (-5, -1, 0), "setpoint__max_xyz": (5, 1, 2)}


def test_the_box_is_in_m_and_takes_the_feed_forward_off_a_clamped_axis():
    point = Setpoint(0, (1, 3, 1), LEVEL, (1, 1, 0), (1, -1, 0), 0)
    data = commands("trajectory", [2], point) | setpoints([2.1], (9, -9, -9))
    run = fly(Scene(attitude=NORTH, duration=3), data, **BOX)
    [(_, p, _, v, a, _)] = run.sent[RAW]
    assert_allclose([p, v, a], [(-1, 1, 1), (0, 1, 0), (0, 1, 0)], atol=1e-6)
    assert_allclose(goals(run), [(1, 5, 0, 90)], atol=1e-6)
    assert run.status().values["set-points limited by the box"] == 2


@pytest.mark.parametrize("speed", [0.5, 3, -12])
def test_an_aircraft_on_velocities_stops_at_the_wall_and_can_leave_it(speed):
    box = Box(Scene().settings(**BOX))
    x = v = furthest = 0.0
    for _ in range(1000):
        asked = box.limit(Setpoint(0, v=(speed, 0, 0)), (x, 0, 1)).v[0]
        v += np.clip(1.8 * (asked - v), -3, 3) * 0.02  # PX4's MPC_XY_VEL_P_ACC and MPC_ACC_HOR
        x += v * 0.02
        furthest = max(furthest, abs(x))
    assert 4.9 < furthest < 5.2
    assert box.limit(Setpoint(0, v=(-np.sign(x), 0, 0)), (1.2 * x, 0, 1)).v[0] == -np.sign(x)


def test_a_velocity_is_braked_by_where_the_aircraft_is_and_needs_to_know_that():
    scene = cruise()
    data = velocities([2, 6, 7.9], (2, 0, 0))
    data["/odometry"] = without(scene.streams()["/odometry"], 7)
    run = fly(scene, data, **BOX)
    assert_allclose([s.v[1] for s in run.sent[RAW] if s.v], (2, 0), atol=1e-6)
    assert counts(run) == {"there is no pose, so a velocity cannot be kept in the box": 1}


def test_a_hold_does_not_lift_an_aircraft_that_stands_below_the_box():
    run = fly(Scene(duration=3), velocities([2], (0, 0, 0)), setpoint__min_xyz=(-5, -5, 1))
    assert_allclose(run.sent[RAW][-1].p, (0, 0, 0), atol=1e-6)


def test_a_box_that_is_inside_out_is_refused():
    with pytest.raises(InputError, match="lies above"):
        Run(Scene().settings(setpoint__min_xyz=(0, 0, 3), setpoint__max_xyz=(1, 1, 1)))


@pytest.mark.parametrize(
    ("frame", "expected"),
    [
        ("base_link", (-np.cos(np.radians(15)), 4, -np.sin(np.radians(15)), 180)),
        ("base_level", (-1, 4, 0, 180)),
        ("camera_link", (-np.cos(np.radians(35)), 4, -np.sin(np.radians(35)), 180)),
        ("autopilot", (1, 0, 0, 0)),
    ],
)
def test_a_setpoint_in_another_frame_is_placed_at_its_stamp(frame, expected):
    [(_, command)] = setpoints([5], (1, 0, 0), frame=frame)["/mission/setpoint"]
    run = fly(cruise(mount_rpy=(0, 20, 0)), {"/mission/setpoint": [(stamp(5.4), command)]})
    assert_allclose(np.abs(goals(run)), np.abs([expected]), atol=1e-3)
    assert_allclose(goals(run)[0][:3], expected[:3], atol=1e-3)


def test_another_frame_needs_a_pose():
    scene = Scene()
    data = setpoints([2, 5], (1, 0, 0), frame="base_link")
    run = fly(scene, data | {"/odometry": without(scene.streams()["/odometry"], 3)})
    assert (len(goals(run)), counts(run).total()) == (1, 1)


def test_moving_frames_are_read_only_once_a_setpoint_names_one():
    scene, heard = Scene(duration=3), {}
    data = scene.streams() | setpoints([2, 2.5], (1, 0, 0), frame="map")
    run = Run(scene.settings(autopilot__feed="mavros", vins__corrected_topic="rect"))
    run.chains["alignment_node"].listen_to_tf = lambda port: heard.update({port.topic: port})
    run.feed(part(data, 0, 1.9))
    assert list(heard) == ["/tf_static"]
    run.feed(part(data, 1.9, 2.4))
    link = TfLink(stamp(2.4), "map", "mission", (0.5, 0, 0, 0, 0, 0, 1))
    heard["/tf"].deliver(TfLinks([link]), stamp(2.4))
    assert_allclose(goals(run.feed(part(data, 2.4))), [(0.5, 0, 0, 0)], atol=1e-6)


def jumping(scene, until=np.inf):
    jumps = local_poses(scene, lambda t: np.outer((t > 3) & (t < until), (7.0, 0, 0)))
    return jumps | setpoints(np.arange(2.01, 6, 0.05), (1, 0, 0))


def test_without_a_feed_setpoints_follow_a_jump_of_the_autopilot_at_once():
    run = fly(Scene(), jumping(Scene()), autopilot__feed="none")
    expected = [1 + 7 * (seconds(t) > 3.04) for t in run.sent_at[MAVROS_GOAL]]
    assert_allclose(np.array(goals(run))[:, 0], expected, atol=1e-6)
    assert "jumped by 7.0 m" in run.events("autopilot_jump")[0].detail


def test_with_a_feed_the_aircraft_is_stopped_where_it_is_until_the_two_agree():
    run = fly(Scene(), jumping(Scene(), until=5))
    sent = [(seconds(t), g[0]) for t, g in zip(run.sent_at[MAVROS_GOAL], goals(run), strict=True)]
    assert_allclose([row for row in sent if 3.03 < row[0] < 5], [(3.04, 7)], atol=0.01)
    assert sent[-1] == pytest.approx((5.96, 1))
    assert len(run.events("autopilot_jump")) == 1


def test_fast_flight_on_a_slow_stream_is_no_jump():
    scene = Scene(position=lambda t: np.outer(ramp(t, 2, 6), (20, 0, 0)), duration=8)
    slow = {topic: stream[::10] for topic, stream in local_poses(scene).items()}
    assert not fly(scene, slow, autopilot__feed="none").events("autopilot_jump")


def test_while_m_is_lost_each_setpoint_is_answered_with_a_hold_where_the_feed_resumed():
    scene = Scene(position=move((3, 0, 1), 2, 9), duration=20)
    restarted = Scene(**vars(scene) | {"world": (rpy(10, 50, 70), np.array((7, 2, 1)))})
    data = local_poses(scene) | arming((0, False), (1.9, True))
    data["/odometry"] = without(scene.streams()["/odometry"], 4) + without(
        restarted.streams()["/odometry"], 0, 17
    )
    run = fly(scene, data | setpoints([19, 19.1], (9, 0, 0)) | velocities([19.2], (1, 0, 0)))
    assert_allclose(goals(run), [(3, 0, 1, 0)] * 2, atol=0.01)
    assert [s.v for s in run.sent[RAW]] == [None]
    assert counts(run).total() == 3


@pytest.mark.parametrize(("speed", "holds"), [(2, 1), (0, 0)])
def test_a_trajectory_that_ends_in_motion_gets_a_hold(speed, holds):
    point = Setpoint(0, (1, 0, 1), LEVEL, (speed, 0, 0))
    assert len(fly(Scene(), commands("trajectory", [2], point)).sent[RAW]) == 1 + holds


def test_a_command_that_is_refused_still_ends_the_plan_that_it_was_to_replace():
    plan = commands("trajectory", [2], *(Setpoint(n * 10**9, (n, 0, 1), LEVEL) for n in range(4)))
    run = fly(Scene(), plan | setpoints([2.52], (1, 0, 0), frame="nowhere"))
    assert seconds(run.sent_at[RAW][-1]) == 2.5
    assert counts(run) == {"its frame cannot be placed": 1}


def test_the_box_lets_no_acceleration_push_through_a_wall():
    point = Setpoint(0, (5, -1, 1), LEVEL, (0, 0, 0), (1, 1, 1))
    assert Box(Scene().settings(**BOX)).limit(point, point.p).a == (0, 1, 1)


def test_a_missing_package_is_named():
    scene = Scene(duration=3)
    run = Run(scene.settings(autopilot__feed="mavros"))
    next(port for port in run.host.outputs if port.topic == RAW).trouble = "needs mavros_msgs"
    assert counts(run.feed(scene.streams() | velocities([2], (1, 0, 0)))) == {
        "needs mavros_msgs": 1
    }


def test_setpoints_pass_again_once_a_jumped_autopilot_has_crept_back():
    scene = Scene(duration=8)
    creeping = local_poses(scene, lambda t: np.outer((t > 3) * (1 - ease(t, 4, 7)), (3.0, 0, 0)))
    run = fly(scene, creeping | setpoints([3.5, 7.5], (1, 0, 0)))
    assert [seconds(t) for t in run.sent_at[MAVROS_GOAL]] == [7.5]


def test_a_pose_in_the_old_mission_frame_places_nothing_in_the_new():
    frames = Frames(Scene().settings().origin)
    placing = Placing(Run(Scene().settings()).chains["alignment_node"], frames)
    placing.note_pose(stamp(1), Pose((3, 0, 0)), stamp(1))
    assert placing.aircraft(stamp(1)).p == (3, 0, 0)
    frames.mission = frames.mission._replace(frame_count=2)
    assert placing.aircraft(stamp(1)) is None


def test_a_frame_that_is_fixed_in_m_does_not_move_with_an_aircraft_that_is_tfs_root():
    placing = Placing(
        Run(Scene().settings()).chains["alignment_node"], Frames(Scene().settings().origin)
    )
    links = [("base_link", "mission", -9), ("mission", "pad", 2)]
    placing.tree.add(TfLinks([TfLink(5, a, b, (x, 0, 0, *LEVEL)) for a, b, x in links]), 5)
    placing.note_pose(5, Pose((3, 0, 0)), 5)
    assert placing.frame_of(Command(5, "pad", [Setpoint(0, (0, 0, 0))]), 5).p == (2, 0, 0)
