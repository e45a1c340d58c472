import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from support import DATA, needs_data
from support.run import Run
from support.scene import (
    OPTICAL,
    G,
    Scene,
    changed,
    ease,
    held,
    move,
    part,
    ramp,
    rpy,
    seconds,
    stamp,
    without,
)
from vins_mission_tf.events import Level
from vins_mission_tf.geometry import Rotation
from vins_mission_tf.offline.simulation import inject
from vins_mission_tf.offline.simulation.sensors import ATTITUDE, CAMERA_IMU, FLIGHT_IMU
from vins_mission_tf.samples import Arming, Attitude, Imu

NO_VINS = ("attitude", "flight", "camera")
IMUS = ("flight_imu", "camera_imu")


def turning(sensors, duration=10):
    """A full turn with a tilted, offset camera, while weaving along the first nose's axis."""
    return Scene(
        position=lambda t: np.outer(ease(t, 2.5, 4) * np.sin(1.5 * t), (0.5, 0.866, 0)),
        attitude=lambda t: rpy(10 * ease(t, 3, 4) * np.sin(2 * t), 7, 60 + 360 * ease(t, 3, 9)),
        mount_xyz=(0.2, 0.05, -0.1),
        mount_rpy=(5, 30, -10),
        sensors=sensors,
        duration=duration,
    )


def error(run, scene, imu, frame_yaw=60, since=0):
    t, a = run.acceleration(imu)
    t, h = t - stamp(0) / 1e9, 1e-3
    truth = (scene.position(t - h) - 2 * scene.position(t) + scene.position(t + h)) / h**2
    assert t[-1] > scene.duration - 0.1
    return np.linalg.norm(a - rpy(0, 0, -frame_yaw).apply(truth), axis=1)[t >= since].max()


@pytest.mark.parametrize("sensors", [NO_VINS, ("odometry", *NO_VINS)])
@pytest.mark.parametrize("imu", IMUS)
def test_a_full_turn(sensors, imu):
    scene = turning(sensors)
    run = Run(scene.settings()).feed(scene.streams())
    assert error(run, scene, imu) < 0.04
    assert [round(event.values["heading_deg"]) for event in run.events("latch")] == [30]
    assert not run.events("heading_jump", "warning")


def test_a_late_attitude_holds_no_sample_back():
    scene = turning(NO_VINS)
    data = scene.streams()
    data[ATTITUDE] = [(receipt + 120_000_000, sample) for receipt, sample in data[ATTITUDE][::4]]
    run = Run(scene.settings()).feed(data)
    assert error(run, scene, "flight_imu") < 0.02
    stamps = [sample.stamp for sample in run.sent["flight_imu/acceleration"]]
    assert set(np.subtract(run.sent_at["flight_imu/acceleration"], stamps)) == {1_000_000}


def test_the_level_frame_turns_with_the_nose_and_needs_no_latch():
    scene = Scene(
        position=lambda t: np.outer(np.maximum(t - 1.2, 0) ** 2 / 2, (1, 0, 0)),
        attitude=lambda t: rpy(0, 0, 90 * ease(t, 2, 4)),
        sensors=("odometry", "attitude", "flight"),
    )
    run = Run(scene.settings(acceleration__frame="level", latch__trigger="service")).feed(
        scene.streams()
    )
    assert not run.events("latch")
    assert_allclose(run.acceleration("flight_imu")[1][-1], (0, -1, 0), atol=0.01)
    assert_allclose(run.sent["markers"][-1][0].tip, (0, -0.25, 0), atol=0.01)


def resting(force, topic=FLIGHT_IMU, overrides=None, **options):
    scene = Scene(
        sensors=("attitude", "flight" if topic == FLIGHT_IMU else "camera"), duration=3, **options
    )
    data = scene.streams()
    data[topic] = changed(data[topic], lambda sample: sample._replace(force=force))
    return Run(scene.settings(**overrides or {})).feed(data)


def test_gravity_is_removed_at_any_tilt_and_mount():
    _, a = resting((-4.903, 0, 8.493), attitude=held(pitch=30)).acceleration("flight_imu")
    assert np.abs(a).max() < 1e-3
    _, a = resting((0, G, 0), CAMERA_IMU, mount_rpy=(180, 0, 0)).acceleration("camera_imu")
    assert np.abs(a).max() < 1e-9


