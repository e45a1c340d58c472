"""What the position chain does when its inputs fail."""

import gc
import math
import sys
from collections import defaultdict

import numpy as np
import pytest
from numpy.testing import assert_allclose

from support.run import Run
from support.scene import Scene, changed, ease, move, part, ramp, rpy, seconds, stamp, without
from vins_mission_tf import wire
from vins_mission_tf.chains.mission.state import State
from vins_mission_tf.events import Level
from vins_mission_tf.geometry import Rotation
from vins_mission_tf.offline.simulation import Flight, in_order, inject, streams
from vins_mission_tf.offline.simulation.faults import rewritten
from vins_mission_tf.offline.simulation.odometry_faults import restart
from vins_mission_tf.offline.simulation.sensors import ATTITUDE, CAMERA_IMU, FLIGHT_IMU, ODOMETRY
from vins_mission_tf.offline.simulation.write import ENCODERS
from vins_mission_tf.samples import Arming

USUAL = (FLIGHT_IMU, ATTITUDE, ODOMETRY)


def settings_for(flight, **overrides):
    """The simulated body is the camera's IMU, which has the camera's axes."""
    place = flight.X_BC.apply((0.00552, -0.0051, -0.01174))
    scene = Scene(
        mount_xyz=place,
        mount_rpy=flight.mount_rpy_deg,
        sensors=("odometry", "attitude", "flight", "camera"),
    )
    return scene.settings(vins__gravity_aligned=flight.gravity_aligned, **overrides)


def data_of(flight, fault=None, at=8.0, topics=USUAL):
    data = streams(flight, topics)
    data = inject(data, fault, stamp(at), flight.gravity_aligned) if fault else data
    return {topic: list(stream) for topic, stream in data.items()}


def fly(flight, data, **overrides):
    return Run(settings_for(flight, **overrides), "alignment_node").feed(data)


def worst_error(run, flight):
    errors = [0.0]
    for sample in run.sent["odometry"] + run.sent["fast_odometry"][::10]:
        truth = rpy(0, 0, -math.degrees(flight.start_yaw)).apply(
            flight.position(seconds(sample.stamp))
        )
        errors.append(math.dist(sample.pose.p, truth))
    return max(errors)


def last_output(run):
    return seconds(max(run.sent_at["odometry"] + run.sent_at["fast_odometry"]))


def kinds(run):
    return [event.kind for event in run.alarms()]


FLIGHT = Flight(seed=3, duration=14)


@pytest.mark.parametrize("batch", range(10))
def test_no_false_alarm_on_200_simulated_flights(batch):
    for seed in range(20 * batch, 20 * batch + 20):
        flight = Flight(
            seed,
            duration=10,
            rest=2,
            gravity_aligned=seed % 2 == 0,
            mount_rpy_deg=(0.0, seed % 7 * 15.0, seed % 3 * 90.0),
            imu_rate=100,
            odometry_rate=(10, 20, 33)[seed % 3],
            latency=0.03 + 0.02 * (seed % 8),
            noise=1.0 + seed % 5 / 4,
        )
        imu = CAMERA_IMU if seed % 4 == 3 else FLIGHT_IMU
        run = fly(flight, streams(flight, (imu, ATTITUDE, ODOMETRY)))
        assert (seed, len(run.events("latch")), run.alarms()) == (seed, 1, [])
        assert run.sent["fast_odometry"]


@pytest.mark.parametrize("aligned", [True, False])
@pytest.mark.parametrize(
    ("fault", "alarms"),
    [
        ("restart", ["stale", "reset"]),
        ("jump", ["reset"]),
        ("slow-restart", ["stale", "reset"]),
        ("spike", ["spike"]),
        ("sawtooth", []),
        ("disorder", []),
    ],
)
def test_the_frame_carries_on(fault, alarms, aligned):
    flight = Flight(seed=3, duration=14, gravity_aligned=aligned)
    run = fly(flight, data_of(flight, fault))
    assert kinds(run) == alarms
    assert last_output(run) > 13.9
    assert worst_error(run, flight) < (0.6 if fault == "slow-restart" else 0.2)


