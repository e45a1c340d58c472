"""Steps of the computer's clock, measured against one that never steps. Times are in ms."""

import pytest

from vins_mission_tf.clocks import ComputerClock

EPOCH, MS = 1_700_000_000_000, 10**6


def steady(*readings):
    """Each is the computer's time, and the monotonic time at which we are handed it."""
    clock, times = ComputerClock(), []
    for now, monotonic in readings:
        clock.monotonic = lambda monotonic=monotonic: (5000 + monotonic) * MS
        times.append(clock.steady((EPOCH + now) * MS) // MS - EPOCH)
    return times, clock.last_step and clock.last_step.size // MS


@pytest.mark.parametrize("step", [200, 2000, 3_600_000, -200, -2000, -3_600_000])
def test_a_step_is_taken_out_exactly(step):
    assert steady((0, 0), (10, 10), (20 + step, 20), (30 + step, 30)) == ([0, 10, 20, 30], step)


def test_a_long_pause_of_our_process_is_no_step():
    assert steady((0, 0), (60_000, 60_000)) == ([0, 60_000], None)


def test_a_step_during_a_pause_leaves_the_pause():
    assert steady((0, 0), (5000, 3000), (5010, 3010)) == ([0, 3000, 3010], 2000)


def test_a_slow_caller_is_no_step():
    assert steady((0, 0), (10, 400), (410, 410), (420, 420)) == ([0, 10, 410, 420], None)


def test_a_slow_caller_whose_time_another_has_overtaken_is_no_step():
    assert steady((0, 0), (300, 300), (10, 301), (310, 310))[0][-1] == 310
