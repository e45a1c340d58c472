"""Static pressure as a height, with an unknown offset."""

import math
from typing import NamedTuple

from ...clocks import ComputerClock
from ...samples import Pressure
from ...settings import Settings
from ...settings.odometry import witness_topics
from ..history import History
from .autopilot_input import autopilot_input

# The pressure of air at 15 °C falls by a factor of e over this height.
SCALE_HEIGHT = 8434.0  # m


class Height(NamedTuple):
    stamp: int
    metres: float


class Barometer:
    def __init__(self, settings: Settings, clock: ComputerClock) -> None:
        self.heights: History[Height] = History()
        topic = witness_topics(settings).pressure
        self.input = autopilot_input(
            settings, "barometer.topic", topic, Pressure, self._on_pressure, {}, clock
        )
        self.input.optional = settings.barometer.topic is None

    def _on_pressure(self, sample: Pressure, now: int) -> None:
        self.heights.add(Height(sample.stamp, -SCALE_HEIGHT * math.log(sample.pressure)))