@pytest.mark.parametrize(
    ("force", "topic", "words"),
    [
        ((0, 0, 1), FLIGHT_IMU, ("in g units", "flight_imu.topic")),
        ((0, 0, 0.01), FLIGHT_IMU, ("gravity already removed", "flight_imu.topic")),
        ((0, 0, -G), FLIGHT_IMU, ("180°", "flight_imu.axes")),
        ((0, -G * math.cos(0.2), G * math.sin(0.2)), CAMERA_IMU, ("11°", "mount.rpy_deg")),
    ],
)
def test_a_force_that_is_not_gravity_gives_no_output(force, topic, words):
    run = resting(force, topic)
    assert not run.sent["flight_imu/acceleration"] + run.sent["camera_imu/acceleration"]
    assert all(word in run.status("imu_node").message for word in words)
    assert run.status("imu_node").level is Level.ERROR


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda s: without(s, 1), "stale attitude"),
        (lambda s: [], "no message on /mavros/imu/data; check attitude.topic"),
        (lambda s: changed(s, lambda a: a._replace(stamp=a.stamp - 10**18)), "unrelated clocks"),
        (lambda s: changed(s, lambda a: a._replace(stamp=a.stamp + 10**11)), "unrelated clocks"),
    ],
)
def test_without_a_usable_attitude_there_is_no_output(spoil, words):
    scene = Scene(sensors=NO_VINS, duration=3)
    data = scene.streams()
    run = Run(scene.settings()).feed(data | {ATTITUDE: spoil(data[ATTITUDE])})
    assert all(seconds(sample.stamp) <= 1.5 for sample in run.sent["flight_imu/acceleration"])
    assert words in run.status("imu_node").message


def test_receipt_stamps_serve_an_autopilot_on_its_own_clock():
    scene = turning(NO_VINS)
    data = scene.streams()
    for topic in (ATTITUDE, FLIGHT_IMU):
        data[topic] = changed(data[topic], lambda s: s._replace(stamp=s.stamp - stamp(-5)))
    assert (
        error(Run(scene.settings(autopilot__stamps="receipt")).feed(data), scene, "camera_imu")
        < 0.06
    )


@pytest.mark.parametrize("sensors", [NO_VINS, ("odometry", *NO_VINS)])
@pytest.mark.parametrize("imu", IMUS)
def test_a_heading_jump_does_not_turn_the_frame(sensors, imu):
    scene = turning(sensors)
    run = Run(scene.settings()).feed(inject(scene.streams(), "heading-jump", stamp(6), False))
    assert error(run, scene, imu) < 0.04
    assert "-90.0°" in run.events("heading_jump")[0].detail


@pytest.mark.parametrize("count", [0, 1])
def test_px4_announces_even_a_small_reset_and_its_counter_wraps(count):
    scene = turning(NO_VINS)
    data, turn = scene.streams(), Rotation.from_yaw(0.02)
    data[ATTITUDE] = [
        (
            r,
            Attitude(a.stamp, a.R_AB, 255, 0.7)
            if seconds(a.stamp) < 6
            else Attitude(a.stamp, turn @ a.R_AB, count, 0.02 - count),
        )
        for r, a in data[ATTITUDE]
    ]
    assert error(Run(scene.settings()).feed(data), scene, "flight_imu", since=6) < 0.005


def test_vins_steers_out_a_drifting_compass():
    scene = turning(("odometry", *NO_VINS), duration=20)
    run = Run(scene.settings()).feed(inject(scene.streams(), "heading-drift", stamp(3), False))
    assert error(run, scene, "flight_imu", since=17) < 0.02


