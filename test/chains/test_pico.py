import math
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation as Scipy

from support.headset import HAND, Headset, row
from support.scene import seconds
from vins_mission_tf.chains.pico import PicoChain
from vins_mission_tf.errors import InputError
from vins_mission_tf.nodes.pico_sources import Sdk
from vins_mission_tf.settings import load_settings
from vins_mission_tf.vr_samples import Buttons


def test_every_device_follows_the_formula_with_one_stamp_and_its_own_frame():
    headset, pose = Headset(), row(1, 2, 3, (0, 90, 0))
    joints = np.vstack([pose + np.eye(7)[0] * n / 100 for n in range(26)])
    headset.send(0.0, head=pose, body=joints[:24], left_hand=joints, **{"tracker:AB-1": pose})
    expected = (-3, -1, 2, 0, 0, math.sqrt(0.5), math.sqrt(0.5))
    for name in ("head", "tracker_0"):
        assert_allclose(sum(headset.sent[name][0].pose, ()), expected, atol=1e-12)
    for name, count in (("body", 24), ("left_hand", 26), ("trackers", 1)):
        assert_allclose(headset.sent[name][0].rows[0], expected, atol=1e-12)
        assert len(headset.sent[name][0].rows) == count
    (tf,) = headset.sent["/tf"]
    frames = {child: r[:3] for (_, child), r in zip(tf.links, tf.rows, strict=True)}
    assert {parent for parent, _ in tf.links} == {"pico_origin"}
    assert len(frames) == 52
    assert {"pico_head", "pico_left_hand_palm", "pico_tracker_AB_1"} < frames.keys()
    assert_allclose(frames["pico_body_left_wrist"], (-3, -1.2, 2))
    assert {headset.sent[name][0].stamp for name in ("head", "body", "right_joy")} == {tf.stamp}


def test_unitys_mirrored_axes():
    headset = Headset(coord_transform=[[0, 0, 1], [-1, 0, 0], [0, 1, 0]])
    headset.send(head=row(1, 2, 3, (0, 90, 0)))
    pose = headset.sent["head"][0].pose
    assert_allclose([*pose.p, pose.R.yaw()], (3, -1, 2, -math.pi / 2))


def test_the_head_pitches_and_the_hand_is_still():
    headset = Headset()
    for pitch in np.linspace(0, 30, 90):
        headset.send(head=row(0, 0.1, 0, (pitch, 0, 0)), **{HAND: row(0.3, -0.2, -0.4)})
    assert_allclose(headset.positions(HAND), [(0.4, -0.3, -0.2)] * 90)
    assert len(headset.sent["head"]) == 90


@pytest.mark.parametrize(
    ("pose", "reason"),
    [
        (lambda n: row(0, 0, 0, (n, 0, 0)), "exactly zero"),
        (lambda n: np.zeros((1, 7)), "no valid pose"),
        (lambda n: np.full((1, 7), np.nan), "no valid pose"),
        (lambda n: row(0.3, 1.2, -0.4, (n + 1, 0, 0)), "frozen"),
        (lambda n: row(0.3, 1.2, -0.4), "repeated exactly"),
    ],
)
def test_lost_tracking_is_silent_and_named(pose, reason):
    headset = Headset()
    headset.sweep(0.2, 0.3)
    for n in range(90):
        headset.send(**{HAND: pose(n)})
    assert len(headset.sent[HAND]) <= 45 + {"frozen": 2, "repeated exactly": 23}.get(reason, 0)
    assert f"{HAND} is lost" in headset.message()
    assert reason in headset.message()
    headset.sweep(0.31, 0.4)
    assert headset.positions(HAND)[-1, 1] == pytest.approx(-0.4)


def test_inactive_hands():
    headset = Headset()
    headset.send(left_hand=None, right_hand=np.vstack([row(0, -0.8096, 0)] * 26))
    assert not headset.sent["left_hand"] + headset.sent["right_hand"] + headset.sent["/tf"]
    assert headset.message().count("not active") == 2


def test_trackers_are_told_apart_by_serial_number():
    headset = Headset(tracker_serials="B, A")
    headset.send(**{"tracker:A": row(1, 0, 0), "tracker:B": row(2, 0, 0)})
    headset.send(**{"tracker:A": row(1.01, 0, 0)})
    assert_allclose(headset.positions("tracker_1")[:, 1], (-1, -1.01))
    assert [[r[1] for r in sample.rows] for sample in headset.sent["trackers"]] == [[-2, -1]]


def test_the_clutch_scales_and_takes_the_target_on_from_where_it_was():
    headset = Headset(clutch=True, clutch_scale=2)
    headset.sweep(0.1, 0.2, grip=1)
    headset.sweep(0.2, 0.0, grip=0)
    headset.sweep(0.0, 0.1, grip=1)
    assert_allclose(
        headset.positions("right_target")[[0, 44, 45, -1], 1], (0, -0.2, -0.2, -0.4), atol=1e-9
    )