@pytest.mark.parametrize(
    ("fault", "topics", "word"),
    [
        ("runaway", USUAL, "runaway"),
        ("freeze", USUAL, "frozen"),
        ("freeze", USUAL[1:], "frozen"),
        ("restart", USUAL[1:], "no IMU"),
    ],
)
def test_it_is_lost_and_stays_silent(fault, topics, word):
    flight = Flight(seed=3, duration=16)
    run = fly(flight, data_of(flight, fault, topics=topics))
    (lost,) = run.events("lost")
    assert word in lost.detail
    assert last_output(run) < 9
    assert worst_error(run, FLIGHT) < 0.7
    assert (run.sent["ready"][-1], run.status().level) == (False, Level.ERROR)


@pytest.mark.parametrize(
    ("fault", "alarm", "within"), [("spike", "spike", 0.1), ("jump", "reset", 0.3)]
)
def test_a_spike_or_a_jump_is_taken_out_without_an_imu_too(fault, alarm, within):
    run = fly(FLIGHT, data_of(FLIGHT, fault, topics=USUAL[1:]))
    assert (kinds(run), worst_error(run, FLIGHT) < within) == ([alarm], True)


@pytest.mark.parametrize("imu", [(), ("flight",)])
@pytest.mark.parametrize(
    ("place", "fault"),
    [((5, 2, 1), "restart"), ((0.1, 0, 0), "restart"), ((5, 2, 1), "slow-restart")],
)
def test_a_restart_at_rest_never_publishes_the_origin(imu, place, fault):
    scene = Scene(
        position=move(place, 2, 6),
        attitude=lambda t: rpy(0, 0, 40 * ease(t, 2, 6)),
        duration=13,
        sensors=("odometry", "attitude", *imu),
    )
    run = Run(scene.settings()).feed(inject(scene.streams(), fault, stamp(8), False))
    after = [sample for sample in run.sent["odometry"] if seconds(sample.stamp) > 8]
    assert len(after) > 30
    assert_allclose(
        [(*s.pose.p, math.degrees(s.pose.R.yaw())) for s in after],
        [(*place, 40)] * len(after),
        atol=0.01,
    )
    assert run.status().values["resets"] == 1


def test_a_long_restart_while_being_carried_is_lost_until_relatched():
    scene = Scene(
        position=move((2, 0, 0), 3, 9), duration=13, sensors=("odometry", "attitude", "flight")
    )
    data = rewritten(scene.streams(), ODOMETRY, stamp(2.5), restart(7.0, False))
    data = {topic: list(stream) for topic, stream in data.items()}
    run = Run(scene.settings()).feed(part(data, 0, 12))
    assert run.chains["alignment_node"].state is State.LOST
    run.relatch()
    assert len(run.feed(part(data, 12)).events("latch")) == 2

    data["/armed"] = [
        (stamp(t), Arming(armed, False)) for t, armed in ((0, False), (2, True), (12, False))
    ]
    latches = Run(scene.settings(autopilot__armed_topic="/armed")).feed(data).events("latch")
    assert [round(seconds(event.stamp)) for event in latches] == [1, 12]


def test_a_dropout_in_the_same_world_is_no_reset():
    data = data_of(FLIGHT)
    run = fly(FLIGHT, data | {ODOMETRY: without(data[ODOMETRY], 8, 9.5)})
    assert (kinds(run), last_output(run) > 13.9, worst_error(run, FLIGHT) < 0.1) == (
        ["stale"],
        True,
        True,
    )


def test_a_runaway_on_the_ground_is_declared_and_not_latched():
    flight = Flight(motion="rest", duration=4)
    run = fly(flight, data_of(flight, "runaway", at=0))
    assert not run.events("latch")
    assert "runaway" in run.status().message