def test_the_frame_is_the_alignments_after_a_relatch_and_a_restart():
    scene = Scene(
        position=move((0, 1, 0), 7, 9),
        attitude=lambda t: rpy(0, 0, 90 * ease(t, 2, 4)),
        sensors=("odometry", "attitude", "flight"),
        duration=10,
    )
    data = scene.streams()
    run = Run(scene.settings()).feed(part(data, 0, 6))
    run.relatch()
    assert error(run.feed(part(data, 6)), scene, "flight_imu", frame_yaw=90) < 0.01

    # Started in motion, it is first given the latched message, from before its own attitudes.
    frames = [
        (max(t, stamp(7.5)), f)
        for t, f in zip(run.sent_at["frame"], run.sent["frame"], strict=True)
        if t > stamp(7.3)
    ]
    late = Run(scene.settings(), "imu_node").feed(part(data, 7.5) | {"/mission/frame": frames})
    assert error(late, scene, "flight_imu", frame_yaw=90) < 0.01


@pytest.mark.parametrize("armed", [False, True])
def test_a_reboot_voids_the_heading_and_the_bias_unless_armed(armed):
    scene = Scene(sensors=("attitude", "flight"), duration=10)
    data = {topic: without(stream, 3, 7) for topic, stream in scene.streams().items()}
    data[FLIGHT_IMU] = changed(data[FLIGHT_IMU], lambda s: s._replace(force=(0, 0, G + 0.3)), 0, 3)
    data[ATTITUDE] = changed(
        data[ATTITUDE], lambda a: a._replace(R_AB=Rotation.from_yaw(math.pi / 2)), 7
    )
    data["/armed"] = [(stamp(0), Arming(armed, False))]
    run = Run(scene.settings(autopilot__armed_topic="/armed")).feed(data)
    assert [round(e.values["heading_deg"]) for e in run.events("latch")] == (
        [90] if armed else [90, 0]
    )
    assert run.acceleration("flight_imu")[1][-1, 2] == pytest.approx(-0.3 * armed, abs=0.01)


def test_a_steady_acceleration_is_not_taken_for_a_bias():
    scene = Scene(
        position=lambda t: np.outer(np.maximum(t - 2, 0) ** 2 / 2, (0.5, 0, 0)),
        sensors=NO_VINS,
        duration=8,
    )
    assert (
        error(Run(scene.settings()).feed(scene.streams()), scene, "flight_imu", 0, since=2.1) < 0.01
    )


@pytest.mark.parametrize(("rate_noise", "force_noise"), [(0.003, 0.015), (0.05, 0.5)])
def test_the_lever_arm_raises_the_noise_by_under_a_tenth(rate_noise, force_noise):
    scene, random = (
        Scene(sensors=("attitude", "camera"), mount_xyz=(0.3, 0, 0), duration=10),
        np.random.default_rng(1),
    )
    data = scene.streams()

    def noisy(s):
        return Imu(
            s.stamp,
            tuple(random.normal(s.rate, rate_noise)),
            tuple(random.normal(s.force, force_noise)),
        )

    data[CAMERA_IMU] = changed(data[CAMERA_IMU], noisy)
    with_lever, none = (
        Run(scene.settings(mount__xyz=xyz))
        .feed(data)
        .acceleration("camera_imu")[1][400:]
        .std(axis=0)
        for xyz in ((0.3, 0, 0), (0, 0, 0))
    )
    assert 1 < (with_lever / none).max() < 1.1


@needs_data
@pytest.mark.parametrize("pose", range(6))
def test_a_real_uncalibrated_d435i_at_rest(pose):
    force = np.loadtxt(DATA / "d435i/accel_six_poses.txt", delimiter=",")[1000 * pose :][:1000]
    rate = np.loadtxt(DATA / "d435i/gyro_at_rest.txt", delimiter=",")[:3000:3, 1:]
    # Each pose has one of the camera's axes up; the mount that makes the aircraft level is found.
    up = np.round(force[:, 1:].mean(axis=0) / G)
    mounts = [(0, 0, 0), (180, 0, 0), (90, 0, 0), (-90, 0, 0), (0, 90, 0), (0, -90, 0)]
    mount = max(mounts, key=lambda angles: (rpy(*angles) * OPTICAL).apply(up)[2])
    stamps = [stamp((ms - force[0, 0]) / 1000) for ms in force[:, 0]]
    data = {
        ATTITUDE: [(t, Attitude(t, Rotation())) for t in stamps],
        CAMERA_IMU: [
            (t + 1, Imu(t, tuple(w), tuple(f)))
            for t, w, f in zip(stamps, rate, force[:, 1:], strict=True)
        ],
    }
    scene = Scene(sensors=("attitude", "camera"), mount_rpy=mount, mount_xyz=(0.1, 0, 0))
    t, a = Run(scene.settings()).feed(data).acceleration("camera_imu")
    mean = a[t > t[0] + 1].mean(axis=0)
    print(f"vertical {mean[2]:.4f}, whole {np.linalg.norm(mean):.4f}")
    assert len(t) > 950
    assert abs(mean[2]) < 0.02
    assert np.linalg.norm(mean) < 0.1


