"""The feed, in the autopilot's own frame L. In these scenes L is ENU."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from support.autopilot import MAVROS_FEED, PX4_FEED, arming, assert_on_track, frames_of, local_poses
from support.run import Run
from support.scene import Scene, changed, ease, held, move, part, ramp, rpy, seconds, without
from vins_mission_tf.geometry import Pose, Rotation

FEEDS = pytest.mark.parametrize(("feed", "topic"), [("mavros", MAVROS_FEED), ("px4", PX4_FEED)])
SENSORS = ("odometry", "attitude", "flight")


def start(scene, feed, **overrides):
    pose_topic = {"autopilot__pose_topic": "/mavros/local_position/pose"}
    arming_topic = {"autopilot__armed_topic": "/mavros/state"} if "armed" in overrides else {}
    overrides.pop("armed", None)
    settings = scene.settings(autopilot__feed=feed, **pose_topic, **arming_topic, **overrides)
    return Run(settings, "alignment_node")


def sideways(**options):
    return Scene(
        position=lambda t: np.outer(ramp(t, 2, 3), (0, 1, 0)),
        attitude=lambda t: rpy(0, 0, 30 + 60 * ease(t, 2, 3)),
        duration=5,
        sensors=SENSORS,
        **options,
    )


def carried(heading=-40):
    """To a pad 3 m away, with a turn of 120°."""
    return Scene(
        position=move((3, 1, -0.8), 4, 7),
        attitude=lambda t: rpy(3, -4, heading + 120 * ease(t, 4, 7)),
        duration=10,
        sensors=SENSORS,
        mount_xyz=(0.1, 0, 0),
        mount_rpy=(0, 20, 0),
    )


@pytest.mark.parametrize("twist", [None, "world"])
def test_mavros_gets_its_own_frame_names_and_a_body_twist(twist):
    run = start(sideways(twist=twist), "mavros", tf__prefix="uav/")
    sent = run.feed(sideways(twist=twist).streams()).sent[MAVROS_FEED]
    (port,) = (port for port in run.host.outputs if port.topic == MAVROS_FEED)
    assert (port.frames, port.delivery.name) == (("odom", "base_link"), "RELIABLE")
    assert_allclose(sent[-1].linear, (1, 0, 0), atol=1e-3)
    assert min(sent[-1].twist_covariance[::7]) > 0
    (notice,) = run.events("feed")
    assert "mission/setpoint" in notice.detail


@pytest.mark.parametrize("twist", [None, "world"])
def test_px4_gets_only_a_measured_velocity(twist):
    sent = start(sideways(twist=twist), "px4").feed(sideways(twist=twist).streams()).sent[PX4_FEED]
    assert sent[-1].velocity == (pytest.approx((0, 1, 0), abs=1e-3) if twist else None)
    assert sent[-1].north_known


def test_px4_is_not_told_north_where_nothing_knows_it():
    scene = Scene(sensors=("odometry",), world=(rpy(0, 0, 0), np.zeros(3)), duration=2)
    run = start(scene, "px4", vins__gravity_aligned=True).feed(scene.streams())
    assert not run.sent[PX4_FEED][-1].north_known


def test_the_covariance_turns_with_the_frame():
    scene, given = Scene(attitude=held(yaw=-90), duration=2), np.diag([1.0, 2, 3, 0, 0, 0])
    data = scene.streams()
    data["/odometry"] = changed(
        data["/odometry"], lambda s: s._replace(pose_covariance=given.ravel().tolist())
    )
    # W is optical, and the nose points south: W's x is west, and its z is south.
    assert_allclose(start(scene, "px4").feed(data).sent[PX4_FEED][-1].position_variance, (1, 3, 2))


@FEEDS
@pytest.mark.parametrize("heading", [-40, 175])
def test_a_new_origin_neither_moves_nor_pauses_the_feed(feed, topic, heading):
    scene = carried(heading)
    run = start(scene, feed, armed=True).feed(scene.streams() | arming((0, False)))
    sent = run.sent[topic]
    assert run.sent["frame_count"] == [1, 2]
    assert_on_track(scene, sent)
    assert np.diff([sample.stamp for sample in sent]).max() == 50_000_000
    assert len({getattr(sample, "reset_count", 0) for sample in sent}) == 1
    X_ML = frames_of(run.sent["/tf_static"][-1])["mission", "autopilot"]
    assert_allclose(X_ML.apply((3, 1, -0.8)), (0, 0, 0), atol=5e-3)
    assert X_ML.R.rpy_deg() == pytest.approx((0, 0, (60 - heading) % 360 - 180), abs=0.1)


@FEEDS
def test_it_starts_at_the_autopilots_own_position(feed, topic):
    scene = sideways()
    data = scene.streams() | local_poses(scene, lambda t: np.add(scene.position(t), (5, -2, 0.7)))
    assert_on_track(scene, start(scene, feed).feed(data).sent[topic], offset=(5, -2, 0.7))


def test_it_does_not_wait_for_the_call_that_makes_the_origin():
    scene = carried()
    run = start(scene, "mavros", armed=True, latch__trigger="service")
    data = scene.streams() | arming((0, False))
    assert not run.feed(part(data, 0, 8)).sent["odometry"]
    assert seconds(run.sent_at[MAVROS_FEED][0]) < 1.5
    run.relatch()
    assert run.feed(part(data, 8)).sent["odometry"]
    assert_on_track(scene, run.sent[MAVROS_FEED])


def test_it_waits_until_a_booting_autopilot_has_read_its_compass():
    scene = Scene(attitude=held(yaw=200), sensors=SENSORS)
    booting = Scene(attitude=lambda t: rpy(0, 0, np.where(t < 1.5, 90, 200))).streams()
    data = scene.streams() | {"/mavros/imu/data": booting["/mavros/imu/data"]}
    assert_on_track(scene, start(scene, "px4").feed(data).sent[PX4_FEED])


def test_a_tilted_world_is_levelled_at_a_new_latch_without_a_step():
    scene = Scene(position=move((2, 0, 0), 2, 4), duration=34, sensors=("odometry", "attitude"))

    def tilting(sample):
        R = Rotation.from_rpy_deg(6 * ease(seconds(sample.stamp), 5, 30), 0, 0)
        return sample._replace(pose=Pose(sample.pose.p, R @ sample.pose.R))

    data = scene.streams()
    data["/odometry"] = changed(data["/odometry"], tilting)
    run = start(scene, "px4").feed(part(data, 0, 32))
    assert np.degrees(run.sent[PX4_FEED][-1].pose.R.tilt()) == pytest.approx(6, abs=0.01)
    run.relatch()
    p, R = run.feed(part(data, 32)).sent[PX4_FEED][-1].pose
    assert_allclose([*p, *R.rpy_deg()], (2, 0, 0, 0, 0, 0), atol=0.01)


@FEEDS
def test_after_a_loss_it_comes_back_by_itself_from_the_autopilots_own_pose(feed, topic):
    scene = Scene(
        position=lambda t: np.outer(ramp(t, 2, 4), (0.5, 0.2, 0.1)),
        attitude=lambda t: rpy(0, 0, 20 + 3 * np.maximum(t - 2, 0) * ease(t, 2, 4)),
        duration=21,
        sensors=("odometry", "attitude"),
    )
    restarted = Scene(**vars(scene) | {"world": (rpy(10, 50, 70), np.array((7, 2, 1)))})
    data = scene.streams() | local_poses(scene) | arming((0, False), (1.9, True))
    data["/odometry"] = without(data["/odometry"], 5) + without(
        restarted.streams()["/odometry"], 0, 17
    )
    run = start(scene, feed, armed=True).feed(part(data, 0, 18))
    assert 17 < seconds(next(t for t in run.sent_at[topic] if seconds(t) > 5.1)) < 17.5
    sent = run.feed(part(data, 18)).sent[topic]
    assert seconds(run.sent_at["odometry"][-1]) < 5.1
    assert seconds(sent[-1].stamp) > 20
    assert_on_track(scene, sent, metres=0.01, degrees=0.1)
    if feed == "px4":
        assert sent[-1].reset_count == sent[0].reset_count + 1


def test_a_rebooted_autopilot_gets_its_new_frame():
    scene = Scene(attitude=held(yaw=10), duration=12, sensors=SENSORS)
    rebooted = Scene(attitude=held(yaw=50), duration=12)
    data = scene.streams() | arming((0, False))
    attitudes = without(rebooted.streams()["/mavros/imu/data"], 0, 7)
    data["/mavros/imu/data"] = without(data["/mavros/imu/data"], 3) + attitudes
    data["/mavros/imu/data_raw"] = without(data["/mavros/imu/data_raw"], 3, 7)
    run = start(scene, "px4", armed=True).feed(data)
    assert_on_track(rebooted, run.sent[PX4_FEED][-60:])
    assert run.sent["frame_count"] == [1]


def test_px4s_counter_differs_after_a_restart_that_finds_no_state():
    scene = Scene(sensors=SENSORS)
    first, second = (
        start(scene, "px4").feed(part(scene.streams(), *span)).sent[PX4_FEED]
        for span in ((0, 2), (3, 5))
    )
    assert first[-1].reset_count % 256 != second[0].reset_count % 256


@FEEDS
def test_only_vinss_own_poses_at_most_50_hz_and_only_while_ready(feed, topic):
    scene = sideways(odometry_rate=200)
    data = scene.streams()
    data["/odometry"] = without(data["/odometry"], 4)
    run = start(scene, feed).feed(data)
    assert_on_track(scene, run.sent[topic])
    assert set(np.diff([sample.stamp for sample in run.sent[topic]])) == {20_000_000}
    assert 3.9 < seconds(run.sent_at[topic][-1]) < 4.06


@pytest.mark.parametrize(
    ("feed", "latency", "overrides", "ready"),
    [
        ("none", 0.4, {}, True),
        ("px4", 0.4, {}, False),
        ("px4", 0.28, {}, True),
        ("mavros", 0.28, {}, False),
        ("mavros", 0.4, {"autopilot__max_age": 0.45}, True),
    ],
)
def test_poses_too_old_for_the_autopilot_are_not_ready(feed, latency, overrides, ready):
    scene = Scene(latency=latency, duration=3)
    run = start(scene, feed, **overrides).feed(part(scene.streams(), 0, 3))
    assert run.sent["ready"][-1] is ready
    assert "the odometry is late" in run.status().message


def test_a_break_in_the_link_in_flight_is_no_reboot():
    scene = Scene(
        position=lambda t: np.outer(ramp(t, 2, 3), (1, 0, 0)), duration=9, sensors=SENSORS
    )
    data = scene.streams() | local_poses(scene, lambda t: scene.position(t) * 0.8)
    for topic in ("/mavros/imu/data", "/mavros/imu/data_raw"):
        data[topic] = without(data[topic], 4, 7)
    sent = start(scene, "px4").feed(data).sent[PX4_FEED]
    assert seconds(sent[-1].stamp) > 8.5
    assert_on_track(scene, sent)


@pytest.mark.parametrize(
    ("feed", "attitude", "topic"),
    [
        ("mavros", "/uav7/mavros/imu/data", "/uav7/mavros/odometry/out"),
        ("px4", "/px4_1/fmu/out/vehicle_attitude", "/px4_1/fmu/in/vehicle_visual_odometry"),
    ],
)
def test_the_feed_goes_to_the_links_own_aircraft(feed, attitude, topic):
    scene = Scene(sensors=SENSORS, duration=2)
    data = scene.streams()
    data[attitude] = data.pop("/mavros/imu/data")
    run = Run(scene.settings(autopilot__feed=feed, attitude__topic=attitude)).feed(data)
    assert_on_track(scene, run.sent[topic])
    assert not {MAVROS_FEED, PX4_FEED} & {port.topic for port in run.host.outputs}


@pytest.mark.parametrize(("rate", "noise", "limit"), [(100, 0.0005, 0.02), (10, 0.0, 0.03)])
def test_a_derived_velocity_is_quiet_and_does_not_lag(rate, noise, limit):
    def circle(t):
        angle = ramp(t, 2, 4)
        return 2 * np.column_stack([np.sin(angle), 1 - np.cos(angle), 0 * t])

    scene, rng = (
        Scene(position=circle, odometry_rate=rate, sensors=SENSORS),
        np.random.default_rng(0),
    )

    def noisy(sample):
        p = np.add(sample.pose.p, rng.normal(0, noise, 3)).tolist()
        return sample._replace(pose=Pose(tuple(p), sample.pose.R))

    data = scene.streams()
    data["/odometry"] = changed(data["/odometry"], noisy)
    sent = [s for s in start(scene, "mavros").feed(data).sent[MAVROS_FEED] if seconds(s.stamp) > 4]
    t = seconds(np.array([sample.stamp for sample in sent]))
    error = [s.pose.R.apply(s.linear) for s in sent] - (circle(t + 1e-4) - circle(t - 1e-4)) / 2e-4
    assert np.sqrt((error**2).sum(axis=1).mean()) < limit
