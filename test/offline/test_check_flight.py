"""What `check` says of the IMU's link, the time armed and the autopilot."""

import json

import numpy as np
import pytest

from support.check import bench, check, kinds, params_with, without
from support.cli import cli, write_bag
from support.waving import Waving
from vins_mission_tf.geometry import Pose, Rotation
from vins_mission_tf.offline.bags import BagWriter, open_bag
from vins_mission_tf.offline.simulation import Flight, inject, links, streams
from vins_mission_tf.offline.simulation.faults import rewritten
from vins_mission_tf.offline.simulation.manoeuvres import two_flights
from vins_mission_tf.offline.simulation.odometry_faults import runaway
from vins_mission_tf.offline.simulation.sensors import (
    ATTITUDE,
    CAMERA_IMU,
    EPOCH,
    FLIGHT_IMU,
    ODOMETRY,
)
from vins_mission_tf.offline.simulation.write import ENCODERS
from vins_mission_tf.samples import Odometry, StampedPose
from vins_mission_tf.wire import encode
from vins_mission_tf.wire.cdr import Writer

ARMED, LOCAL_POSE, FED = "/armed", "/mavros/local_position/pose", "/mavros/odometry/out"


@pytest.fixture(autouse=True)
def autopilot_topics(monkeypatch):
    flag = ("std_msgs/msg/Bool", lambda armed: Writer().put("?", armed).bytes())
    monkeypatch.setitem(ENCODERS, ARMED, flag)
    pose = ("geometry_msgs/msg/PoseStamped", encode.pose_stamped("map"))
    monkeypatch.setitem(ENCODERS, LOCAL_POSE, pose)
    monkeypatch.setitem(ENCODERS, FED, ENCODERS[ODOMETRY])


@pytest.fixture
def judge(tmp_path, simulated):
    def run(data, changes=None):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        folder.mkdir()
        return check(write_bag(folder / "bag", data), params_with(folder, simulated, changes or {}))

    return run


def at(seconds):
    return EPOCH + round(seconds * 1e9)


def lone_imu(*rewrites, start=0):
    data = without(bench(), CAMERA_IMU)
    for rewrite in rewrites:
        data = rewritten(data, FLIGHT_IMU, at(start), rewrite)
    return data


def test_a_sound_link_costs_little(judge):
    verdict = judge(lone_imu())
    assert (kinds(verdict), verdict["smallest_runaway"] < 0.6) == ([], True)
    flawless = dict.fromkeys(("lost", "longest_hole_s", "burst_s", "clipped", "clock_steps"), 0)
    noise = pytest.approx(0.04, abs=0.02)
    assert verdict["imus"] == [
        {"topic": FLIGHT_IMU, "rate_hz": pytest.approx(100, abs=1), "vibration": noise, **flawless}
    ]


@pytest.mark.parametrize(
    ("rewrites", "key", "size", "words"),
    [
        ([links.holes(0.2, 0.7)], "lost", 0.2 / 0.7, "lost in holes of up to 0.2"),
        ([links.bursts(0.6)], "burst_s", 0.54, "bursts"),
        ([links.thinned(2), links.vibration(8)], "vibration", 8, "vibration"),
    ],
    ids=["holes", "bursts", "vibration"],
)
def test_a_link_that_blinds_the_monitor_is_a_no_go(judge, rewrites, key, size, words):
    verdict = judge(lone_imu(*rewrites, start=2.5))
    finding = verdict["findings"][kinds(verdict).index("imu_link")]
    assert (words in finding["detail"], verdict["smallest_runaway"] > 2) == (True, True)
    assert verdict["imus"][0][key] == pytest.approx(size, rel=0.3)


def test_a_second_imu_makes_up_for_the_holes(judge):
    verdict = judge(bench() | lone_imu(links.holes(0.2, 0.7)))
    unbroken = judge(bench())
    assert kinds(verdict) == []
    assert verdict["smallest_runaway"] == pytest.approx(unbroken["smallest_runaway"], rel=0.2)


def test_flaws_that_cost_little_are_stated_and_pass(judge):
    def knock(sample, t, index):
        return sample._replace(force=(0.0, 0.0, 16 * 9.80665)) if index == 100 else sample

    verdict = judge(lone_imu(links.bursts(0.15), links.clock_step(0.3), links.each(knock), start=2))
    [link] = verdict["imus"]
    assert (kinds(verdict), link["clock_steps"], link["clipped"]) == ([], 1, 1)
    assert link["burst_s"] == pytest.approx(0.135, abs=0.02)