@pytest.mark.parametrize("at", [0, 8])
def test_frozen_odometry_in_a_hover_is_never_rest(at):
    flight = Flight(motion="hover", duration=14)
    data = data_of(flight, "freeze", at)
    run = fly(flight, part(data, 0 if at else 7, 12))
    assert "frozen" in run.status().message
    run.relatch()
    assert len(run.feed(part(data, 12)).events("latch")) == bool(at)
    assert not run.sent["ready"][-1]


def test_a_mount_that_is_wrong_about_the_vertical_shows_in_flight():
    flight = Flight(seed=3, duration=10, mount_rpy_deg=(0.0, 0.0, 0.0))
    flight._ground = (0.0, 0.0)
    run = fly(flight, data_of(flight), mount__rpy_deg=(0, 0, 90))
    assert "mount.rpy_deg" in run.events("lost")[0].detail
    assert 3 < last_output(run) < 5.5


def test_a_gyro_that_is_eight_percent_off_in_a_brisk_turn_raises_no_alarm():
    scene = Scene(
        attitude=lambda t: rpy(0, 0, 140 * ease(t, 2, 3)),
        sensors=("odometry", "attitude", "flight"),
        odometry_rate=10,
    )
    data = scene.streams()
    data[FLIGHT_IMU] = changed(
        data[FLIGHT_IMU], lambda s: s._replace(rate=tuple(1.08 * w for w in s.rate))
    )
    run = Run(scene.settings()).feed(data)
    assert (kinds(run), last_output(run) > 5.9) == ([], True)


@pytest.mark.parametrize("seed", range(5))
def test_a_slow_imu_on_a_shaking_frame_raises_no_alarm(seed):
    flight, random = (
        Flight(seed, duration=30, imu_rate=50, odometry_rate=10),
        np.random.default_rng(seed),
    )

    def shaken(s):
        return s._replace(
            rate=tuple(random.normal(s.rate, 0.3)), force=tuple(random.normal(s.force, 6))
        )

    data = data_of(flight)
    run = fly(flight, data | {FLIGHT_IMU: changed(data[FLIGHT_IMU], shaken, 3)})
    assert (kinds(run), worst_error(run, flight) < 0.4) == ([], True)


def trembling(data, sigma):
    random = np.random.default_rng(0)

    def tremble(s):
        p = tuple(random.normal(s.pose.p, sigma(seconds(s.stamp))))
        return s._replace(pose=s.pose._replace(p=p))

    return data | {ODOMETRY: changed(data[ODOMETRY], tremble)}


def test_odometry_that_trembles_in_flight_raises_no_alarm():
    flight = Flight(seed=4, duration=40, odometry_rate=10)
    run = fly(flight, trembling(data_of(flight), lambda t: 0.03 * ease(t, 4, 8)))
    assert set(kinds(run)) <= {"spike"}
    assert len(run.sent["odometry"]) > 380


def test_a_touchdown_that_falls_into_a_gap_of_the_imu_is_got_over():
    scene = Scene(
        position=lambda t: np.outer(ramp(t, 2, 4) - ramp(t, 5.02, 5.08), (0, 0, -0.9)),
        duration=8,
        sensors=("odometry", "attitude", "flight"),
        odometry_rate=10,
    )
    data = trembling(scene.streams(), lambda t: 0.0003)
    run = Run(scene.settings()).feed(data | {FLIGHT_IMU: without(data[FLIGHT_IMU], 5, 5.1)})
    assert not run.events("lost", "reset")
    assert (np.diff(run.track()[0]).max() < 1.5, last_output(run) > 7.9) == (True, True)


