"""The monitor's limits and its vote, each on a flight that only it can get right."""

import math
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

from support.faulty import armed_from, cruise, fly, kinds, put, worst_error
from support.run import Run
from support.scene import G, changed, ease, move, part, ramp, rpy, seconds, stamp, without
from vins_mission_tf.geometry import Pose, Rotation
from vins_mission_tf.offline.simulation import in_order, links
from vins_mission_tf.offline.simulation.odometry_faults import restart, runaway, shifted, steps
from vins_mission_tf.offline.simulation.sensors import ATTITUDE, CAMERA_IMU, FLIGHT_IMU, ODOMETRY

EAST, NORTH = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0)
BOTH = ("flight", "camera")
FEED = "/mavros/odometry/out"


def last_pose(run):
    return seconds(run.sent["odometry"][-1].stamp)


def words(run):
    return " ".join(event.detail for event in run.host.events)


# The vote.


def biased(sample, *_):
    return sample._replace(force=(sample.force[0] + 3.0, *sample.force[1:]))


@pytest.mark.parametrize("faulty", [FLIGHT_IMU, CAMERA_IMU])
def test_a_faulty_imu_is_outvoted_and_named(faulty):
    scene = cruise(BOTH)
    run = fly(scene, put(scene.streams(), 6, links.each(biased), topic=faulty))
    assert (kinds(run), np.diff(run.track()[0]).max() < 0.25) == ([], True)
    assert f"{faulty} is outvoted" in run.status().message
    # The fast odometry has moved to the good IMU.
    assert_allclose(run.sent["fast_odometry"][-1].linear, EAST, atol=0.01)


def test_a_lone_faulty_imu_stops_the_pose():
    scene = cruise()
    run = fly(scene, put(scene.streams(), 6, links.each(biased), topic=FLIGHT_IMU))
    assert kinds(run)[0] == "runaway"


@pytest.mark.parametrize("blinding", [links.holes(math.inf), links.vibration(30)])
def test_a_blind_imu_cannot_outvote_a_good_one(blinding):
    scene = cruise(BOTH)
    data = put(put(scene.streams(), 4, blinding, topic=FLIGHT_IMU), 6, runaway(NORTH, 2.0))
    run = fly(scene, data)
    assert (kinds(run)[0], worst_error(run, scene) < 0.75) == ("runaway", True)


def test_the_cameras_imu_sees_a_vertical_runaway_sooner_than_a_slow_flight_imu():
    errors = []
    for imus in (("flight",), BOTH):
        scene = cruise(imus)
        data = put(scene.streams(), 0, links.thinned(4), topic=FLIGHT_IMU)
        data = put(data, 2, links.vibration(0.5), topic=FLIGHT_IMU)
        errors.append(worst_error(fly(scene, put(data, 6, runaway((0, 0, 1), 2.0))), scene))
    assert errors[1] < 0.75 < errors[0] < 2


def test_an_imu_at_10_hz_is_named_and_gives_no_fast_odometry():
    scene = cruise()
    run = fly(scene, put(scene.streams(), 0, links.thinned(20), topic=FLIGHT_IMU))
    assert (kinds(run), run.sent["fast_odometry"]) == ([], [])
    assert "too slow at 10 Hz" in run.status().message


def test_the_status_says_how_well_the_monitor_sees():
    scene = cruise()
    healthy = fly(scene).status().values
    assert float(healthy["test ratio"]) < 0.01
    smallest = float(healthy["smallest runaway seen"].split()[0])
    assert smallest < 0.6
    # A runaway of a little over that size is seen, and one of a quarter of it is not.
    for factor, alarms in ((1.3, ["runaway"]), (0.25, [])):
        longer = cruise(duration=15)
        run = fly(longer, put(longer.streams(), 9, runaway(NORTH, factor * smallest)))
        assert kinds(run)[:1] == alarms
    shaken = fly(scene, put(scene.streams(), 2, links.vibration(15), topic=FLIGHT_IMU))
    assert "nearly blind" in shaken.status().message


# The limits.


