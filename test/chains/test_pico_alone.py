"""What one operator can do with the trigger and the buttons."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from support.hand import HOME, WITH_HOME, WITH_TOOL, Teleop
from support.headset import HAND, Headset, row
from vins_mission_tf.errors import InputError

GRIPPER = {
    "right_gripper_topic": "/fingers",
    "right_gripper_open": [0.04, -0.04],
    "right_gripper_closed": [0.0, 0.0],
}
EPISODES = {
    "start_episode_button": "right_primary",
    "keep_episode_button": "right_secondary",
    "discard_episode_button": "right_menu",
}


def hold(teleop, frames=20, grip=0, **buttons):
    teleop.buttons = buttons
    teleop.move(frames=frames, grip=grip)


def press(teleop, name, frames=5):
    for buttons in ({}, {name: True}, {}):
        hold(teleop, frames, **buttons)


def repeat(teleop, frames, pose=None):
    for n in range(frames):
        teleop.tf(teleop.links)
        teleop.send(0, **{HAND: pose(n) if pose else row(*teleop.hand[:3])})


LOSSES = {
    "zero": lambda t: repeat(t, 60, lambda n: row(0, 0, 0)),
    "repeated": lambda t: repeat(t, 60),
    "frozen": lambda t: repeat(t, 60, lambda n: row(*t.hand[:3], (0, n / 9, 0))),
    "jump": lambda t: t.move(by=(0.6, 0, 0), frames=1),
    "late": lambda t: t.send(0, header=t.host.now - 10**9, **{HAND: row(*t.hand[:3])}),
    "stall": lambda t: t.wait(40),
    "no buttons": lambda t: t.move(grip=None),
}


def test_the_trigger_moves_each_joint_from_open_to_closed():
    teleop = Teleop(WITH_HOME | GRIPPER)
    hold(teleop)
    assert teleop.sent["/fingers"] == []
    for trigger, finger in ((0.25, 0.03), (1.0, 0.0), (7.0, 0.0), (0.5, 0.02), (0.0, 0.04)):
        hold(teleop, trigger=trigger)
        assert_allclose(teleop.sent["/fingers"][-1], (finger, -finger), atol=1e-12)


@pytest.mark.parametrize("loss", LOSSES)
def test_a_lost_controller_reads_as_released_but_the_gripper_holds(loss):
    teleop = Teleop(WITH_HOME | GRIPPER)
    hold(teleop, trigger=0.75)
    teleop.buttons = {}
    LOSSES[loss](teleop)
    hold(teleop, 90)
    hold(teleop, trigger=0.5)
    assert_allclose(np.array(teleop.sent["/fingers"])[:, 0], 0.01)
    assert teleop.chain.status(teleop.host.now).values["right_gripper"] == "holding"
    hold(teleop, trigger=0.72)
    hold(teleop)
    assert teleop.sent["/fingers"][-1] == [0.04, -0.04]


def test_by_default_the_buttons_and_the_trigger_do_nothing():
    teleop = Teleop(WITH_HOME)
    hold(teleop)
    hold(teleop, 200, trigger=1.0, primary=True, secondary=True, menu=True, stick_click=True)
    assert teleop.host.events == []
    assert {name for name, sent in teleop.sent.items() if sent} == {
        *(HAND, "right_joy", "/tf", "/diagnostics")
    }


def test_home_needs_a_hold_of_one_second_and_acts_once():
    teleop = Teleop(WITH_HOME, home_button="right_stick_click")
    teleop.move(by=(0.1, 0, 0))
    for _ in range(2):
        hold(teleop, 1)
        hold(teleop, 87, stick_click=True)
    assert teleop.events("home") == []
    hold(teleop, 300, stick_click=True)
    assert len(teleop.events("home")) == 1
    teleop.assert_at(HOME)


@pytest.mark.parametrize("unseen", ["start", "stall", "late"])
def test_a_press_that_was_not_seen_to_begin_does_nothing(unseen):
    teleop = Teleop(WITH_HOME, home_button="right_primary")
    if unseen != "start":
        hold(teleop)
        hold(teleop, 60, primary=True)
        LOSSES[unseen](teleop)
    hold(teleop, 200, primary=True)
    assert teleop.events("home") == []


def test_episodes_are_started_kept_and_discarded():
    teleop = Teleop(WITH_HOME | EPISODES)
    for name in ("secondary", "primary", "primary", "secondary", "primary", "menu"):
        press(teleop, name)
    marks = ["1 started", "1 kept", "2 started", "2 discarded"]
    assert list(map(str, teleop.sent["episode"])) == marks
    assert [event.detail for event in teleop.events("episode")] == marks
    assert [event.detail for event in teleop.events("refused")] == [
        "keep_episode: no episode has been started",
        "start_episode: keep or discard episode 1 first",
    ]


@pytest.mark.parametrize("loss", [*LOSSES, "no TF", "clutch"])
def test_a_loss_spoils_its_episode_and_no_other(loss):
    teleop = Teleop(WITH_TOOL | EPISODES)
    press(teleop, "primary", 20)
    if loss == "no TF":
        links, teleop.links = teleop.links, {}
        hold(teleop, 60)
        teleop.links = links
    elif loss == "clutch":
        teleop.move(by=(0.08, 0, 0), frames=1)
    else:
        LOSSES[loss](teleop)
    hold(teleop, 30)
    for name in ("secondary", "primary", "secondary"):
        press(teleop, name, 20)
    assert [bool(mark.problem) for mark in teleop.sent["episode"]] == [False, True, False, False]
    assert len(teleop.events("spoiled")) == 1


def test_the_loss_of_a_controller_that_drives_nothing_spoils_nothing():
    teleop = Teleop(WITH_HOME | EPISODES)
    teleop.send(left_controller=row(1, 1, 1))
    press(teleop, "primary", 20)
    press(teleop, "secondary")
    assert "left_controller is lost" in teleop.message()
    assert str(teleop.sent["episode"][-1]) == "1 kept"


@pytest.mark.parametrize("grip", [0, None])
def test_a_client_that_sends_no_buttons_is_named(grip):
    teleop = Teleop(WITH_HOME)
    teleop.move(frames=800, grip=grip)
    assert teleop.events("warning") == []
    teleop.move(frames=200, grip=grip)
    assert "the client sends none" in teleop.events("warning")[0].detail
    teleop.move(grip=1)
    assert teleop.message() == f"tracking {HAND}"


def test_those_who_only_want_poses_are_not_asked_for_buttons():
    headset = Headset()
    headset.sweep(0, 1, frames=1000)
    assert headset.message() == f"tracking {HAND}"


def test_the_floor_is_at_the_lower_controller_and_a_recentre_keeps_it():
    headset = Headset(floor_button="right_primary", recentre_button="right_secondary")

    def click(name, left_height):
        for n, buttons in enumerate([{}] * 30 + [{name: True}, {}]):
            headset.buttons, left = buttons, row(0.2, left_height(n), -0.3)
            poses = {"head": row(0.5, 0.1, n / 1e9), HAND: row(0.3, -0.3, n / 1e9)}
            headset.send(0, left_controller=left, **poses)
        return headset.positions("head")[-1]

    assert_allclose(click("primary", lambda n: -0.2 + n / 1e9), (0, -0.5, 0.1), atol=1e-6)
    assert_allclose(click("primary", lambda n: -1.6 + n / 1e9), (0, -0.5, 1.7), atol=1e-6)
    assert headset.positions("left_controller")[-1, 2] == pytest.approx(0, abs=1e-6)
    assert_allclose(click("secondary", lambda n: -1.6 + n / 1e9), (0, 0, 1.7), atol=1e-6)
    assert_allclose(click("primary", lambda n: -1.55), (0, 0, 1.7), atol=1e-6)
    first, second = (event.detail for event in headset.events("refused"))
    assert ("0.5 m below the head" in first, "is not tracked" in second) == (True, True)


@pytest.mark.parametrize("lag", [-1, 0, 2])
@pytest.mark.parametrize("head_first", [True, False])
def test_an_idle_controller_that_copies_the_head_is_lost(lag, head_first):
    headset = Headset(clutch=True)
    headset.sweep(0.1, 0.2, grip=0)

    def head(n):
        return row(0.1 * np.sin(n / 50), 0.1, 0.0, (0, n / 9, 0))

    for n in range(270):
        poses = [("head", head(n)), (HAND, head(n - lag))]
        headset.send(n // 45 % 2, **dict(poses if head_first else poses[::-1]))
    assert (len(headset.sent[HAND]), headset.sent["right_target"]) == (45, [])
    assert (len(headset.sent["head"]), "copies the head" in headset.message()) == (270, True)


def test_a_script_may_give_the_head_and_a_controller_one_pose():
    headset = Headset()
    for _ in range(45):
        headset.send(head=row(1, 2, 3), **{HAND: row(1, 2, 3)})
    assert len(headset.sent[HAND]) == 45


@pytest.mark.parametrize(
    ("parameters", "line"),
    [
        ({"right_gripper_topic": "a"}, "goes with pico.right_gripper_open"),
        (GRIPPER | {"right_gripper_closed": 0.0}, "a position for each joint"),
        (GRIPPER | {"right_gripper_topic": "pico/head"}, "already published"),
        (GRIPPER | {"right_gripper_topic": "pico/right_joy"}, "already published"),
        ({"home_button": "left_menu"}, "home_button: needs pico.clutch"),
        (WITH_HOME | EPISODES | {"home_button": "right_menu"}, "is home's too"),
        ({"floor_button": "A"}, "expected one of none, left_primary"),
    ],
)
def test_buttons_and_grippers_that_do_not_fit(parameters, line):
    with pytest.raises(InputError, match=line):
        Headset(**parameters)
