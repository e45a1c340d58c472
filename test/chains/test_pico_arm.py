"""The target as a robot's servo takes it. Pico's x is the robot's −y, y is z, and z is −x."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation as Scipy

from support.hand import DOWN, HOME, LOW, ROBOT, WITH_HOME, WITH_TOOL, Teleop
from support.headset import HAND, Headset, row
from vins_mission_tf.errors import InputError

IDENTITY = (0, 0, 0, 0, 0, 0, 1)


def about(axis, degrees):
    return Scipy.from_euler(axis, degrees, degrees=True)


def test_the_target_starts_at_home_and_moves_in_the_robots_axes():
    teleop = Teleop(WITH_HOME, right_servo_topic="/servo/pose")
    teleop.move(by=(0.05, 0.1, -0.15), turn=(0, 30, 0))
    teleop.assert_at(HOME, index=0)
    teleop.assert_at((0.55, -0.05, 0.4), about("z", 30) * DOWN)
    assert teleop.sent["/servo/pose"] == teleop.targets
    in_tf = [tf for tf in teleop.sent["/tf"] if tf.links == (("base", "pico_right_target"),)]
    assert [(t.stamp, *t.rows) for t in in_tf] == [
        (t.stamp, sum(t.pose, ())) for t in teleop.targets
    ]
    frames = {port.topic: port.frames for port in teleop.chain.outputs}
    assert frames["/servo/pose"] == frames["/pico/right_target"] == ("base",)
    assert "/pico/left_target" not in frames


def test_an_operator_who_faces_the_robot():
    teleop = Teleop(WITH_HOME, operator_rpy_deg=(0, 0, 180))
    teleop.move(by=(0.05, 0.1, -0.15), turn=(30, 0, 0))
    teleop.assert_at((0.25, 0.05, 0.4), about("y", 30) * DOWN)


def test_a_robots_target_is_stamped_with_our_clock():
    teleop = Teleop(WITH_HOME)
    teleop.tf(teleop.links)
    teleop.send(1, header=5, **{HAND: row(1, 1, 1)})
    assert (teleop.targets[0].stamp, teleop.sent[HAND][0].stamp) == (teleop.host.now, 5)


def test_a_first_release_file_has_no_limits_and_starts_at_zero():
    headset = Headset(clutch=True, clutch_scale=3)
    for n in range(31):
        headset.send(1, header=(100 + n) * 10**7, **{HAND: row(0.1 + n / 30, 1, 0, (0, 5 * n, 0))})
    target = headset.sent["right_target"][-1]
    assert_allclose([*target.pose.p, *target.pose.R.rpy_deg()], (0, -3, 0, 0, 0, 150), atol=1e-9)
    assert target.stamp == 130 * 10**7


def test_each_press_starts_where_tf_has_the_end_effector():
    teleop = Teleop(WITH_TOOL)
    # The base and the arm hang on different branches, and the base is turned to the left.
    teleop.tf({("world", "base"): (1, 0, 0, *about("z", 90).as_quat())}, static=True)
    teleop.tf({("wrist", "tool"): (0, 0, 0.1, 0, 0, 0, 1)}, static=True)
    for x, expected in ((1.1, (0.5, -0.1, 0.2)), (0.8, (0.5, 0.2, 0.2))):
        teleop.links = {("world", "wrist"): (x, 0.5, 0.3, *about("x", 180).as_quat())}
        teleop.move(grip=0)
        teleop.move(by=(0, 0.1, 0))
        teleop.assert_at(expected, about("z", -90) * about("x", 180), index=-46)
        assert teleop.targets[-1].pose.p[2] == pytest.approx(0.3)


def test_the_target_slides_along_a_wall_and_leaves_it_with_the_hand():
    teleop = Teleop(WITH_HOME)
    teleop.move(by=(0.1, 0.6, 0), frames=180)
    teleop.assert_at((0.4, -0.1, 0.6))
    teleop.move(by=(0, -0.1, 0))
    teleop.assert_at((0.4, -0.1, 0.5))
    teleop.assert_within_limits()


@pytest.mark.parametrize("let_go", [False, True])
def test_a_limited_target_catches_up_only_while_the_grip_is_held(let_go):
    teleop = Teleop(WITH_HOME, max_speed=0.2, max_turn_rate_deg=60)
    teleop.move(by=(0.25, 0, 0), turn=(0, 80, 0), frames=18)
    teleop.assert_at((0.4, -0.04, 0.3), about("z", 12) * DOWN)
    teleop.move(frames=1, grip=not let_go)
    teleop.move(frames=180)
    if let_go:
        teleop.assert_at((0.4, -0.04, 0.3), about("z", 12) * DOWN)
    else:
        teleop.assert_at((0.4, -0.25, 0.3), about("z", 80) * DOWN)
    teleop.assert_within_limits(0.2, 60)


def test_home_is_reached_slowly_with_the_grip_held_and_the_headset_gone():
    teleop = Teleop(WITH_HOME)
    teleop.move(by=(0.2, 0, 0), turn=(0, 40, 0), frames=90)
    assert teleop.go_home() == (True, "right_target is going home")
    del teleop.targets[:-1]
    teleop.move(by=(0, 0.2, 0), frames=20)
    teleop.wait(270)
    teleop.assert_at(HOME)
    teleop.assert_within_limits(0.25, 45)
    assert teleop.host.now - teleop.targets[-1].stamp > 10**9


def test_a_press_takes_over_on_the_way_home():
    teleop = Teleop(WITH_HOME)
    teleop.move(by=(0.2, 0, 0))
    teleop.go_home()
    teleop.move(frames=35, grip=0)
    teleop.move()
    teleop.move(grip=0)
    teleop.assert_at((0.4, -0.1, 0.3))


def test_the_way_home_starts_at_the_end_effector():
    teleop = Teleop(WITH_HOME | WITH_TOOL)
    teleop.move(grip=0)
    teleop.go_home()
    teleop.move(frames=90, grip=0)
    assert_allclose(teleop.targets[0].pose.p, (0.5, 0.1, 0.2), atol=0.003)
    teleop.assert_at(HOME)
    assert Teleop(WITH_TOOL).go_home()[0] is False


@pytest.mark.parametrize(
    ("parameters", "links", "line"),
    [
        (WITH_HOME, {("a", "b"): IDENTITY}, "the robot frame base is not in TF"),
        (WITH_HOME, {("base", "pico_right_target"): IDENTITY}, "the robot frame base is not in TF"),
        (WITH_TOOL, {("base", "b"): IDENTITY}, "the end effector tool is not in TF"),
        (
            WITH_TOOL,
            {("base", "a"): IDENTITY, ("b", "tool"): IDENTITY},
            "base and tool are not connected in TF",
        ),
        (
            WITH_TOOL,
            {("base", "tool"): IDENTITY, ("tool", "base"): IDENTITY},
            "TF has a loop at base",
        ),
        (WITH_TOOL, {("base", "tool"): IDENTITY}, "tool is outside the workspace box"),
    ],
)
def test_what_tf_lacks_is_named_and_a_new_press_is_needed(parameters, links, line):
    teleop = Teleop(WITH_HOME | parameters)
    good, teleop.links = teleop.links, links
    teleop.move(frames=200, grip=0)
    assert [e.detail for e in teleop.events("warning")] == [f"no right_target: {line}"]
    teleop.move()
    assert [e.detail for e in teleop.events("no_target")] == [f"right_target: {line}"]
    assert teleop.message() == teleop.go_home()[1] == f"no right_target: {line}"
    assert line in teleop.chain.shortfall(teleop.host.now)
    teleop.links = good | {("world", "base"): IDENTITY}
    teleop.move()
    assert teleop.targets == []
    teleop.move(grip=0)
    teleop.move()
    assert len(teleop.targets) == 46


@pytest.mark.parametrize("homing", [False, True])
def test_the_target_stops_when_the_robots_tf_does(homing):
    teleop = Teleop(WITH_HOME | WITH_TOOL)
    teleop.move()
    last_tf, teleop.links = teleop.host.now, {}
    if homing:
        teleop.go_home()
    teleop.move(frames=180)
    assert teleop.targets[-1].stamp - last_tf <= 0.56e9
    assert "from base to tool is out of date" in teleop.message()


def test_an_arm_just_beyond_a_wall_can_be_driven_back():
    teleop = Teleop(WITH_TOOL)
    teleop.links = {("base", "tool"): (0.5, 0, 0.605, *DOWN.as_quat())}
    teleop.move(by=(0, -0.1, 0))
    teleop.assert_at((0.5, 0, 0.5))
    teleop.assert_within_limits()


@pytest.mark.parametrize(
    ("parameters", "line"),
    [
        (
            WITH_HOME | {"right_home_xyz": (0.4, 0, 0.9)},
            "right_home_xyz: .* outside the workspace box: z is 0.9",
        ),
        (
            {"clutch": True, "workspace_min": LOW},
            "left_home_xyz: .* outside the workspace box: x is 0 ",
        ),
        (WITH_HOME | {"workspace_min": (0, 1, 0)}, "above pico.workspace_max in y"),
        (ROBOT, "a target needs a start"),
        (WITH_HOME | {"clutch": False}, "needs pico.clutch"),
        (ROBOT | {"left_home_xyz": HOME}, "left_home_rpy_deg go together"),
        (WITH_TOOL | {"robot_frame": ""}, "right_end_effector: needs pico.robot_frame"),
        (WITH_TOOL | {"robot_frame": "tool"}, "the same as pico.robot_frame"),
        (WITH_TOOL | {"left_servo_topic": "a"}, "left_servo_topic: needs pico.left_end_effector"),
        (
            WITH_TOOL
            | {"left_end_effector": "t", "left_servo_topic": "a", "right_servo_topic": "/a"},
            "right_servo_topic: /a is already published",
        ),
        (
            WITH_TOOL | {"right_servo_topic": "pico/right_controller"},
            "right_servo_topic: .* already",
        ),
        (WITH_HOME | {"max_speed": 0}, "max_speed: expected 0.001 to 10 m/s"),
    ],
)
def test_parameters_that_do_not_fit_together(parameters, line):
    with pytest.raises(InputError, match=line):
        Headset(**parameters)


UPSETS = {
    "jump": lambda t: t.move(by=(0.73, 0, 0), frames=1),
    "flip": lambda t: t.move(turn=(0, 0, 90), frames=1),
    "zero": lambda t: t.send(1, **{HAND: row(0, 0, 0)}),
    "late": lambda t: t.send(1, t.host.now - 10**9, **{HAND: row(1, 1, 1)}),
    "gap": lambda t: t.wait(15),
    "stall": lambda t: t.wait(40),
    "release": lambda t: t.move(by=(0.1, 0.1, 0), frames=5, grip=0),
    "home": lambda t: t.go_home(),
    "recentre": lambda t: (
        t.send(1, head=row(0.5, 0.1, 0, (0, 70, 0))),
        t.chain.services["pico/recentre"](t.host.now),
    ),
}
swings = st.tuples(*[st.floats(-0.6, 0.6)] * 3, *[st.floats(-150, 150)] * 3)


@settings(max_examples=40, derandomize=True)
@given(st.lists(swings | st.sampled_from(list(UPSETS)), min_size=4, max_size=14))
def test_whatever_happens_the_target_keeps_its_limits(actions):
    teleop = Teleop(WITH_HOME, clutch_scale=2)
    teleop.move(frames=2)
    for action in actions:
        if action in UPSETS:
            UPSETS[action](teleop)
        else:
            teleop.move(action[:3], action[3:], frames=25)
    teleop.assert_within_limits()


@pytest.mark.parametrize("upset", ["jump", "flip", "zero", "late", "stall"])
def test_a_limited_target_does_not_slew_after_a_loss(upset):
    teleop = Teleop(WITH_HOME, max_speed=0.1)
    teleop.move(by=(0.2, 0, 0))
    UPSETS[upset](teleop)
    stopped_at = teleop.targets[-1].pose.p
    for grip in (1, 0, 1):
        teleop.move(grip=grip)
    teleop.assert_at(stopped_at)
    assert stopped_at[1] > -0.06


def test_a_gap_in_the_packets_makes_no_step():
    teleop = Teleop(WITH_HOME, max_speed=0.1)
    teleop.move(by=(0.1, 0, 0), frames=9)
    teleop.wait(18)
    teleop.hand[0] += 0.1
    teleop.move(frames=180)
    teleop.assert_within_limits(0.1)
    teleop.assert_at((0.4, -0.2, 0.3))


@pytest.mark.parametrize("seed", range(5))
def test_the_target_keeps_its_relation_to_a_hand_that_moves_during_holes(seed):
    teleop, random = Teleop(WITH_HOME), np.random.default_rng(seed)
    teleop.move(frames=12)
    for _ in range(10):
        # Out in a hole, at up to 1 m/s and 300°/s, and back in sight.
        frames = int(random.integers(8, 20))
        motion = np.array([*random.uniform(0.3, 0.55, 3), 0, random.uniform(100, 300), 0])
        motion *= frames / 90
        teleop.wait(frames)
        teleop.hand += motion
        teleop.move(-motion[:3], -motion[3:], frames=60)
    teleop.move(frames=90)
    assert teleop.targets[-1].stamp == teleop.host.now
    teleop.assert_at(HOME)
    teleop.assert_within_limits()


@pytest.mark.parametrize("step", [{"by": (0.08, 0, 0)}, {"turn": (0, 40, 0)}])
def test_a_step_that_no_hand_makes_lets_go(step):
    teleop = Teleop(WITH_HOME)
    teleop.move()
    teleop.move(frames=1, **step)
    teleop.move(by=(0.1, 0, 0))
    teleop.assert_at(HOME)
    assert "press the grip again" in teleop.events("no_target")[0].detail
    teleop.move(grip=0)
    teleop.move(by=(0.1, 0, 0))
    teleop.assert_at((0.4, -0.1, 0.3))


def test_going_home_does_not_step_back_to_an_arm_that_lags():
    teleop = Teleop(WITH_HOME | WITH_TOOL)
    teleop.move(by=(0.2, 0, 0))
    for _ in range(2):
        teleop.go_home()
        teleop.move(frames=10)
    teleop.assert_within_limits()
