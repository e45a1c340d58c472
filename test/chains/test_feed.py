import numpy as np
import pytest
from numpy.testing import assert_allclose

from support.run import Run
from support.scene import Scene, ease, part, ramp, rpy, seconds, without

MAVROS, PX4 = "/mavros/odometry/out", "/fmu/in/vehicle_visual_odometry"


def scene(**options):
    return Scene(
        position=lambda t: np.outer(ramp(t, 6, 7), (0, 1, 0)),
        attitude=lambda t: rpy(0, 0, 90 * ease(t, 6, 7)),
        duration=9,
        sensors=("odometry", "attitude", "flight"),
        **options,
    )


def relatched(feed, **options):
    data = scene(**options).streams()
    run = Run(scene(**options).settings(autopilot__feed=feed, tf__prefix="uav/"), "alignment_node")
    run.feed(part(data, 0, 3)).relatch()
    return run.feed(part(data, 3))


@pytest.mark.parametrize("twist", [None, "world"])
def test_mavros_gets_its_own_frame_names_and_a_body_twist(twist):
    run = relatched("mavros", twist=twist)
    (port,) = (port for port in run.host.outputs if port.topic == MAVROS)
    assert (port.frames, port.delivery.name) == (("odom", "base_link"), "RELIABLE")
    assert_allclose(run.sent[MAVROS][-1].linear, (1, 0, 0), atol=1e-3)
    assert min(run.sent[MAVROS][-1].twist_covariance[::7]) > 0


def test_mavros_hears_nothing_for_a_while_before_a_new_frame():
    run = relatched("mavros")
    times = seconds(np.array(run.sent_at[MAVROS]))
    assert times[0] < 2
    assert times[times > 3.3][0] - times[times <= 3.3][-1] >= 1.5


@pytest.mark.parametrize("twist", [None, "world"])
def test_px4_gets_only_a_measured_velocity_and_a_counter_that_follows_the_frame(twist):
    sent = relatched("px4", twist=twist).sent[PX4]
    assert sent[-1].reset_count - sent[0].reset_count == 1
    assert len({sample.reset_count for sample in sent}) == 2
    assert sent[-1].velocity == (pytest.approx((0, 1, 0), abs=1e-3) if twist else None)


def test_px4s_counter_differs_after_the_node_restarts():
    data, settings = scene().streams(), scene().settings(autopilot__feed="px4")
    first, second = (Run(settings).feed(part(data, *span)).sent[PX4] for span in ((0, 2), (3, 5)))
    assert first[-1].reset_count % 256 != second[0].reset_count % 256


@pytest.mark.parametrize(("feed", "topic"), [("mavros", MAVROS), ("px4", PX4)])
def test_only_vinss_own_poses_at_most_50_hz_and_only_while_ready(feed, topic):
    fast = scene(odometry_rate=200)
    data = fast.streams()
    data["/odometry"] = without(data["/odometry"], 8)
    run = Run(fast.settings(autopilot__feed=feed), "alignment_node").feed(data)
    poses = {sample.stamp: sample.pose for sample in run.sent["odometry"]}
    assert all(poses[sample.stamp] == sample.pose for sample in run.sent[topic])
    assert set(np.diff([sample.stamp for sample in run.sent[topic]])) == {20_000_000}
    assert 7.9 < seconds(run.sent_at[topic][-1]) < 8.06