@pytest.mark.parametrize(("aligned", "alarms"), [(False, []), (True, ["rotation", "lost"])])
def test_only_a_world_without_an_imu_may_tilt_as_it_drifts(aligned, alarms):
    scene = Scene(
        position=move((0, 30, 0), 2, 72),
        duration=70,
        pose_of="aircraft",
        sensors=("odometry", "attitude", "flight"),
    )

    def tilted(s):
        R = Rotation.from_rpy_deg(0, 17 * ease(seconds(s.stamp), 3, 63), 0)
        return s._replace(pose=s.pose._replace(R=R))

    data = scene.streams()
    run = Run(scene.settings(vins__gravity_aligned=aligned, camera_imu__topic=""), "alignment_node")
    assert kinds(run.feed(data | {ODOMETRY: changed(data[ODOMETRY], tilted)})) == alarms


def delayed(stream, by):
    return [(receipt + round(by * 1e9), sample) for receipt, sample in stream]


def test_fast_odometry_flows_when_the_imu_trails_odometry_at_imu_rate():
    flight = Flight(seed=3, duration=8, odometry_rate=200, latency=0.003)
    data = data_of(flight)
    run = fly(flight, data | {FLIGHT_IMU: delayed(data[FLIGHT_IMU], 0.03)})
    fast = run.sent["fast_odometry"][-1000:]
    assert [sample.stamp for sample in fast] == [stamp(n / 200) for n in range(600, 1600)]
    assert (kinds(run), worst_error(run, flight) < 0.05) == ([], True)


def test_an_imu_too_late_to_judge_with_is_named():
    data = data_of(FLIGHT)
    run = fly(FLIGHT, part(data | {FLIGHT_IMU: delayed(data[FLIGHT_IMU], 0.26)}, 0, 12))
    assert "data_raw trails the odometry by 0.20 s" in run.status().message


@pytest.mark.parametrize(("by", "words"), [(2, "2.1 s behind"), (-5, "4.9 s ahead of")])
def test_a_clock_of_our_own_that_is_seconds_off_is_named(by, words):
    run = fly(FLIGHT, {t: delayed(s, by) for t, s in part(data_of(FLIGHT), 0, 2).items()})
    assert f"every input is about {words} our clock" in run.status().message


def test_one_corrupt_imu_sample_is_dropped():
    data = data_of(FLIGHT)
    data[FLIGHT_IMU] = changed(data[FLIGHT_IMU], lambda s: s._replace(force=(1e6, 0, 0)), 8, 8.001)
    run = fly(FLIGHT, data)
    assert (kinds(run), worst_error(run, FLIGHT) < 0.1) == ([], True)


def test_silence_stops_everything_within_300_ms_and_repeats_nothing():
    run = fly(FLIGHT, data_of(FLIGHT, "stop"))
    last = run.sent_at["odometry"][-1]
    not_ready = next(
        t
        for t, ready in zip(run.sent_at["ready"], run.sent["ready"], strict=True)
        if t > last and not ready
    )
    assert max(not_ready, run.sent_at["fast_odometry"][-1]) - last <= 0.3e9
    for output in ("odometry", "fast_odometry"):
        assert (np.diff([sample.stamp for sample in run.sent[output]]) > 0).all()
    assert "/odometry has been silent" in run.status().message


def test_growing_lateness_warns_with_the_age_and_then_stops():
    flight = Flight(duration=55, imu_rate=100)
    run = fly(flight, data_of(flight, "lag", at=4))
    assert any("its age is 0.2" in event.detail for event in run.events("warning"))
    ages = np.subtract(run.sent_at["odometry"], [sample.stamp for sample in run.sent["odometry"]])
    assert 0.49e9 < ages.max() <= 0.5e9
    assert (kinds(run), last_output(run) < 49.5, run.sent["ready"][-1]) == (["late"], True, False)


@pytest.mark.parametrize(
    ("fault", "word"), [("heading-drift", "heading has drifted"), ("tilt-drift", "tilt is")]
)
def test_the_autopilots_attitude_only_warns(fault, word):
    run = fly(FLIGHT, data_of(FLIGHT, fault, at=3))
    assert word in run.status().message
    assert (run.status().level, kinds(run), worst_error(run, FLIGHT) < 0.1) == (
        Level.WARN,
        [],
        True,
    )


