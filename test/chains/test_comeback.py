"""What follows a fault in flight: the pose's return, a new frame, and what the log says."""

from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose

from support.faulty import armed_from, cruise, fly, kinds, put
from support.run import Run
from support.scene import ease, part, rpy, seconds, without
from vins_mission_tf.offline.simulation import links
from vins_mission_tf.offline.simulation.odometry_faults import restart, runaway, shifted
from vins_mission_tf.offline.simulation.sensors import ODOMETRY

EAST = (1.0, 0.0, 0.0)


def armed_run(scene, data):
    settings = scene.settings(autopilot__armed_topic="/armed", vins__gravity_aligned=True)
    return Run(settings, "alignment_node"), data | armed_from(1.8)


def test_a_lost_frame_stays_silent_until_a_relatch_in_the_air():
    scene = cruise(duration=19)
    run, data = armed_run(scene, put(scene.streams(), 5, restart(7.0, True)))
    run.feed(part(data, 0, 16))
    assert seconds(run.sent_at["odometry"][-1]) < 5.1
    assert "call mission/relatch" in run.status().message
    assert run.sent["frame_count"] == [1]

    assert run.relatch()[0]
    run.feed(part(data, 16))
    assert (run.sent["frame_count"], run.sent["ready"][-1]) == ([1, 2], True)
    # The new origin is where the aircraft was at the latch. It flies on at 1 m/s.
    last, latched = run.sent["odometry"][-1], run.events("latch")[-1].stamp
    assert_allclose(last.pose.p, ((last.stamp - latched) / 1e9, 0, 0), atol=0.02)
    assert not run.relatch()[0]


def test_a_relatch_in_the_air_is_not_made_on_an_odometry_that_still_slides():
    scene = cruise(duration=22)
    data = put(scene.streams(), 5, runaway(EAST, speed=3.0))
    healthy = put(scene.streams(), 17, restart(1.0, True))[ODOMETRY]
    data[ODOMETRY] = without(data[ODOMETRY], 17) + without(healthy, 0, 17)
    run, data = armed_run(scene, data)
    run.feed(part(data, 0, 7)).relatch()
    run.feed(part(data, 7, 17))
    assert (run.sent["frame_count"], "restart VINS" in run.status().message) == ([1], True)
    run.feed(part(data, 17))
    assert (run.sent["frame_count"], run.sent["ready"][-1]) == ([1, 2], True)


@pytest.mark.parametrize(
    "fault", [restart(1.0, True), shifted(EAST, lambda _: 3.0), links.holes(2)]
)
def test_the_frame_count_stays_while_the_frame_carries_on(fault):
    scene = cruise()
    run = fly(scene, put(scene.streams(), 5, fault))
    assert (run.sent["frame_count"], run.sent["ready"][-1]) == ([1], True)
    assert_allclose(run.sent["odometry"][-1].pose.p, scene.position(np.array([8.9]))[0], atol=0.05)


def test_at_once_latches_in_flight_and_again_after_a_loss():
    scene = cruise(duration=20)
    data = part(put(scene.streams(), 9, restart(7.0, True)) | armed_from(0), 5)
    settings = {"autopilot__armed_topic": "/armed"}
    assert not fly(scene, part(data, 0, 9), **settings).sent["odometry"]
    run = fly(scene, data, latch__trigger="at_once", **settings)
    assert [seconds(e.stamp) for e in run.events("latch")] == pytest.approx([7.0, 16.3], abs=0.3)
    assert (run.sent["frame_count"], len(run.events("lost"))) == ([1, 2], 1)


@pytest.mark.parametrize("acceleration", [1.5, 2.0, 6.0])
def test_at_once_does_not_latch_on_a_runaway(acceleration):
    scene = cruise(duration=14)
    data = part(put(scene.streams(), 4.5, runaway(EAST, acceleration)), 5)
    run = fly(scene, data, latch__trigger="at_once")
    assert not run.sent["odometry"]
    assert "runaway" in run.status().message


def test_a_runaway_that_goes_on_is_not_followed_in_instalments():
    scene = cruise(duration=20)
    run = fly(scene, put(scene.streams(), 5, runaway(EAST, 0.7)))
    assert seconds(run.sent_at["odometry"][-1]) < 7.5
    assert kinds(run) == ["runaway", "lost"]


def test_a_runaway_is_not_blamed_on_the_twists_axes():
    scene = cruise(twist="world", duration=12)
    data = put(scene.streams(), 5, runaway(EAST, 2.0))
    healthy = put(scene.streams(), 6.5, restart(1.0, True))[ODOMETRY]
    run = fly(scene, data | {ODOMETRY: without(data[ODOMETRY], 6.5) + without(healthy, 0, 6.5)})
    assert (kinds(run), run.events("warning")) == (["runaway", "reset"], [])


def test_an_odometry_that_keeps_dropping_out_does_not_flood_the_log():
    scene = cruise(duration=20)
    data = put(scene.streams(), 4, links.holes(0.4, 1.2))
    data[ODOMETRY] = without(data[ODOMETRY], 16) + without(scene.streams()[ODOMETRY], 0, 16)
    run = fly(scene, data)
    assert np.count_nonzero(np.diff(run.sent["ready"])) > 18
    assert Counter(e.kind for e in run.events("stale", "resumed")) == {"stale": 3, "resumed": 3}
    assert "this keeps happening" in run.events("stale")[-1].detail


def test_an_outage_that_stays_is_logged_even_after_many_short_ones():
    scene = cruise(duration=15)
    data = put(scene.streams(), 4, links.holes(0.4, 1.2))
    run = fly(scene, data | {ODOMETRY: without(data[ODOMETRY], 12)})
    last = run.events("stale", "resumed")[-1]
    assert (last.kind, seconds(last.stamp)) == ("stale", pytest.approx(12.2, abs=0.2))


def test_each_reason_for_waiting_is_logged_once():
    def carried_in_spurts(t):
        return np.outer(sum(ease(t, start, start + 0.5) for start in (3, 5, 7)), EAST)

    scene = cruise(duration=10, position=carried_in_spurts, attitude=lambda t: rpy(0 * t, 0, 0))
    data = scene.streams()
    data[ODOMETRY] = without(data[ODOMETRY], 0, 2.5)
    details = [e.detail for e in fly(scene, data, latch__trigger="service").events("waiting")]
    for reason in ("no message on", "collecting", "not at rest", "call mission/relatch"):
        assert sum(reason in detail for detail in details) == 1, details


def test_a_lasting_warning_is_logged_once():
    scene = cruise(duration=16)
    run = fly(scene, put(scene.streams(), 2, links.delayed(lambda s: min(s / 10, 0.3))))
    assert sum("its age is" in event.detail for event in run.events("warning")) == 1


def test_after_a_relatch_in_the_air_the_status_says_what_it_still_waits_for():
    scene = cruise(duration=10)
    run, data = armed_run(scene, put(scene.streams(), 5, restart(3.0, True)))
    run.feed(part(data, 0, 7.9))
    assert run.relatch()[0]
    run.feed(part(data, 7.9, 8.07))
    assert "A new frame is asked for (checking the odometry" in run.status().message
