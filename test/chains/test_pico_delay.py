"""Late poses are lost poses."""

import math

import numpy as np
import pytest

from support.headset import HAND, Headset, row
from support.scene import stamp
from vins_mission_tf.vr_samples import Buttons, VrPacket

YEAR = 3e7


def play(headset, duration, lag, field="clock", grip=1):
    """`lag` gives the seconds by which the source's time is behind, from the seconds played."""
    start = headset.frame
    for n in range(1, round(duration * 90) + 1):
        sent = stamp((start + n) / 90) - round(lag(n / 90) * 1e9)
        hand = row(0.3 + 0.1 * math.sin((start + n) / 90), 1.2, -0.4)
        headset.send(grip, **{field: sent, HAND: hand})


@pytest.mark.parametrize(
    ("field", "offset"),
    [("clock", 0), ("clock", 7), ("clock", -YEAR), ("header", 0), ("header", -3), ("header", YEAR)],
)
def test_a_controller_that_falls_behind_is_lost_within_a_second(field, offset):
    headset = Headset(clutch=True)
    play(headset, 1, lambda t: offset, field)
    play(headset, 24, lambda t: offset + 0.25 * t, field)
    assert 90 + 45 < len(headset.sent[HAND]) == len(headset.sent["right_target"]) < 90 + 60
    assert headset.message() == f"{HAND} is lost: its poses are late"
    assert headset.sent["right_joy"][-1].buttons == Buttons()

    driven = len(headset.sent["right_target"])
    play(headset, 2, lambda t: offset + max(6 - 6 * t, 0), field)
    assert headset.message() == f"tracking {HAND}"
    assert len(headset.sent["right_target"]) == driven
    play(headset, 0.1, lambda t: offset, field, grip=0)
    play(headset, 0.1, lambda t: offset, field)
    assert len(headset.sent["right_target"]) == driven + 9
    assert len(headset.events("tracking_lost")) == 1


@pytest.mark.parametrize(("shared_clock", "published"), [(True, 0), (False, 90)])
def test_a_header_that_is_late_from_the_start(shared_clock, published):
    headset = Headset(shared_clock=shared_clock)
    play(headset, 1, lambda t: 6, "header")
    assert len(headset.sent[HAND]) == published
    if published:
        values = headset.chain.status(headset.host.now).values
        assert values["/pico/source delay"] == "0.000 s (growth only)"


def test_the_backlog_after_a_stall_is_not_published():
    headset = Headset()
    play(headset, 1, lambda t: 0)
    headset.wait(6 * 90)
    play(headset, 10, lambda t: 6)
    assert len(headset.sent[HAND]) == 90


def test_jitter_and_the_drift_of_a_clock_are_not_lateness():
    headset, random = Headset(), np.random.default_rng(1)
    for n in range(10_000):
        headset.wait(17)
        lag = 150e-6 * headset.frame / 90 + random.uniform(0, 0.1)
        headset.send(clock=stamp(headset.frame / 90 - lag), **{HAND: row(0.3, 1 + n % 2 / 99, 0)})
    assert len(headset.sent[HAND]) == 10_000


@pytest.mark.parametrize("step", [-3600, -1, 1, 3600])
def test_a_step_of_the_headsets_clock_costs_a_packet_at_most_and_hides_no_lag(step):
    headset = Headset()
    play(headset, 1, lambda t: 0)
    play(headset, 1, lambda t: step)
    assert len(headset.sent[HAND]) >= 179
    play(headset, 1, lambda t: step + 0.25 * t)
    assert "late" in headset.message()


def test_setting_the_headsets_clock_back_does_not_end_a_lag():
    headset = Headset()
    play(headset, 4, lambda t: 0.25 * t)
    play(headset, 1, lambda t: 100)
    assert "late" in headset.message()


def test_a_step_of_our_own_clock_is_not_lateness():
    steady = iter(range(0, 10**12, 10**9 // 90))
    headset = Headset(steady_clock=steady.__next__)
    play(headset, 1, lambda t: 0)
    headset.wait(3600 * 90)
    play(headset, 1, lambda t: 3600)
    assert len(headset.sent[HAND]) == 180


def test_late_buttons_let_go_although_the_poses_are_on_time():
    headset = Headset(sdk=False, clutch=True)
    ports = {port.topic: port for port in headset.chain.inputs}
    for n in range(180):
        headset.wait(1)
        now = headset.host.now
        sent = now - n * 10**9 // 360
        ports["/vr/right_joy"].deliver(VrPacket(sent, {}, {"right": Buttons(grip=1)}, sent), now)
        hand = {HAND: row(0.3 + n / 999, 1, 0)}
        ports[f"/vr/{HAND}"].deliver(VrPacket(now, hand, {}, now), now)
    assert (len(headset.sent[HAND]), 45 < len(headset.sent["right_target"]) < 60) == (180, True)
    assert "the buttons are late (/vr/right_joy)" in headset.message()


def test_a_delay_near_the_limit_is_one_loss():
    headset = Headset()
    play(headset, 1, lambda t: 0)
    play(headset, 5, lambda t: min(0.5 * t, 0.15 + 0.02 * math.sin(9 * t)))
    assert len(headset.events("tracking_lost")) == 1


def test_a_lasting_delay_is_never_taken_for_drift():
    headset = Headset()
    play(headset, 1, lambda t: 0)
    for _ in range(400):
        headset.wait(9 * 90)
        play(headset, 0.02, lambda t: 0.3)
    assert len(headset.sent[HAND]) == 90


def test_one_late_pose_lets_go_although_the_buttons_are_on_time():
    headset = Headset(clutch=True)
    play(headset, 1, lambda t: 0, "header")
    headset.send(header=headset.host.now - 10**9, **{HAND: row(0.38, 1.2, -0.4)})
    play(headset, 1, lambda t: 0, "header")
    assert (len(headset.sent[HAND]), len(headset.sent["right_target"])) == (180, 90)


def test_a_press_that_arrives_late_does_not_take_hold_afterwards():
    headset = Headset(clutch=True)
    play(headset, 1, lambda t: 0, grip=0)
    play(headset, 1, lambda t: 0.25 * t, grip=0)
    play(headset, 1 / 90, lambda t: 0.25)
    play(headset, 1, lambda t: 0)
    assert (headset.message(), headset.sent["right_target"]) == (f"tracking {HAND}", [])