@pytest.mark.parametrize("heard", [(7.5, 12), (5, 6.05)], ids=["late", "then silent"])
def test_a_node_restarted_in_flight_takes_no_steady_acceleration_for_bias(heard):
    scene = Scene(
        position=lambda t: np.outer(0.4 * ramp(t, 2, 3) ** 2, (1, 0, 0)),
        duration=12,
        sensors=("odometry", "attitude", "flight"),
    )
    data, settings = scene.streams(), scene.settings(camera_imu__topic="")
    first = Run(settings, "alignment_node").feed(data)
    frames = {"/mission/frame": list(zip(first.sent_at["frame"], first.sent["frame"], strict=True))}
    run = Run(settings, "imu_node").feed(part(data, 5) | part(frames, *heard))
    t, a = run.acceleration("flight_imu")
    assert len(t) > 500
    assert_allclose(a, [(0.8, 0, 0)] * len(t), atol=0.01)


@pytest.mark.parametrize(
    ("origin", "frame_yaw"),
    [({"origin__axes": "enu"}, 0), ({"origin__axes": "north"}, 90), ({"origin__yaw_deg": 25}, 35)],
)
def test_without_vins_the_frame_follows_the_origins_parameters(origin, frame_yaw):
    scene = turning(("attitude", "flight"), duration=5)
    run = Run(scene.settings(**origin)).feed(scene.streams())
    assert error(run, scene, "flight_imu", frame_yaw) < 0.02


@pytest.mark.parametrize(("every", "wakes"), [(1, False), (2, False), (4, True)])
def test_the_cameras_imu_wakes_the_process_only_without_a_fast_flight_imu(every, wakes):
    scene = Scene(sensors=NO_VINS, duration=3)
    data = scene.streams()
    data[FLIGHT_IMU] = without(data[FLIGHT_IMU], 2)[::every]
    run = Run(scene.settings()).feed(part(data, 0, 2))
    ports = {port.topic: port for port in run.host.inputs}
    assert (ports[FLIGHT_IMU].urgent, ports[CAMERA_IMU].urgent) == (True, wakes)
    run.feed(part(data, 2))
    assert ports[CAMERA_IMU].urgent


def test_a_gyro_in_degrees_is_refused():
    scene = Scene(sensors=("attitude", "flight"), duration=2)
    data = scene.streams()
    data[FLIGHT_IMU] = changed(data[FLIGHT_IMU], lambda s: s._replace(rate=(0.5, 0.0, 0.0)))
    run = Run(scene.settings()).feed(data)
    assert "is it in rad/s?" in run.status("imu_node").message
    assert not run.sent["flight_imu/acceleration"]


def test_an_imu_with_the_wrong_axes_is_refused_in_motion_too():
    scene = Scene(attitude=lambda t: rpy(0, 0, 30 * t), sensors=("attitude", "flight"), duration=2)
    data = scene.streams()
    data[FLIGHT_IMU] = changed(
        data[FLIGHT_IMU], lambda s: s._replace(force=(0.0, G / 2, 0.866 * G))
    )
    run = Run(scene.settings()).feed(data)
    assert "30° from up" in run.status("imu_node").message
    assert not run.sent["flight_imu/acceleration"]


def test_an_uncalibrated_accelerometers_bias_is_learnt_at_rest():
    scene = Scene(attitude=held(20, -30), sensors=("attitude", "camera"), duration=4)
    data = scene.streams()
    data[CAMERA_IMU] = changed(
        data[CAMERA_IMU], lambda s: s._replace(force=tuple(np.add(s.force, (0.3, -0.4, 0.2))))
    )
    assert error(Run(scene.settings()).feed(data), scene, "camera_imu", since=2) < 0.01