@pytest.mark.parametrize("lost", [(ATTITUDE,), (FLIGHT_IMU,), (ATTITUDE, FLIGHT_IMU, CAMERA_IMU)])
def test_losing_a_sensor_in_flight_does_not_stop_the_pose(lost):
    data = data_of(FLIGHT, topics=(*USUAL, CAMERA_IMU))
    run = fly(FLIGHT, data | {topic: without(data[topic], 7, 10) for topic in lost})
    assert (kinds(run), worst_error(run, FLIGHT) < 0.1) == ([], True)
    assert np.diff(run.track()[0]).max() < 0.06
    if CAMERA_IMU not in lost:
        assert np.diff(run.track("fast_odometry")[0]).max() < 0.4


def test_three_bad_values_are_three_drops():
    run = Run(settings_for(FLIGHT), "alignment_node")
    receivers = defaultdict(list)
    for port in run.host.inputs:
        if port.topic in ENCODERS:
            receivers[port.topic].append(wire.receiver(port, ENCODERS[port.topic][0]))
    messages = in_order(data_of(FLIGHT, "bad-values"))
    run.host.run(((t, r, ENCODERS[t][1](sample)) for t, r, sample in messages), receivers)
    (odometry,) = (port for port in run.host.inputs if port.name == "vins.topic")
    assert odometry.drops == {"NaN or infinity": 2, "zero quaternion": 1}
    assert stamp(8.05) in [sample.stamp for sample in run.sent["odometry"]]
    assert run.sent["/diagnostics"][-1].status.values["/odometry dropped"] == 3


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("zero-stamps", "stamps are zero"),
        ("other-clock", "are 1.6e+09 s apart"),
        ("stop", "no message on /odometry"),
    ],
)
def test_unusable_odometry_is_named(fault, words):
    flight = Flight(duration=3)
    run = fly(flight, data_of(flight, fault, at=0))
    assert words in run.status().message
    assert not run.sent["odometry"]


@pytest.mark.parametrize(
    ("rate", "offset", "words"),
    [
        (2, 0, "comes at 2.0 Hz; it needs 5 Hz or more"),
        (20, 1, "ahead; check vins.time_offset"),
        (20, -3e9, "out of range once vins.time_offset is added"),
    ],
)
def test_a_slow_odometry_or_a_wrong_time_offset_is_named(rate, offset, words):
    flight = Flight(duration=8, rest=8, odometry_rate=rate)
    run = fly(flight, data_of(flight), vins__time_offset=offset)
    assert words in run.status().message
    assert not run.sent["odometry"]


def test_a_frame_that_was_made_with_stamps_from_the_future_carries_on_when_they_are_set_right():
    data = data_of(FLIGHT)
    data[ODOMETRY] = changed(
        data[ODOMETRY], lambda s: s._replace(stamp=s.stamp + 2 * 10**8), 0, 2.5
    )
    run = fly(FLIGHT, data)
    assert (run.events("lost"), last_output(run) > 13.9) == ([], True)
    assert (np.diff([sample.stamp for sample in run.sent["odometry"]]) > 0).all()


def test_stamps_out_of_order_are_named():
    run = fly(FLIGHT, data_of(FLIGHT, "disorder"))
    assert (
        run.sent["/diagnostics"][-1].status.values["/odometry dropped: stamp is out of order"] == 12
    )


def test_one_wild_stamp_is_dropped():
    data = data_of(FLIGHT)
    data[ODOMETRY] = changed(data[ODOMETRY], lambda s: s._replace(stamp=s.stamp + 10**15), 8, 8.01)
    run = fly(FLIGHT, data)
    (odometry,) = (port for port in run.host.inputs if port.name == "vins.topic")
    assert (kinds(run), odometry.drops) == ([], {"stamp leaps ahead": 1})


