"""What the aircraft is doing: resting, on the ground, parked, or flying."""

from enum import Enum, auto

from ...samples import SECOND
from ...settings.mission import Latch
from .odometry import OdometrySource
from .rest import RestWindow
from .sensors import Sensors

# A hover can pass the rest test for a second, but not for this long.
LONG_REST = 4 * SECOND


class Stillness(Enum):
    """Of the odometry, over the last window."""

    UNKNOWN = auto()
    MOVING = auto()
    FROZEN = auto()
    RESTING = auto()


class Activity:
    def __init__(self, settings: Latch, sensors: Sensors, source: OdometrySource) -> None:
        self._sensors, self.window = sensors, RestWindow(settings, source.poses)
        self.stillness, self.motion = Stillness.UNKNOWN, ""
        """`motion` says how it moves."""

    @property
    def resting(self) -> bool:
        """By the odometry alone. A very good hover rests too."""
        return self.stillness is Stillness.RESTING

    def judge(self, stamp: int, now: int) -> None:
        """From the window that ends at `stamp`."""
        self.stillness, poses = Stillness.UNKNOWN, self.window.ending_at(stamp)
        if not poses:
            return
        self.motion, tail = self.window.motion(poses), [X for _, X in poses[len(poses) // 2 :]]
        if self.motion:
            self.stillness = Stillness.MOVING
        elif tail.count(tail[0]) == len(tail) and self._sensors.shaken(now):
            self.stillness = Stillness.FROZEN
        else:
            self.stillness = Stillness.RESTING
        self._sensors.report_rest(stamp, self.resting)

    def landed(self, now: int) -> bool | None:
        """The autopilot's word: disarmed, or its landed flag. None where it says neither."""
        armed = self._sensors.arming.armed(now)
        return self._sensors.arming.landed(now) or (None if armed is None else not armed)

    def on_ground(self, now: int) -> bool:
        """Even where the autopilot does not tell."""
        landed = self.landed(now)
        if landed is not None or not self.resting:
            return bool(landed)
        if any(imu.block for imu in self._sensors.imus) and not self._sensors.shaken(now):
            return True
        poses = self.window.ending_at(self.window.newest, LONG_REST)
        return bool(poses) and not self.window.motion(poses)

    def parked_since(self, rest: int, now: int) -> bool:
        """Whether it still stands where it rested then: not airborne, with quiet IMUs."""
        quiet = self.landed(now) is not False and not self._sensors.shaken(now)
        return quiet and self._sensors.still_since(rest, now)

    def has_imu(self, now: int) -> bool:
        return any(imu.works(now) for imu in self._sensors.imus)

    def flying(self, now: int) -> bool:
        """Under power, and not known to be on the ground."""
        landed = self.landed(now)
        return self._sensors.shaken(now) if landed is None else not landed