@pytest.mark.parametrize("imus", [(), ("flight",)])
def test_max_speed(imus):
    scene = cruise(imus, position=lambda t: np.outer(ramp(t, 2, 8), (6, 0, 0)))
    assert kinds(fly(scene, guard__max_speed=7)) == []
    run = fly(scene, guard__max_speed=4)
    assert "guard.max_speed" in run.events("runaway")[0].detail
    assert 3.5 < np.linalg.norm(run.track()[2], axis=1).max() <= 4


@pytest.mark.parametrize(("max_step", "error"), [(0.5, 0.0), (1.5, 0.9)])
def test_a_step_is_taken_out_only_beyond_max_step(max_step, error):
    scene = cruise()
    run = fly(
        scene, put(scene.streams(), 6, shifted(NORTH, lambda _: 0.9)), guard__max_step=max_step
    )
    assert (worst_error(run, scene), last_pose(run)) == pytest.approx((error, 8.9), abs=0.02)


def test_repeated_jumps_widen_the_covariance_and_never_move_the_pose():
    scene = cruise(duration=14)
    run = fly(scene, put(scene.streams(), 5, steps(NORTH, 1.0, 1.0)))
    assert (len(run.events("reset")), worst_error(run, scene) < 0.02) == (9, True)
    variances = [sample.pose_covariance[0] for sample in run.sent["odometry"]]
    assert np.count_nonzero(np.diff(variances) > 0) == 9


def test_jumps_that_never_settle_stop_the_pose():
    scene = cruise(duration=14)
    run = fly(scene, put(scene.streams(), 5, steps(NORTH, 1.0, 0.2)))
    assert (last_pose(run) < 5.1, kinds(run)[-1]) == (True, "lost")


def test_small_steps_add_up_even_when_the_imu_is_too_noisy_to_see_them():
    scene = cruise(duration=12)
    data = put(scene.streams(), 2, links.vibration(4), topic=FLIGHT_IMU)
    run = fly(scene, put(data, 6, steps(NORTH, 0.3, 1.0)))
    assert "runaway" in kinds(run)


@pytest.mark.parametrize(("tilt", "back"), [(5, True), (20, False)])
def test_a_level_odometry_that_restarts_tilted_is_not_taken_back(tilt, back):
    X = Pose(R=Rotation.from_rpy_deg(tilt, 0, 40))
    tilted = links.each(lambda sample, *_: sample._replace(pose=X @ sample.pose))
    scene = cruise()
    run = fly(scene, put(scene.streams(), 5, restart(0.6, True), tilted))
    assert (last_pose(run) > 8.8, worst_error(run, scene) < 0.1) == (back, True)


def test_a_new_world_is_not_bridged_while_the_heading_is_unknown():
    scene = cruise(attitude=lambda t: rpy(0, 0, 60 * ease(t, 2, 4)))
    data = put(scene.streams(), 6, restart(0.6, True))
    assert fly(scene, data).events("reset")
    rate = (0.0, 0.0, math.radians(2000))
    data[FLIGHT_IMU] = changed(data[FLIGHT_IMU], lambda s: s._replace(rate=rate), 6.2, 6.215)
    assert kinds(fly(scene, data))[-1] == "lost"


def test_a_jump_of_the_attitude_alone_is_taken_out():
    R = Rotation.from_rpy_deg(0, 0, 15)
    scene = cruise(position=move((1, 0, 0), 2, 4))
    data = scene.streams()
    data[ODOMETRY] = changed(data[ODOMETRY], lambda s: s._replace(pose=Pose(s.pose.p, R)), 6)
    run = fly(scene, data)
    assert (kinds(run), last_pose(run)) == (["reset"], pytest.approx(8.9))
    assert max(sample.pose.R.angle() for sample in run.sent["odometry"]) < 0.01


def test_a_restart_close_to_the_origin_is_not_taken_for_a_healthy_step():
    scene = cruise(position=lambda t: np.outer(ramp(t, 2, 4), (0.1, 0, 0)))
    run = fly(scene, put(scene.streams(), 7, restart(0.3, True)))
    assert (len(run.events("reset")), worst_error(run, scene) < 0.02) == (1, True)


def test_a_slide_is_not_taken_back_when_the_coast_has_grown_uncertain():
    scene = cruise(duration=14)
    run = fly(scene, put(scene.streams(), 5, links.holes(0.4), runaway(NORTH, speed=0.8)))
    assert (last_pose(run) < 5, kinds(run)[-1]) == (True, "lost")