@pytest.mark.parametrize("upset", ["jump", "zero", "stall", "recentre"])
def test_a_clutched_target_never_steps_or_slews(upset):
    headset = Headset(clutch=True)
    headset.sweep(0.1, 0.2, grip=1, head=row(0.5, 0.1, 0, (0, 40, 0)))
    if upset == "zero":
        headset.send(1, **{HAND: row(0, 0, 0)})
    elif upset == "stall":
        headset.wait(45)
    elif upset == "recentre":
        assert headset.chain.services["pico/recentre"](headset.host.now)[0]
    start = 0.93 if upset == "jump" else 0.21
    headset.sweep(start, start + 0.1, frames=90, grip=1)
    assert len(headset.sent["right_target"]) == 45
    headset.sweep(start + 0.1, start + 0.11, frames=3, grip=0)
    headset.sweep(start + 0.11, start + 0.2, grip=1)
    steps = np.linalg.norm(np.diff(headset.positions("right_target"), axis=0), axis=1)
    assert (len(steps), steps.max() < 0.003) == (89, True)


def test_a_stalled_link_reads_as_released_buttons():
    headset = Headset()
    headset.sweep(0.1, 0.2, grip=1)
    clock = headset.host.now
    for _ in range(45):
        headset.send(1, clock, **{HAND: row(0.2, 1.2, -0.4)})
    assert len(headset.sent[HAND]) == 45
    released = next(sample for sample in headset.sent["right_joy"] if sample.buttons == Buttons())
    assert seconds(released.stamp) - seconds(clock) <= 0.31
    assert "stalled" in headset.message()


def test_recentring_keeps_the_floor_level():
    headset, head = Headset(), row(1, 0.2, 0)
    assert not headset.chain.services["pico/recentre"](1)[0]
    head[0, 3:] = Scipy.from_euler("xy", (-30, 90), degrees=True).as_quat()
    headset.send(head=head)
    headset.chain.services["pico/recentre"](headset.host.now)
    headset.send(head=head, **{HAND: row(0, 0.2, 0)})
    pose = headset.sent["head"][-1].pose
    assert_allclose([*pose.p, *pose.R.rpy_deg()], (0, 0, 0, 0, 30, 0), atol=1e-9)
    assert_allclose(headset.positions(HAND), [(1, 0, 0)], atol=1e-9)


def test_an_input_that_is_our_own_output_is_refused():
    with pytest.raises(InputError, match="own outputs"):
        PicoChain(load_settings(None, {"pico.head_topic": "/pico/head"}))


def test_polling_the_sdk(monkeypatch):
    """The stand-in has the getters of xrobotoolkit-sdk 1.1.0, which needs a headset."""
    clocks, pose = iter([0, 5, 5, 5, 6, 7]), [1, 2, 3, 0, 0, 0, 1]
    values = {
        "headset_pose": pose,
        "left_controller_pose": [0] * 7,
        "right_controller_pose": pose,
        "body_joints_pose": [pose] * 24,
        "motion_tracker_pose": [pose],
        "motion_tracker_serial_numbers": ["S"],
        **{
            f"{name}_button": name == "B"
            for name in ("A", "B", "X", "Y", "left_menu", "right_menu")
        },
    }
    per_side = {
        "hand_tracking_state": [pose] * 26,
        "hand_is_active": 0,
        "axis": (0.1, 0.2),
        "trigger": 0.3,
        "grip": 0.4,
        "axis_click": False,
    }
    values |= {
        f"{side}_{key}": value for side in ("left", "right") for key, value in per_side.items()
    }
    module = SimpleNamespace(
        init=lambda: None,
        get_time_stamp_ns=lambda: next(clocks),
        is_body_data_available=lambda: True,
        num_motion_data_available=lambda: 1,
        **{f"get_{name}": lambda value=value: value for name, value in values.items()},
    )
    monkeypatch.setitem(sys.modules, "xrobotoolkit_sdk", module)
    sdk = Sdk()
    before, packet, repeated, torn = (sdk.poll() for _ in range(4))
    assert (before, repeated, torn) == (None, None, None)
    assert {name for name, rows in packet.poses.items() if rows is not None} == {
        "head",
        HAND,
        "body",
        "tracker:S",
    }
    assert packet.buttons["right"] == (0.1, 0.2, 0.3, 0.4, False, True, False, False)


@pytest.mark.parametrize("frames_between", [0, 1, 8])
@pytest.mark.parametrize("moving", [0, 0.001])
@pytest.mark.parametrize(("device", "joints"), [(HAND, 1), ("head", 1), ("body", 24)])
def test_a_quarter_turn_in_one_packet_is_a_jump(device, joints, moving, frames_between):
    headset = Headset()
    for n in range(20):
        rows = [row(0.1 + moving * n, 1 + joint / 50, 0) for joint in range(joints)]
        rows[-1][0, 3:] = row(0, 0, 0, (0, 0, 90 * (n == 19)))[0, 3:]
        headset.wait(frames_between)
        headset.send(**{device: np.vstack(rows)})
    assert len(headset.sent[device]) == len(headset.sent["/tf"]) == 19
    assert [e.detail for e in headset.events("jump")] == [f"{device}: jumped 90° in one packet"]


def test_a_fast_wrist_and_a_negated_quaternion_are_not_jumps():
    headset = Headset()
    for n in range(90):
        pose = row(0.1 + n / 1000, 1, 0, (1500 * n / 90, 0, 0))
        pose[0, 3:] *= (-1) ** n
        headset.send(**{HAND: pose})
    assert (len(headset.sent[HAND]), headset.host.events) == (90, [])
