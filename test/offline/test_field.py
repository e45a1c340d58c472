"""Recordings whose clocks, links or autopilots are not as they should be."""

import re
import struct

import numpy as np
import pytest

from support.check import bench, check, kinds, params_with, without
from support.cli import cli, replay, summary, write_bag
from support.two_flights import FLIGHT, healthy, ns, record
from vins_mission_tf.chains.aircraft import mission_chains
from vins_mission_tf.geometry import Pose, Rotation
from vins_mission_tf.offline.bags import BagWriter, open_bag
from vins_mission_tf.offline.host import ReplayHost
from vins_mission_tf.offline.simulation.sensors import (
    ATTITUDE,
    CAMERA_IMU,
    EPOCH,
    FLIGHT_IMU,
    ODOMETRY,
)
from vins_mission_tf.offline.simulation.write import ENCODERS
from vins_mission_tf.samples import StampedPose
from vins_mission_tf.settings import load_settings
from vins_mission_tf.wire import encode, preamble

LOCAL_POSE = "/mavros/local_position/pose"


def copied(source, path, receipt=int, extra=()):
    with open_bag(source) as bag, BagWriter(path) as copy:
        for topic, time, raw in bag.messages(bag.topics):
            copy.topic(topic, bag.topics[topic])(receipt(time), raw)
        for topic, msgtype, time, raw in extra:
            copy.topic(topic, msgtype)(receipt(time), raw)
    return path


@pytest.mark.parametrize("speed", [0.95, 0.1])
def test_a_simulators_bag_is_replayed_on_its_clock(tmp_path, simulated, speed):
    times = range(EPOCH, EPOCH + 11 * 10**9, 10**7)
    ticks = [
        (
            "/clock",
            "rosgraph_msgs/msg/Clock",
            t,
            struct.pack("<4siI", b"\0\1\0\0", *divmod(t, 10**9)),
        )
        for t in times
    ]
    bag = copied(
        simulated / "bag", tmp_path / "bag", lambda t: EPOCH + int((t - EPOCH) / speed), ticks
    )
    result = replay(simulated, tmp_path / "out", bag=bag)
    assert (result.code, "those of /clock" in result.err) == (0, True)
    assert check(bag, simulated / "params.yaml")["latency"] == pytest.approx(0.06, abs=0.003)


def test_every_pose_sent_twice_is_a_go_with_a_note(tmp_path, simulated):
    twice = [(receipt + again, pose) for receipt, pose in bench()[ODOMETRY] for again in (0, 10**5)]
    verdict = check(
        write_bag(tmp_path / "bag", bench() | {ODOMETRY: twice}), simulated / "params.yaml"
    )
    assert (kinds(verdict), "stamps twice" in verdict["notices"][0]) == ([], True)


def test_stamps_from_before_the_time_sync_are_not_taken_for_the_odometrys_offset(
    tmp_path, simulated
):
    data = without(bench(), CAMERA_IMU)
    for topic in (ATTITUDE, FLIGHT_IMU):
        late = [(receipt + 4 * 10**7, sample) for receipt, sample in data[topic]]
        data[topic] = [(receipt, s._replace(stamp=receipt - 3 * 10**5)) for receipt, s in late]
    bag = write_bag(tmp_path / "bag", data)
    verdict = check(bag, simulated / "params.yaml")
    assert (kinds(verdict), verdict["time_offset"]) == (["time_sync"], None)
    assert "      time_offset:" not in cli("check", bag).out


def test_positions_in_other_axes_than_the_attitude_are_named(tmp_path, simulated):
    data = bench(travel=0.3)
    mirrored = [
        (r, s._replace(pose=Pose(tuple(np.multiply(s.pose.p, (1, -1, 1))), s.pose.R), linear=None))
        for r, s in data[ODOMETRY]
    ]
    verdict = check(
        write_bag(tmp_path / "bag", data | {ODOMETRY: mirrored}), simulated / "params.yaml"
    )
    assert (kinds(verdict), "(x, -y, z)" in verdict["findings"][0]["fix"]) == (
        ["position_axes"],
        True,
    )


