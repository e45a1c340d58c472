"""The position chain's geometry, and when it latches."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation as Scipy

from support.run import Run
from support.scene import OPTICAL, Scene, changed, ease, held, move, part, ramp, rpy, seconds, stamp
from support.strategies import rotations, vectors
from vins_mission_tf.events import Level
from vins_mission_tf.geometry import Pose, Rotation
from vins_mission_tf.offline.simulation import Flight, streams
from vins_mission_tf.samples import Arming

LEVEL = (Scipy.identity(), np.zeros(3))


def fly(scene, data=None, **overrides):
    return Run(scene.settings(**overrides), "alignment_node").feed(data or scene.streams())


def frames_of(tf):
    return {link: Pose(r[:3], Rotation(*r[3:])) for link, r in zip(tf.links, tf.rows, strict=True)}


def in_world(scene, p_W):
    """Moves the source from W's origin to `p_W`, whatever the scene's own path."""

    def moved(sample):
        p = np.multiply(p_W, ease(seconds(sample.stamp), 2, 5))
        return sample._replace(pose=Pose(tuple(p.tolist()), sample.pose.R))

    data = scene.streams()
    return data | {"/odometry": changed(data["/odometry"], moved)}


@pytest.mark.parametrize(
    ("scene", "aligned", "p_W", "p_M"),
    [
        (Scene(attitude=held(30, 30, 60)), False, (0, 0, 1), (0.866, 0, -0.5)),
        (Scene(), False, (0, 0, 1), (1, 0, 0)),
        (Scene(), False, (0, -1, 0), (0, 0, 1)),
        (Scene(attitude=held(pitch=10), pose_of="aircraft"), False, (4.924, 0, 0.868), (5, 0, 0)),
        (
            Scene(attitude=held(yaw=180), pose_of="aircraft", world=LEVEL),
            True,
            (-1, 0, 0),
            (1, 0, 0),
        ),
    ],
)
def test_known_positions(scene, aligned, p_W, p_M):
    pose = fly(scene, in_world(scene, p_W), vins__gravity_aligned=aligned).sent["odometry"][-1].pose
    assert_allclose([*pose.p, pose.R.yaw()], [*p_M, 0], atol=1e-3)


def test_with_the_aircraft_as_body_the_alignment_is_the_level_rotation(tmp_path):
    (tmp_path / "vins.yaml").write_text(
        "imu: 0\nbody_T_cam0: [0,0,1,0, -1,0,0,0, 0,-1,0,0, 0,0,0,1]"
    )
    scene = Scene(attitude=held(20, -10, 70), pose_of="aircraft")
    run = fly(scene, vins__pose_of="body", vins__config=str(tmp_path / "vins.yaml"))
    world = frames_of(run.sent["/tf_static"][0])["mission", "world"]
    assert_allclose(world.R.matrix(), rpy(20, -10, 0).as_matrix(), atol=1e-9)


@settings(max_examples=15)
@given(rotations, vectors, st.booleans(), st.tuples(*[st.floats(-180, 180)] * 3))
def test_no_output_depends_on_the_world_or_the_mount(R, p, aligned, mount):
    scene = Scene(
        position=move((1, 2, 3)),
        attitude=lambda t: rpy(5, -8, 90 + 40 * ease(t, 2, 5)),
        mount_xyz=(0.2, -0.1, 0.05),
        mount_rpy=mount,
        world=(rpy(0, 0, math.degrees(R.yaw())) if aligned else Scipy.from_quat(R), np.array(p)),
    )
    run = fly(scene, vins__gravity_aligned=aligned)
    pose, camera = run.sent["odometry"][-1].pose, run.sent["camera_pose"][-1].pose
    assert_allclose([*pose.p, *pose.R.rpy_deg()], (2, -1, 3, 5, -8, 40), atol=1e-6)
    assert_allclose(camera.p, np.add((2, -1, 3), rpy(5, -8, 40).apply(scene.mount_xyz)), atol=1e-6)
    assert_allclose(
        camera.R.matrix(), (rpy(5, -8, 40) * rpy(*mount) * OPTICAL).as_matrix(), atol=1e-6
    )


@pytest.mark.parametrize("witness", ["level world", "camera's IMU"])
def test_a_mount_that_disagrees_with_gravity_blocks_the_latch(witness):
    level = witness == "level world"
    sensors = ("odometry", "attitude") + (() if level else ("camera",))
    scene = Scene(mount_rpy=(0, 45, 0), world=LEVEL if level else None, sensors=sensors)
    run = fly(scene, mount__rpy_deg=(0, 0, 0), vins__gravity_aligned=level)
    assert not run.sent["odometry"]
    assert not any(run.sent["ready"])
    assert all(word in run.status().message for word in ("45.0°", "mount.rpy_deg", witness))
    assert fly(scene, vins__gravity_aligned=level).sent["odometry"]


@pytest.mark.parametrize("pitch", [89.99, 90, 90.01])
def test_a_camera_that_looks_straight_down(pitch):
    run = fly(Scene(position=move((0, 1, 0)), attitude=held(yaw=60), mount_rpy=(0, pitch, 0)))
    assert run.events("latch")[0].values["heading_deg"] == pytest.approx(30)
    assert_allclose(run.sent["pose"][-1].pose.p, (0.866, 0.5, 0), atol=1e-3)


@pytest.mark.parametrize(
    ("attitude", "reason"), [((0, 90), "nose is vertical"), ((180, 0), "upside")]
)
def test_an_aircraft_without_a_heading_is_refused(attitude, reason):
    run = fly(Scene(attitude=held(*attitude)))
    assert not run.sent["odometry"]
    assert reason in run.status().message


SIDEWAYS = {
    "position": lambda t: np.outer(ramp(t, 2, 4), (0, 1, 0)),
    "attitude": lambda t: rpy(0, 0, 90 * ease(t, 2, 4)),
    "mount_xyz": (0.2, 0, 0),
    "duration": 8,
}


@pytest.mark.parametrize(
    ("twist", "claimed"),
    [(None, None), ("world", None), ("body", None), ("body", "body"), ("body", "world")],
)
def test_velocity_in_both_frames_from_any_twist(twist, claimed):
    run = fly(Scene(twist=twist, **SIDEWAYS), **({"vins__twist_in": claimed} if claimed else {}))
    assert_allclose(run.sent["odometry"][-1].linear, (1, 0, 0), atol=1e-3)
    assert_allclose(run.sent["twist"][-1].linear, (0, 1, 0), atol=1e-3)
    assert ("vins.twist_in" in run.status().message) == (claimed == "world")


@pytest.mark.parametrize("twist", [None, "world", "body"])
@pytest.mark.parametrize("imu", [(), ("flight",), ("camera",)])
def test_spinning_on_the_spot_does_not_move_the_aircraft(twist, imu):
    scene = Scene(
        attitude=lambda t: rpy(0, 0, np.degrees(ramp(t, 2, 3))),
        mount_xyz=(0.2, 0, 0),
        twist=twist,
        sensors=("odometry", "attitude", *imu),
    )
    run = fly(scene)
    for output in ("odometry", "fast_odometry") if imu else ("odometry",):
        _, p, v = run.track(output)
        assert np.abs(p).max() < 1e-3
        assert np.abs(v[-20:]).max() < 2e-3
    assert run.sent["odometry"][-1].angular[2] == pytest.approx(1, abs=1e-3)


def test_attitude_is_matched_by_stamp_and_outputs_carry_the_offset():
    # The aircraft has begun to tilt by the time the late odometry completes its window.
    scene = Scene(attitude=lambda t: rpy(0, 20 * ease(t, 1.1, 1.5), 0), latency=0.35)
    data = scene.streams()
    data["/odometry"] = changed(data["/odometry"], lambda s: s._replace(stamp=s.stamp - 7 * 10**9))
    run = fly(scene, data, vins__time_offset=7)
    assert run.events("latch")[0].stamp == stamp(1.0)
    assert run.sent["odometry"][-1].stamp == stamp(5.95)
    assert run.sent["odometry"][-1].pose.R.rpy_deg()[1] == pytest.approx(20)


def test_covariance_is_carried_or_floored():
    scene = Scene()
    assert_allclose(fly(scene).sent["odometry"][-1].pose_covariance[::7], [0.01] * 3 + [0.0025] * 3)
    data, given = scene.streams(), np.diag([1, 2, 3, 0.1, 0.2, 0.3]).ravel().tolist()
    data["/odometry"] = changed(data["/odometry"], lambda s: s._replace(pose_covariance=given))
    ignored = fly(scene, data, covariance__from_source=False).sent["odometry"][-1]
    assert_allclose(ignored.pose_covariance[::7], [0.01] * 3 + [0.0025] * 3)
    # W has optical axes: its z is M's x.
    assert_allclose(
        fly(scene, data).sent["odometry"][-1].pose_covariance[::7], [3, 1, 2, 0.3, 0.1, 0.2]
    )


@pytest.mark.parametrize(("publish", "link"), [("base_link", 1), ("inverse", -1), ("none", 0)])
def test_tf(publish, link):
    run = fly(Scene(position=move((0, 2, 0)), attitude=held(10, 20, 90)), tf__publish=publish)
    frames = frames_of(run.sent["/tf"][-1])
    fixed = {child: X.R for (_, child), X in frames_of(run.sent["/tf_static"][-1]).items()}
    assert_allclose(
        frames.pop(("base_link", "base_level")).R.matrix(),
        rpy(10, 20, 0).inv().as_matrix(),
        atol=1e-9,
    )
    assert list(frames) == [("mission", "base_link")[::link]] if link else not frames
    for X in frames.values():
        assert_allclose((X if link > 0 else X.inverse()).p, (2, 0, 0), atol=1e-9)
    # The nose points north, so ENU's x is to the right.
    assert_allclose(fixed["north"].apply((1, 0, 0)), (1, 0, 0), atol=1e-9)
    assert_allclose((fixed["north"] @ fixed["enu"]).apply((1, 0, 0)), (0, -1, 0), atol=1e-9)


def test_a_level_world_needs_no_attitude():
    scene = Scene(
        position=move((0, 1, 0)), attitude=held(5, 5, 90), world=LEVEL, sensors=("odometry",)
    )
    assert_allclose(
        fly(scene, vins__gravity_aligned=True).sent["pose"][-1].pose.p, (1, 0, 0), atol=1e-9
    )


def test_it_latches_with_the_propellers_turning():
    scene = Scene(
        mount_xyz=(0.15, 0.02, -0.04),
        mount_rpy=(0, 20, 0),
        sensors=("odometry", "attitude", "flight"),
    )
    shaking = part(streams(Flight(rest=3.5, duration=3.6)), 2.5)
    assert len(fly(scene, shaking).events("latch")) == 1


@pytest.mark.parametrize(("hertz", "amplitude"), [(0.5, 0.012), (1.0, 0.006)])
def test_a_hover_that_stays_within_12_mm_is_not_rest(hertz, amplitude):
    scene = Scene(position=lambda t: np.outer(np.sin(math.tau * hertz * t), (0, 0, amplitude)))
    run = fly(scene)
    assert not run.events("latch")
    assert "not at rest" in run.status().message


def test_an_attitude_that_drifts_after_boot_is_waited_for():
    data = Scene().streams() | {
        "/mavros/imu/data": Scene(attitude=lambda t: rpy(np.maximum(3 - t, 0), 0, 0)).streams()[
            "/mavros/imu/data"
        ]
    }
    (latch,) = fly(Scene(), data).events("latch")
    assert abs(latch.values["roll_deg"]) < 0.25


CARRIED = Scene(
    position=move((3, 0, -0.8)), attitude=lambda t: rpy(0, 0, 45 * ease(t, 2, 5)), duration=8
)


def arming(*changes):
    return {"/armed": [(stamp(time), Arming(armed, periodic=False)) for time, armed in changes]}


def test_the_origin_follows_a_disarmed_aircraft_to_the_pad():
    run = fly(CARRIED, CARRIED.streams() | arming((0, False)), autopilot__armed_topic="/armed")
    assert [round(e.values["heading_deg"]) for e in run.events("latch")] == [90, 45]
    assert_allclose(run.sent["pose"][-1].pose.p, (0, 0, 0), atol=0.006)


def test_after_the_first_arming_the_origin_stays():
    data = CARRIED.streams() | arming((0, False), (1.8, True), (6, False))
    run = Run(CARRIED.settings(autopilot__armed_topic="/armed")).feed(part(data, 0, 5.9))
    assert run.relatch() == (False, "refused: the aircraft is armed, and has a pose")
    assert len(run.feed(part(data, 5.9)).events("latch")) == 1


@pytest.mark.parametrize(
    ("changes", "reason"), [([(0, True)], "is armed"), ([], "no message on /armed")]
)
def test_no_latch_unless_known_to_be_disarmed(changes, reason):
    run = fly(Scene(), Scene().streams() | arming(*changes), autopilot__armed_topic="/armed")
    assert not run.events("latch")
    assert reason in run.status().message


def test_without_arming_the_status_tells_and_the_service_relatches():
    data = CARRIED.streams()
    run = Run(CARRIED.settings()).feed(part(data, 0, 7))
    assert run.status().level is Level.WARN
    assert "3.10 m away from the origin" in run.status().message
    assert run.relatch()[0]
    run.feed(part(data, 7))
    assert_allclose(run.sent["pose"][-1].pose.p, (0, 0, 0), atol=1e-9)
    assert run.status().level is Level.OK


def test_a_service_trigger_waits_for_the_call_and_then_for_rest():
    data = CARRIED.streams()
    run = Run(CARRIED.settings(latch__trigger="service")).feed(part(data, 0, 1.9))
    assert "call mission/relatch" in run.status().message
    run.feed(part(data, 1.9, 3)).relatch()
    (latch,) = run.feed(part(data, 3)).events("latch")
    assert 5.5 < seconds(latch.stamp) < 6.2
