"""`Teleop`, as a simulator's loop calls it: at 500 Hz, with a headset at 90 Hz."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from vins_mission_tf import Pose, Teleop


class Simulation:
    def __init__(self, **parameters):
        self.teleop, self.tool, self.steps = Teleop(**parameters), Pose((0.4, 0.0, 0.3)), 0

    def run(self, seconds, height, grip=1.0, trigger=0.0, stalled=False):
        """Returns the last target. `height` is the hand's, from the headset's time."""
        for _ in range(round(seconds * 500)):
            if not stalled:
                self.packet = self.steps * 90 // 500
            t = self.packet / 90
            hand = [0.3 * (height(t) != 0), height(t), 0, 0, 0, 0, 1]
            stamp = 10**18 + round(t * 1e9)
            target = self.teleop.update(self.steps / 500, stamp, hand, grip, self.tool, trigger)
            self.tool, self.steps = target or self.tool, self.steps + 1
        return target


def test_the_target_follows_within_the_limits():
    simulation = Simulation(max_speed=0.1, workspace_max=np.array([1, 1, 0.45]))
    assert simulation.run(0.1, lambda t: 1 + 0.2 * t, grip=0) is None
    assert_allclose(simulation.run(1, lambda t: 1 + 0.2 * t).p, (0.4, 0, 0.4), atol=0.003)
    assert_allclose(simulation.run(1, lambda t: 1 + 0.2 * t).p, (0.4, 0, 0.45))


@pytest.mark.parametrize(("stalled", "reason"), [(False, "exactly zero"), (True, "stalled")])
def test_a_loss_stops_the_arm_and_holds_the_gripper(stalled, reason):
    simulation = Simulation()
    assert simulation.run(0.5, lambda t: 1 + 0.1 * t, trigger=1.0)
    assert simulation.run(0.4, lambda t: 0, stalled=stalled) is None
    assert reason in simulation.teleop.problem
    assert simulation.run(0.5, lambda t: 1 + 0.1 * t) is None
    assert (simulation.teleop.problem, simulation.teleop.gripper) == ("", 1.0)
    simulation.run(0.1, lambda t: 1 + 0.1 * t, grip=0)
    assert simulation.run(0.1, lambda t: 1 + 0.1 * t)


def test_bad_input_is_a_value_error():
    with pytest.raises(ValueError, match="max_speed"):
        Teleop(max_sped=1)
    with pytest.raises(ValueError, match="NaN"):
        Teleop().update(0, 1, [1, 1, 1, 0, 0, 0, 1], np.nan, Pose())
    with pytest.raises(ValueError, match="NaN"):
        Teleop().update(0, 1, [1, 1, 1, 0, 0, 0, 1], 1, Pose((np.nan, 0, 0)))
