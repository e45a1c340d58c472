"""An aircraft that is picked up and turned about by hand, as docs/first-flight.md asks."""

import math
import random
from dataclasses import dataclass

from vins_mission_tf.geometry import Pose, Rotation
from vins_mission_tf.offline.simulation import Flight


@dataclass
class Waving(Flight):
    """`angles_deg` are the sizes of roll, pitch and yaw; the hand itself moves by `travel` m."""

    motion: str = "rest"
    angles_deg: tuple = (30, 30, 30)
    travel: float = 0.1
    hertz: float = 0.8
    pitch_deg: float = 0.0

    def __post_init__(self):
        super().__post_init__()
        uniform = random.Random(self.seed).uniform
        self._swings = [
            (math.tau * self.hertz * uniform(0.6, 1.2), uniform(0, math.tau)) for _ in range(6)
        ]
        self._hand = tuple(uniform(-0.15, 0.15) for _ in range(3))

    def pose(self, t):
        lifted = self.airborne(t)
        swings = [lifted * math.sin(speed * t + phase) for speed, phase in self._swings]
        roll, pitch, yaw = (
            size * swing for size, swing in zip(self.angles_deg, swings, strict=False)
        )
        R_AB = Rotation.from_yaw(self.start_yaw) @ Rotation.from_rpy_deg(
            roll, pitch + self.pitch_deg, yaw
        )
        return Pose(tuple(self.travel * swing for swing in swings[3:]), R_AB) @ Pose(self._hand)
