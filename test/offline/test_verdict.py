"""The verdict of `replay` is about the time armed."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

from support.cli import replay, summary
from support.two_flights import ARMED_S, faulty, healthy, ns, record, without
from vins_mission_tf.offline.simulation.sensors import ATTITUDE, EPOCH, FLIGHT_IMU, ODOMETRY


def judge(folder, data, **options):
    record(folder, data, **options)
    result = replay(folder, folder / "out")
    assert summary(folder / "out")["ok"] == (result.code == 0)
    return result, summary(folder / "out")


def test_two_healthy_flights_have_a_pose_for_all_the_time_armed(tmp_path):
    result, found = judge(tmp_path, healthy())
    assert (result.code, found["armed"]["gaps"]) == (0, [])
    assert "Armed for 17.4 s, with a pose for 17.4 s." in result.out
    spans = np.array(found["armed"]["spans"]) - EPOCH / 1e9
    assert_allclose(spans, ARMED_S, atol=0.11)


def test_a_flight_with_no_pose_is_a_problem_though_it_latches_after_landing(tmp_path):
    result, found = judge(tmp_path, without(healthy(), [ATTITUDE], 0, 5), span=(0, 18))
    assert (result.code, found["latches"][0]["t"] > ns(12) / 1e9) == (1, True)
    assert found["armed"]["seconds_with_pose"] == 0
    assert re.fullmatch(
        r"armed at 3\.\d s with no pose, and had none for 9\.5 s\. On the pad it was waiting: "
        r"no message on /mavros/imu/data; check attitude.topic.*",
        found["problems"][0],
    )


def test_the_reason_is_the_pads_and_not_the_flights(tmp_path):
    _, found = judge(tmp_path, healthy(), span=(0, 8), **{"mount.rpy_deg": [0, 50, 0]})
    assert re.search(r"On the pad .* disagrees with gravity by (29|30)", found["problems"][0])


def test_arming_during_a_short_gap_is_a_problem(tmp_path):
    result, _ = judge(tmp_path, without(healthy(), [ODOMETRY], 2.2, 3.3), span=(0, 6))
    assert (result.code, "On the pad it was stale: /odometry has been" in result.err) == (1, True)


@pytest.mark.parametrize("armed", [ARMED_S, ()], ids=["between flights", "on the bench"])
def test_a_battery_swap_while_disarmed_is_fine(tmp_path, armed):
    data = without(healthy(), [ATTITUDE, FLIGHT_IMU, ODOMETRY], 13, 17.5)
    result, found = judge(tmp_path, faulty(data, ("restart", 17)), armed=armed, off=(13, 18))
    assert "lost" in [event["kind"] for event in found["events"]]
    assert (result.code, found["latches"][-1]["t"] > ns(18) / 1e9) == (0, True)


@pytest.mark.parametrize("armed", [ARMED_S, ()], ids=["armed", "carried on the bench"])
def test_a_runaway_is_a_problem(tmp_path, armed):
    result, _ = judge(tmp_path, faulty(healthy(), ("runaway", 7)), armed=armed, span=(0, 11))
    assert (result.code, "runaway" in result.err) == (1, True)


def test_a_runaway_after_the_last_landing_is_not(tmp_path):
    result, found = judge(tmp_path, faulty(healthy(), ("runaway", 14)), span=(0, 19))
    assert (result.code, found["status"]["alignment_node"].startswith("ready")) == (0, False)


@pytest.mark.parametrize(
    ("holes", "problem"),
    [
        ([(6, 7)], ""),
        ([(6, 8.6)], r"no pose for 2\.\d s from 6\.\d s, while armed \(stale"),
        (
            [(4, 5.2), (7, 8.2), (10, 11.2)],
            r"no pose for [23]\.\d s of the 9\.5 s armed, in 3 gaps",
        ),
    ],
    ids=["short", "long", "many"],
)
def test_gaps_in_flight(tmp_path, holes, problem):
    data = healthy()
    for hole in holes:
        data = without(data, [ODOMETRY], *hole)
    result, found = judge(tmp_path, data, span=(0, 14))
    assert (result.code, bool(re.match(problem, result.err))) == (bool(problem), True)
    # The last pose counts for 0.3 s, until it is stale.
    steps = np.diff(np.loadtxt(tmp_path / "out/trajectory.tum")[:, 0])
    expected = np.maximum(steps - 0.3, 0).sum()
    armed = found["armed"]
    assert armed["seconds"] - armed["seconds_with_pose"] == pytest.approx(expected, abs=0.2)


@pytest.mark.parametrize(("trigger", "code"), [("auto", 1), ("at_once", 0)])
def test_a_recording_that_begins_in_flight(tmp_path, trigger, code):
    result, _ = judge(tmp_path, healthy(), span=(5, 14), **{"latch.trigger": trigger})
    assert (result.code, "the recording begins armed" in result.err) == (code, bool(code))


def test_a_recording_that_ends_in_doubt_is_a_problem_however_short_the_gap(tmp_path):
    result, found = judge(tmp_path, faulty(healthy(), ("runaway", 7)), span=(0, 9.3))
    assert (result.code, found["armed"]["gaps"][0]["seconds"] < 2) == (1, True)


def test_late_poses_are_a_problem_however_short_the_gap(tmp_path):
    data = dict(healthy())
    # The latency grows to 0.66 s, stays for half a second, and shrinks.
    delays = np.interp(
        [(r - EPOCH) / 1e9 for r, _ in data[ODOMETRY]], (5, 7, 7.5, 9), (0, 0.6, 0.6, 0)
    )
    data[ODOMETRY] = [
        (r + int(d * 1e9), s) for (r, s), d in zip(data[ODOMETRY], delays, strict=True)
    ]
    result, found = judge(tmp_path, data, span=(0, 11))
    (gap,) = found["armed"]["gaps"]
    assert (result.code, gap["state"], gap["seconds"] < 2) == (1, "late", True)


def test_on_the_bench_a_loss_with_the_autopilot_on_is_a_problem(tmp_path):
    data = without(faulty(healthy(), ("restart", 14)), [ODOMETRY], 6, 15)
    result, found = judge(tmp_path, data, armed=(), span=(0, 20))
    assert (result.code, found["status"]["alignment_node"][:5]) == (1, "ready")
