"""What an input learns from its stamps."""

import pytest

from vins_mission_tf.geometry import Pose
from vins_mission_tf.ports import StampedInput
from vins_mission_tf.samples import SECOND, StampedPose


@pytest.mark.parametrize("times", [(0, 3, 3.1, 3.2), (0, 0.1, 3.1, 3.2), (0, 0.1, 0.2, 3.2)])
def test_an_early_gap_is_not_taken_for_the_period(times):
    port = StampedInput("vins.topic", "/odometry", StampedPose, lambda sample, now: None)
    for time in times:
        stamp = round((1000 + time) * SECOND)
        port.deliver(StampedPose(stamp, Pose()), stamp)
    assert port.period / SECOND == pytest.approx(0.1, rel=0.1)