def test_an_odometry_that_comes_back_turning_is_not_taken_back():
    def turning(sample, t, _):
        return sample._replace(pose=Pose(sample.pose.p, Rotation.from_yaw(1 + 0.3 * t)))

    scene = cruise(position=lambda t: np.outer(ramp(t, 2, 4), (0, 0, 1)))
    assert last_pose(fly(scene, put(scene.streams(), 5, links.holes(0.4), links.each(turning)))) < 5


@pytest.mark.parametrize(("distance", "back"), [(1.2, True), (4.0, False)])
def test_an_odometry_that_wandered_off_never_moves_the_frame(distance, back):
    """It is right again, but elsewhere. A near miss may be the coast's, and a far one ends M."""
    scene = cruise(duration=14)
    wander = shifted(NORTH, lambda t: distance * ease(t, 0, 1 + distance / 3))
    run = fly(scene, put(scene.streams(), 5, wander), autopilot__feed="mavros")
    assert (run.events("reset"), last_pose(run) > 13.8) == ([], back)
    assert run.sent["odometry"][-1].pose.p[1] == pytest.approx(distance * back, abs=0.6)
    assert seconds(run.sent[FEED][-1].stamp) > 13.8


def test_a_slide_that_ends_when_the_coast_is_too_vague_to_show_it_needs_a_restart():
    scene = cruise(duration=24)
    data = put(scene.streams(), 5, shifted(NORTH, lambda t: min(t, 12)))
    feeding = {"autopilot__feed": "mavros", "autopilot__coast_time": 0}
    assert seconds(fly(scene, data, **feeding).sent[FEED][-1].stamp) < 6
    run = fly(scene, put(data, 20, restart(0.5, True)), **feeding)
    assert (seconds(run.sent[FEED][-1].stamp) > 23.8, last_pose(run) < 6) == (True, True)


def test_the_frame_is_kept_for_an_odometry_that_stays_away():
    scene = cruise(duration=48)
    data = scene.streams()
    run = fly(scene, data | {ODOMETRY: without(data[ODOMETRY], 5, 45)})
    assert (kinds(run), last_pose(run) > 47.8) == (["stale"], True)
    assert worst_error(run, scene) < 0.01


def test_a_parked_aircraft_keeps_its_frame_however_long_vins_is_away():
    scene = cruise(position=move((1, 0, 0), 2, 4), duration=24)
    run = fly(scene, put(scene.streams(), 7, restart(15, True)))
    assert (kinds(run), worst_error(run, scene) < 0.01) == (["stale", "reset"], True)


def test_a_slow_drift_is_a_fault_only_while_disarmed():
    scene = cruise(position=move((0, 0, 0)), duration=12)
    data = put(scene.streams(), 4, runaway(NORTH, speed=0.06))
    for armed_at, alarms in ((99, ["drift"]), (2, [])):
        run = fly(scene, part(data | armed_from(armed_at), 0, 12), autopilot__armed_topic="/armed")
        assert kinds(run) == alarms


def test_a_quick_slide_while_disarmed_is_named_a_drift():
    scene = cruise(position=move((0, 0, 0)), duration=8)
    data = put(scene.streams(), 4, runaway(NORTH, speed=20.0)) | armed_from(99)
    assert kinds(fly(scene, part(data, 0, 8), autopilot__armed_topic="/armed"))[0] == "drift"


# Without any IMU.


def test_without_an_imu_a_brisk_flight_passes_and_the_velocity_is_derived():
    scene = cruise(
        (),
        position=lambda t: np.outer(ease(t, 2, 4) * np.sin(2 * t), (2, 0, 0)),
        attitude=lambda t: rpy(360 * ease(t, 5, 6), 0, 0),
    )
    run = fly(scene)
    assert (kinds(run), len(run.sent["odometry"]) > 75, run.sent["fast_odometry"]) == ([], True, [])
    t, _, v = run.track()
    t = t - stamp(0) / 1e9
    # It lags by up to one pose, at 8 m/s².
    assert np.abs(v[t > 4, 0] - 4 * np.cos(2 * t[t > 4])).max() < 0.85


