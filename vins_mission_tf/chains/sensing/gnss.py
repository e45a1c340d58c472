"""A GNSS receiver's velocity: its own where the link carries it, or else that of its fixes."""

import math

from ...clocks import ComputerClock
from ...samples import SECOND, Fix, GroundSpeed
from ...settings import Settings
from ...settings.odometry import witness_topics
from ..history import History
from .autopilot_input import autopilot_input

METRES_PER_DEGREE = 111_195.0
# A receiver that owns up to more than this is indoors, or as good as.
MAX_ERROR = 10.0  # m
# Receivers send at 1 Hz or more.
MAX_INTERVAL = 3 * SECOND // 2


class GnssReceiver:
    def __init__(self, settings: Settings, clock: ComputerClock) -> None:
        self.velocities: History[GroundSpeed] = History()
        topics = witness_topics(settings)
        self.fixes = autopilot_input(
            settings, "gnss.topic", topics.fix, Fix, self._on_fix, {}, clock
        )
        self._speeds = autopilot_input(
            settings,
            "the GNSS velocity",
            topics.ground_speed,
            GroundSpeed,
            self._on_speed,
            {},
            clock,
        )
        self.fixes.optional, self._speeds.optional = settings.gnss.topic is None, True
        self.inputs = self.fixes, self._speeds
        self._good: Fix | None = None

    def _on_fix(self, fix: Fix, now: int) -> None:
        last, self._good = self._good, fix if fix.place and fix.accuracy < MAX_ERROR else None
        if not (self._good and fix.place) or self._speeds.heard_within(MAX_INTERVAL, now):
            return
        if fix.velocity:
            self.velocities.add(GroundSpeed(fix.stamp, fix.velocity))
        elif last and last.place and fix.stamp - last.stamp < MAX_INTERVAL:
            per_degree = METRES_PER_DEGREE * SECOND / (fix.stamp - last.stamp)
            east = math.remainder(fix.place[1] - last.place[1], 360) * per_degree
            north = (fix.place[0] - last.place[0]) * per_degree
            velocity = east * math.cos(math.radians(fix.place[0])), north
            self.velocities.add(GroundSpeed((last.stamp + fix.stamp) // 2, velocity))

    def _on_speed(self, speed: GroundSpeed, now: int) -> None:
        # MAVROS sends a velocity even without a fix.
        if self._good and self.fixes.heard_within(MAX_INTERVAL, now):
            self.velocities.add(speed)