@pytest.mark.parametrize("step", [0.2, 3.0])
@pytest.mark.parametrize("is_step", [True, False], ids=["a step", "a hole"])
def test_the_monotonic_clock_leaps_in_a_hole_and_not_at_a_step(tmp_path, simulated, step, is_step):
    def after(time):
        return time + round(step * 1e9) * (time > ns(6))

    data = {
        topic: [(after(r), s._replace(stamp=after(s.stamp))) for r, s in rows]
        if is_step
        else [(r, s) for r, s in rows if not ns(6) < r < ns(6 + step)]
        for topic, rows in healthy().items()
    }
    chain = mission_chains(load_settings(simulated / "params.yaml"))[0]
    clocks, host = [], ReplayHost([chain])
    chain.use_monotonic_clock = clocks.append
    with open_bag(write_bag(tmp_path / "bag", data)) as bag:
        receivers = host.receivers(bag)
        host.run((m for m in bag.messages(receivers) if m[1] < ns(10)), receivers)
    assert (host.now - clocks[0]()) / 1e9 == pytest.approx(step * is_step, abs=0.02)


def test_a_step_of_the_clock_in_flight_costs_no_pose(tmp_path, simulated):
    def after(time):
        return time + 3 * 10**9 * (time > ns(6))

    data = {
        t: [(after(r), s._replace(stamp=after(s.stamp))) for r, s in rows if r < ns(10)]
        for t, rows in healthy().items()
    }
    assert replay(simulated, tmp_path / "out", bag=write_bag(tmp_path / "bag", data)).code == 0
    assert "stale" not in [event["kind"] for event in summary(tmp_path / "out")["events"]]


def with_autopilot(monkeypatch, error):
    monkeypatch.setitem(
        ENCODERS, LOCAL_POSE, ("geometry_msgs/msg/PoseStamped", encode.pose_stamped("map"))
    )
    times = np.arange(0, 16, 0.04)
    poses = [(ns(t + 0.003), StampedPose(ns(t), Pose(error(t)) @ FLIGHT.pose(t))) for t in times]
    return healthy() | {LOCAL_POSE: poses}


@pytest.mark.parametrize(
    ("error", "feed", "words"),
    [
        (lambda t: (0, 0, 0), "mavros", ""),
        (
            lambda t: (np.interp(t, (7, 8, 9), (0, 2, 0)), 0, 0),
            "mavros",
            r"At 8\.\d s the autopilot was [12]\.\d m from the feed",
        ),
        (
            lambda t: (7 * (t > 8), 0, 0),
            "none",
            r"At 8\.\d s the autopilot's position jumped by [67]\.\d m",
        ),
        (lambda t: (7 * (t > 14), 0, 0), "none", ""),
    ],
    ids=["follows", "leaves the feed", "jumps", "jumps while disarmed"],
)
def test_an_autopilot_that_leaves_the_feed_is_a_problem(tmp_path, monkeypatch, error, feed, words):
    record(tmp_path, with_autopilot(monkeypatch, error), span=(0, 16), **{"autopilot.feed": feed})
    assert replay(tmp_path, tmp_path / "out").code == bool(words)
    assert re.match(words, summary(tmp_path / "out")["headline"])


@pytest.mark.parametrize(("degrees", "code"), [(4, 0), (40, 1)])
def test_a_heading_that_jumps_while_armed_is_a_problem(tmp_path, degrees, code):
    turn = Rotation.from_rpy_deg(0, 0, degrees)
    attitudes = [
        (r, s._replace(R_AB=turn @ s.R_AB) if r > ns(8) else s) for r, s in healthy()[ATTITUDE]
    ]
    record(tmp_path, healthy() | {ATTITUDE: attitudes}, span=(0, 14))
    result = replay(tmp_path, tmp_path / "out")
    assert (result.code, "heading jumped by 4" in result.err) == (code, bool(code))
    assert ("autopilot_jump" in kinds(check(tmp_path / "bag", tmp_path / "params.yaml"))) == code


def test_a_recorders_file_brings_its_parameters_and_its_service_calls(tmp_path, simulated):
    settings = load_settings(params_with(tmp_path, simulated, {"latch.trigger": "service"}))
    own = [
        (preamble.TOPIC, preamble.MSGTYPE, EPOCH, preamble.Preamble.of(settings).encode()),
        ("/mission/relatch", "std_msgs/msg/Empty", ns(2), b"\0\1\0\0\0"),
    ]
    bag = copied(simulated / "bag", tmp_path / "bag", extra=own)
    assert cli("replay", bag, "--out", tmp_path / "out").code == 0
    assert [latch["t"] * 1e9 > ns(1.9) for latch in summary(tmp_path / "out")["latches"]] == [True]
    assert cli("check", bag).out.startswith("GO\n")
