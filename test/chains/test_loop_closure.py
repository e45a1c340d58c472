"""The odometry drifts, and a second stream has the same body after loop closure."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from support.autopilot import MAVROS_FEED, assert_on_track, frames_of
from support.run import Run
from support.scene import Scene, changed, ease, ramp, rpy, seconds, without
from vins_mission_tf.geometry import Pose, Rotation


def path(t):
    angle = ramp(t, 2, 4) * 0.5
    return np.column_stack([3 * np.sin(angle), 3 - 3 * np.cos(angle), ease(t, 2, 4)])


def scene(**options):
    turning = lambda t: rpy(0, 0, np.degrees(ramp(t, 2, 4) * 0.5))  # noqa: E731
    common = {"duration": 14, "sensors": ("odometry", "attitude", "flight"), "odometry_rate": 10}
    return Scene(
        **{"position": path, "attitude": turning, "mount_xyz": (0.1, 0, 0)} | common | options
    )


def closed(stream, correction, start):
    """W is optical: its z is M's x, and its −x is M's y."""
    return changed(stream, lambda s: s._replace(pose=correction @ s.pose), start)


def fly(data, corrected):
    settings = scene().settings(vins__corrected_topic="/rect", autopilot__feed="mavros")
    late = [(receipt + 30_000_000, sample) for receipt, sample in corrected]
    return Run(settings, "alignment_node").feed(data | {"/rect": late})


def corrections(run):
    return {round(seconds(tf.stamp), 1): frames_of(tf)["map", "mission"] for tf in run.sent["/tf"]}


def test_the_pose_stays_smooth_and_tf_has_the_correction():
    data = scene().streams()
    corrected = closed(closed(data["/odometry"], Pose((0, 0, 0.3)), 6), Pose((-0.8, 0, 0)), 10)
    run = fly(data, corrected)
    for topic in ("odometry", MAVROS_FEED):
        assert_on_track(scene(), run.sent[topic])
    X_PM = corrections(run)
    found = [X_PM[t].p for t in (5.9, 6.2, 10.2)]
    assert_allclose(found, [(0, 0, 0), (0.3, 0, 0), (0.3, 0.8, 0)], atol=1e-3)
    assert_on_track(scene(), run.sent["corrected_pose"][-20:], offset=(0.3, 0.8, 0))
    assert "loop closure" not in run.status().message


def test_a_correction_may_turn_the_map():
    data = scene().streams()
    turn = Pose(R=Rotation.from_rpy_deg(0, -5, 0))
    assert corrections(fly(data, closed(data["/odometry"], turn, 6)))[
        13.0
    ].R.rpy_deg() == pytest.approx((0, 0, 5), abs=1e-3)


@pytest.mark.parametrize("rejoins", [False, True])
def test_the_correction_holds_across_a_bridged_restart(rejoins):
    data = scene().streams()
    old = closed(data["/odometry"], Pose((0, 0, 0.8)), 5)
    p, R = scene()._frame(np.array([8.0, 8.0]), camera=True)
    new = without(scene(world=(R[0], p[0])).streams()["/odometry"], 0, 8)
    data["/odometry"] = without(data["/odometry"], 7.4) + new
    # A loop may close onto the map from before the restart, or within the new one.
    after = without(new, 12) + without(old, 0, 12) if rejoins else new
    run = fly(data, without(old, 7.4) + after)
    assert run.events("reset")
    later = [X_PM.p for t, X_PM in corrections(run).items() if t > 5.5]
    assert len(later) > 60
    assert_allclose(later, [(0.8, 0, 0)] * len(later), atol=0.05)


@pytest.mark.parametrize(
    "other", [{"pose_of": "aircraft"}, {"mount_rpy": (0, 15, 0)}, {"mount_xyz": (-0.3, 0, 0)}]
)
def test_another_body_is_named_and_corrects_nothing(other):
    run = fly(scene().streams(), scene(**other).streams()["/odometry"])
    assert "does not move as the same body" in run.status().message
    assert corrections(run)[13.0] == Pose()


def test_a_silent_or_unrelated_stream_is_named():
    data = scene(duration=6).streams()
    assert "no loop closure: no message on /rect" in fly(data, []).status().message
    old = changed(data["/odometry"], lambda s: s._replace(stamp=s.stamp - 100 * 10**9))
    assert "stamps on /rect do not match" in fly(data, old).status().message