def test_the_stated_runaway_is_the_one_that_is_caught(judge):
    """The figure is the monitor's promise, so here it is put to the test."""
    data = {topic: list(rows) for topic, rows in lone_imu(links.holes(0.1, 1.0)).items()}
    size = judge(data)["smallest_runaway"]
    for factor, caught in ((0.2, False), (2.5, True)):
        faulty = rewritten(data, ODOMETRY, at(8), runaway((1, 0, 0), factor * size))
        assert ("odometry_fault" in kinds(judge(faulty))) == caught


def test_without_a_recorded_imu_the_link_is_not_judged(judge):
    verdict = judge(without(lone_imu(), FLIGHT_IMU))
    assert verdict["not_measured"]["smallest_runaway"] == "no IMU is recorded"


def test_a_lone_imu_in_g_without_odometry_is_a_finding(judge):
    in_g = links.each(lambda s, t, _: s._replace(force=np.divide(s.force, 9.80665)))
    assert kinds(judge(lone_imu(in_g), {"vins.topic": "", "camera_imu.topic": ""})) == ["imu_units"]


def test_a_gyro_in_degrees_is_found_at_rest_too(judge):
    offset = links.each(lambda s, t, _: s._replace(rate=np.degrees(np.add(s.rate, 0.005))))
    data = rewritten(bench(angles_deg=(0, 0, 0), travel=0, duration=5), FLIGHT_IMU, at(0), offset)
    assert "imu_units" in kinds(judge(data))


def test_an_imu_that_the_nodes_refuse_at_rest_is_a_no_go(judge):
    """A gain of 1.2 is within what motion may add, so only the rehearsal can tell."""
    too_high = links.each(lambda s, t, _: s._replace(force=np.multiply(s.force, 1.2)))
    [finding] = judge(rewritten(bench(), CAMERA_IMU, at(0), too_high))["findings"]
    assert (finding["kind"], "reads 11." in finding["detail"]) == ("imu_units", True)


def arming(*changes):
    return {ARMED: [(at(seconds), armed) for seconds, armed in changes]}


WITH_ARMING = {"autopilot.armed_topic": ARMED}


def test_a_flight_without_a_pose_is_a_no_go_though_it_latches_after_landing(judge):
    flight = Flight(3, 16, 2, imu_rate=100, odometry_rate=10, manoeuvre=two_flights(5, 10))
    data = {t: list(s) for t, s in streams(flight, (ODOMETRY, ATTITUDE, FLIGHT_IMU)).items()}
    data |= arming((0, False), (1.6, True), (11.5, False))
    assert "armed_without_pose" not in kinds(judge(data, WITH_ARMING))
    late_start = data | {ODOMETRY: [row for row in data[ODOMETRY] if row[0] > at(2.5)]}
    verdict = judge(late_start, WITH_ARMING)
    finding = verdict["findings"][kinds(verdict).index("armed_without_pose")]
    assert "no message on /odometry" in finding["detail"]


def test_a_battery_swap_while_disarmed_is_fine(judge):
    """Everything is silent for 3 s, and VINS then starts anew."""
    data = inject(bench(duration=19, rest=10), "slow-restart", at(3), gravity_aligned=True)
    data = {t: [row for row in rows if not at(3) < row[0] < at(6)] for t, rows in data.items()}
    assert kinds(judge(data | arming((0, False), (10, True)), WITH_ARMING)) == []


def with_autopilot(estimate):
    """`estimate` takes the true pose as a function of time, and a time."""
    flight = Waving(duration=12, imu_rate=100, travel=0.4, hertz=0.5)
    times = np.arange(0, 12, 0.04)
    poses = [(at(t + 0.003), StampedPose(at(t), estimate(flight.pose, t))) for t in times]
    return bench(travel=0.4, hertz=0.5) | {LOCAL_POSE: poses}


def changed(change):
    return lambda truth, t: change(truth(t), max(t - 3, 0))


FEED = {"autopilot.feed": "mavros"}
AUTOPILOTS = {
    "autopilot_position": lambda truth, t: Pose(truth(0).p, truth(t).R),
    "autopilot_height": changed(lambda X, t: Pose((0, 0, min(t, 0.5))) @ X),
    "autopilot_yaw": changed(lambda X, t: Pose(X.p, Rotation.from_yaw(min(t, 0.3)) @ X.R)),
    "autopilot_latency": lambda truth, t: Pose(truth(t - 0.08).p, truth(t).R),
}


@pytest.mark.parametrize("kind", AUTOPILOTS)
def test_an_autopilot_that_does_not_follow_is_a_no_go(judge, kind):
    verdict = judge(with_autopilot(AUTOPILOTS[kind]), FEED)
    assert (kinds(verdict), verdict["autopilot_follows"]) == ([kind], False)