@pytest.mark.parametrize(
    ("fault", "limit"), [(runaway(NORTH, 100.0), 3), (shifted(NORTH, lambda _: 5.0), 0.5)]
)
def test_without_an_imu_an_impossible_motion_is_not_published(fault, limit):
    scene = cruise(())
    assert worst_error(fly(scene, put(scene.streams(), 6, fault)), scene) < limit


def test_without_an_imu_an_odometry_that_comes_back_above_max_speed_stays_out():
    scene = cruise(())
    data = put(scene.streams(), 5, links.holes(1.5), runaway(NORTH, speed=7.0))
    assert last_pose(fly(scene, data, guard__max_speed=5)) < 5


def test_without_an_imu_a_dropout_in_the_same_world_is_got_over():
    scene = cruise(())
    run = fly(scene, put(scene.streams(), 5, links.holes(1.0)))
    assert (kinds(run), last_pose(run)) == (["stale"], pytest.approx(8.9))


# Velocities.


def every_velocity(run):
    """In M, after the aircraft has reached its 1 m/s."""
    outputs = [run.track(name) for name in ("odometry", "fast_odometry", FEED)]
    twists = [twist.linear for twist in run.sent["twist"] if seconds(twist.stamp) > 4.5]
    return np.vstack([twists, *(v[t > stamp(4.5) / 1e9] for t, _, v in outputs)])


@pytest.mark.parametrize("wrong", [(500.0, 0.0, 0.0), (1.0, 1.5, 0.0), (-1.0, 0.0, 0.0)])
@pytest.mark.parametrize("until", [6.05, 9])
def test_a_wrong_twist_reaches_no_output(wrong, until):
    scene = cruise(twist="world")
    data = scene.streams()
    data[ODOMETRY] = changed(data[ODOMETRY], lambda s: s._replace(linear=wrong), 6, until)
    run = fly(scene, data, autopilot__feed="mavros")
    assert np.abs(every_velocity(run) - EAST).max() < 0.05
    assert ("the twist does not fit" in run.status().message) == (until == 9)


def test_a_twist_that_fits_is_passed_on_as_it_is():
    scene = cruise(twist="world")
    data = scene.streams()
    data[ODOMETRY] = changed(data[ODOMETRY], lambda s: s._replace(linear=(1.1, 0.0, 0.0)), 5)
    assert_allclose(fly(scene, data).sent["odometry"][-1].linear, (1.1, 0, 0), atol=1e-6)


@pytest.mark.parametrize("size", [0.1, 0.45])
def test_a_step_of_the_pose_gives_no_velocity(size):
    scene = cruise()
    run = fly(
        scene, put(scene.streams(), 6, shifted(NORTH, lambda _: size)), autopilot__feed="mavros"
    )
    assert np.abs(every_velocity(run) - EAST).max() < 0.1


# Clipping.


@pytest.mark.parametrize("end_of_range", [4 * G, 3.3 * G])
def test_clipped_acceleration_is_not_published(end_of_range):
    def punch(t):
        return np.outer(ramp(t, 4, 4.5) - ramp(t, 4.5, 7), (0, 0, 10))

    scene = cruise(position=punch, duration=6)
    data = scene.streams()
    # A real sensor's other axes never repeat exactly.
    data = put(data, 0, links.vibration(0.01), links.clipped(end_of_range, 99), topic=FLIGHT_IMU)
    t, a = Run(scene.settings(vins__gravity_aligned=True)).feed(data).acceleration("flight_imu")
    t, h = t - stamp(0) / 1e9, 1e-3
    truth = (punch(t - h) - 2 * punch(t) + punch(t + h)) / h**2
    assert 0.1 < np.diff(t).max() < 0.3
    assert np.abs(a - truth).max() < 1.0


def test_the_fast_odometry_stops_while_the_gyro_clips():
    scene = cruise(attitude=lambda t: rpy(360 * ease(t, 6, 6.8), 0, 0))
    data = put(scene.streams(), 0, links.clipped(99, math.radians(500)), topic=FLIGHT_IMU)
    run = fly(scene, data)
    fast = run.sent["fast_odometry"]
    truth = scene.attitude(seconds(np.array([sample.stamp for sample in fast]))).as_quat()
    errors = [s.pose.R.angle_to(Rotation(*q)) for s, q in zip(fast, truth, strict=True)]
    assert (math.degrees(max(errors)) < 3, last_pose(run)) == (True, pytest.approx(8.9))


