"""Someone else's aircraft and controller fly a circle at 2 m/s on `mission/fast_odometry`."""

import numpy as np
import pytest

pytest.importorskip("rotorpy", reason="needs RotorPy; scripts/test installs it in .bench/venv")

from support.closed_loop import END, FAULT, ClosedLoop, Fault
from support.scene import seconds

# The controller's own error: it has no integrator, and knows nothing of the air's drag.
TRACKING = 0.2  # m


@pytest.mark.parametrize(
    ("seed", "fault", "worst_m", "silence_s"),
    [
        pytest.param(1, Fault(), TRACKING, 0.02, id="healthy"),
        pytest.param(2, Fault(jump_m=3), 0.3, 0.5, id="jump"),
        # Held level for a second, the aircraft leaves the circle by about 0.7 m.
        pytest.param(3, Fault(silence_s=1), 1.0, 1.5, id="stall"),
        pytest.param(4, Fault(silence_s=1, restarts=True), 1.0, 1.5, id="restart"),
    ],
)
def test_the_aircraft_ends_on_its_circle(seed, fault, worst_m, silence_s):
    loop = ClosedLoop(fault, seed)
    times, errors = loop.fly()
    poses = [seconds(pose.stamp) for pose in loop.run.sent["fast_odometry"]]
    gap = np.diff([*poses, END]).max()
    print(f"worst {errors.max():.2f} m, at the end {errors[-1]:.2f} m, silent for {gap:.2f} s")
    assert errors[times < FAULT].max() < TRACKING
    assert errors.max() < worst_m
    assert errors[times > END - 1].max() < 0.3
    assert gap < silence_s
    assert len(loop.run.events("latch")) == 1