def shifted(messages, by, receipts=True):
    return [(t, r + by * receipts, s._replace(stamp=s.stamp + by)) for t, r, s in messages]


@pytest.mark.parametrize("step", [-3600, -2, 5, 3600])
def test_a_clock_that_steps_in_flight(step):
    messages = list(in_order(data_of(FLIGHT)))
    before = [m for m in messages if seconds(m[1]) < 8]
    run = Run(settings_for(FLIGHT), "alignment_node", monotonic=True).feed_messages(before)
    run.sent.clear()
    run.step_clock(step * 10**9)
    run.feed_messages(shifted(messages[len(before) :], step * 10**9))
    assert not run.events("lost", "reset")
    for output in ("odometry", "fast_odometry"):
        run.sent[output] = [s._replace(stamp=s.stamp - step * 10**9) for s in run.sent[output]]
        assert seconds(run.sent[output][-1].stamp) > 13.9
    assert worst_error(run, FLIGHT) < 0.2


@pytest.mark.parametrize("sim_time", [True, False])
def test_a_looping_bag_latches_anew_each_time(sim_time):
    messages = list(in_order(data_of(FLIGHT)))
    offsets = (0, 0) if sim_time else (10**17, 10**17 + 14_100_000_000)
    run = Run(settings_for(FLIGHT))
    for offset in offsets:
        run.feed_messages((topic, receipt + offset, sample) for topic, receipt, sample in messages)
    assert (len(run.events("latch")), run.events("lost")) == (2, [])
    # Without sim time the second pass is restamped, since the computer's clock has gone on.
    for output in ("odometry", "fast_odometry", "flight_imu/acceleration"):
        run.sent[output] = [
            s._replace(stamp=s.stamp - (s.stamp > stamp(14)) * 14 * 10**9)
            for s in run.sent[output]
            if not 14 <= seconds(s.stamp) < 14.3
        ]
    assert worst_error(run, FLIGHT) < 0.2
    t, _ = run.acceleration("flight_imu")
    assert (t > stamp(5) / 1e9).sum() == pytest.approx(2 * 9 * 200, abs=25)


def test_a_node_started_in_the_air_publishes_nothing():
    run = fly(FLIGHT, part(data_of(FLIGHT), 5))
    assert not run.sent["odometry"] + run.sent["fast_odometry"] + run.sent["/tf"]


def test_memory_stays_flat():
    flight = Flight(duration=100, imu_rate=50, odometry_rate=10)
    data, sizes = data_of(flight), []
    run = Run(settings_for(flight))
    for start in (0, 50):
        run.feed(part(data, start, start + 50))
        run.sent.clear()
        run.sent_at.clear()
        gc.collect()
        sizes.append(sys.getallocatedblocks())
    # Only the path grows, up to its limit. A leak of one block for each IMU sample would show.
    assert sizes[1] - sizes[0] < 2500


def test_predictions_are_current_and_own_up_to_their_age():
    run = fly(FLIGHT, data_of(FLIGHT))
    fast = run.sent["fast_odometry"][-1000:]
    assert [sample.stamp for sample in fast] == [stamp(n / 200) for n in range(1800, 2800)]
    variances = [sample.pose_covariance[0] for sample in fast[-10:]]
    assert min(variances) > run.sent["odometry"][-1].pose_covariance[0]
    assert len(set(variances)) == 10


def test_the_fast_twist_in_the_mission_frame():
    last = fly(FLIGHT, data_of(FLIGHT), fast_odometry__twist_in="mission").sent["fast_odometry"][-1]
    truth = rpy(0, 0, -math.degrees(FLIGHT.start_yaw)).apply(FLIGHT.velocity(seconds(last.stamp)))
    assert_allclose(last.linear, truth, atol=0.08)