def test_the_fast_odometry_stops_while_the_accelerometer_clips():
    scene = cruise(position=lambda t: np.outer(ramp(t, 6, 6.3) - ramp(t, 6.3, 9), (0, 0, 10)))
    data = put(scene.streams(), 0, links.clipped(4 * G, 99), topic=FLIGHT_IMU)
    times = fly(scene, data).track("fast_odometry")[0] - stamp(0) / 1e9
    assert not any((times > 6.12) & (times < 6.2))
    assert times[-1] > 8.9


def test_a_gyro_spike_does_not_reach_the_fast_odometry():
    spike = links.each(lambda s, _, index: s if index else s._replace(rate=(0.0, 0.0, 10.0)))
    scene = cruise()
    data = put(scene.streams(), 0, links.thinned(4), topic=FLIGHT_IMU)
    fast = fly(scene, put(data, 6.07, spike, topic=FLIGHT_IMU)).sent["fast_odometry"]
    assert math.degrees(max(sample.pose.R.angle() for sample in fast)) < 1


def test_the_fast_odometry_outlives_the_last_pose_by_no_more_than_the_timeout():
    scene = cruise(duration=6)
    run = fly(scene, put(scene.streams(), 5, links.holes(math.inf)), guard__timeout=0.21)
    assert 0.2e9 < run.sent_at["fast_odometry"][-1] - run.sent_at["odometry"][-1] <= 0.21e9


def test_the_fast_odometry_does_not_follow_an_imu_that_is_stamped_far_ahead():
    scene = cruise(position=move((0, 0, 0)), duration=5)
    data = put(scene.streams(), 0, links.clock_step(0.8), topic=FLIGHT_IMU)
    run = fly(scene, put(data, 0, links.clock_step(0.8), topic=ATTITUDE))
    assert (last_pose(run), run.sent["fast_odometry"]) == (pytest.approx(4.9), [])


# Clocks.


@pytest.mark.parametrize("step", [-0.3, 0.3, 1e4])
@pytest.mark.parametrize("topic", [ODOMETRY, FLIGHT_IMU, ATTITUDE])
def test_a_step_in_one_topics_clock_is_named_and_kept_out_of_the_frame(topic, step):
    scene = cruise(position=lambda t: np.outer(ease(t, 2, 4) * np.sin(1.5 * t), (2, 0, 0)))
    run = fly(scene, put(scene.streams(), 6, links.clock_step(step), topic=topic))
    assert f"the clock of {topic} stepped by {step:+.2f} s" in run.status().message
    assert (kinds(run), worst_error(run, scene) < 0.02, last_pose(run) > 8.8) == ([], True, True)
    assert "mount" not in words(run).replace("mount error", "")


@pytest.mark.parametrize("step", [-0.5, 3600])
def test_a_step_in_the_computers_clock_is_named_as_such(step):
    scene = cruise()
    messages = list(in_order(scene.streams()))
    by = round(step * 1e9)
    stepped = [
        (topic, r + by * (r >= stamp(6)), s._replace(stamp=s.stamp + by * (s.stamp >= stamp(6))))
        for topic, r, s in messages
    ]
    run = Run(scene.settings(vins__gravity_aligned=True), "alignment_node").feed_messages(stepped)
    (size,) = re.findall(r"the computer's clock stepped by (\S+) s", run.status().message)
    assert float(size) == pytest.approx(step, abs=0.02)
    assert "the clock of" not in words(run)
    assert_allclose(run.sent["odometry"][-1].pose.p, (5.9, 0, 0), atol=0.02)


def test_a_leap_of_the_clock_with_a_jump_of_the_pose_is_a_computer_that_slept():
    scene, hour = cruise(), 3600 * 10**9
    messages = in_order(put(scene.streams(), 6, shifted(NORTH, lambda _: 3.0)))
    slept = [
        (
            topic,
            r + hour * (r >= stamp(6)),
            s._replace(stamp=s.stamp + hour * (s.stamp >= stamp(6))),
        )
        for topic, r, s in messages
    ]
    run = Run(scene.settings(vins__gravity_aligned=True), "alignment_node").feed_messages(slept)
    assert "time leapt by +3600 s" in run.events("lost")[0].detail