@pytest.mark.parametrize(
    ("estimate", "found"),
    [
        (lambda truth, t: truth(t), []),
        (lambda truth, t: Pose((1, 0, 0)) @ truth(t), ["autopilot_position"]),
        (AUTOPILOTS["autopilot_latency"], ["autopilot_latency"]),
    ],
    ids=["follows", "offset from the start", "late"],
)
def test_a_recorded_feed_is_judged_whatever_the_file_says(judge, estimate, found):
    """A rehearsal starts its feed at the autopilot's pose, so only this can show an old offset."""
    poses = with_autopilot(lambda truth, t: truth(t))[LOCAL_POSE][::2]
    fed = {FED: [(receipt + 6 * 10**7, Odometry(*pose)) for receipt, pose in poses]}
    verdict = judge(with_autopilot(estimate) | fed, {"mount.rpy_deg": [0, 0, 0]})
    assert kinds(verdict) == ["mount_tilt", *found]


@pytest.mark.parametrize(("seconds", "found"), [(4, []), (9, ["autopilot_height"])])
def test_only_a_short_disagreement_is_the_autopilot_settling(judge, seconds, found):
    flight = Flight(2, 16, imu_rate=50, odometry_rate=10)
    poses = [
        (
            at(t + 0.003),
            StampedPose(at(t), Pose((0, 0, 0.5 * (2 < t < seconds + 1))) @ flight.pose(t)),
        )
        for t in np.arange(0, 16, 0.04)
    ]
    assert kinds(judge(streams(flight) | {LOCAL_POSE: poses}, FEED)) == found


def test_a_recording_that_begins_in_flight_needs_our_own_topics(tmp_path, simulated):
    params = params_with(tmp_path, simulated, WITH_ARMING)
    flown = arming((0, False), *((t / 2, True) for t in range(4, 24)))
    whole = write_bag(tmp_path / "whole", bench() | flown)
    assert cli("replay", whole, "--params", params, "--out", tmp_path / "out").code == 0
    for name, bags in (("with", [whole, tmp_path / "out/bag"]), ("without", [whole])):
        recorded_from(at(4), bags, tmp_path / name)
    assert kinds(check(tmp_path / "with", params)) == []
    assert kinds(check(tmp_path / "without", params)) == ["armed_without_pose"]


def recorded_from(start, bags, path):
    """A recorder gets what was latched before it began."""
    with BagWriter(path) as copy:
        for source in bags:
            with open_bag(source) as bag:
                for topic, receipt, raw in bag.messages(bag.topics):
                    if receipt >= start or topic in ("/tf_static", "/mission/frame_count"):
                        copy.topic(topic, bag.topics[topic])(max(receipt, start), raw)


def test_an_autopilot_is_said_to_follow_only_after_the_aircraft_has_moved(judge):
    flight = Flight(2, 12, imu_rate=100)
    poses = [(at(t + 0.003), StampedPose(at(t), flight.pose(t))) for t in np.arange(0, 12, 0.04)]
    verdict = judge(streams(flight) | {LOCAL_POSE: poses}, FEED)
    assert (kinds(verdict), verdict["autopilot_follows"]) == ([], True)
    verdict = judge(with_autopilot(lambda truth, t: truth(t)), FEED)
    assert "carry the aircraft" in verdict["not_measured"]["autopilot_follows"]


@pytest.mark.parametrize(
    ("changes", "found", "why"),
    [
        ({}, [], "autopilot.feed is none"),
        (FEED | {"mount.rpy_deg": [0, 0, 0]}, ["mount_tilt"], "fix the findings"),
        (FEED | {"autopilot.pose_topic": "/absent"}, [], "/absent"),
    ],
    ids=["no feed", "wrong mount", "no pose"],
)
def test_the_autopilot_is_not_blamed_for_what_cannot_be_seen(judge, changes, found, why):
    verdict = judge(with_autopilot(AUTOPILOTS["autopilot_position"]), changes)
    assert (kinds(verdict), why in verdict["not_measured"]["autopilot_follows"]) == (found, True)


def test_a_proposal_takes_the_autopilots_pose_for_what_it_is(tmp_path):
    bag = write_bag(tmp_path / "bag", with_autopilot(lambda truth, t: truth(t)))
    topics = json.loads(cli("check", bag, "--json").out)["topics"]
    assert (topics["vins.topic"], topics["autopilot.pose_topic"]) == ([ODOMETRY], [LOCAL_POSE])
