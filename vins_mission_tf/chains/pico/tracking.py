"""Decides whether a device is tracked. A lost device usually still sends valid-looking poses."""

from collections import deque
from collections.abc import Sequence
from enum import Enum
from math import acos, cos, degrees, dist, hypot, radians

from ...samples import SECOND, Row
from .events import Report, VrEvent
from .losses import Losses

# Each is about 20 packets at a headset's 72 to 90 Hz.
STALL_NS = SECOND // 4  # without a packet
MAX_REPEAT_NS = SECOND // 4  # with exactly the same pose
RECOVERY_NS = SECOND // 4  # of good poses, before a lost device is published again

# From one packet to the next, a device may move by a margin plus a rate times the interval.
STEP_MARGIN = 0.05  # m: twice the largest ordinary step in a recording of trackers
MAX_SPEED = 6.0  # m/s: a fast swing of the arm
TURN_MARGIN = radians(30)  # trackers correct their orientation by this much in fast motion
MAX_TURN_RATE = radians(2000)  # rad/s: the range of a consumer gyro
MAX_TURN = radians(80)  # so that a quarter turn is a jump at every packet rate
MIN_INTERVAL_S, MAX_INTERVAL_S = 0.01, 0.05  # packets come in bursts, and some are lost

FROZEN_PACKETS = 3  # with the same position and a new orientation: only the gyro still works
NOISY_PACKETS = 10  # in a row with a new position: this is a real sensor
HEAD_PACKETS = 4  # by which a copy of the head's position may be out of step with it
MAX_DISTANCE = 1e4  # m: beyond this, the numbers are garbage
MIN_NORM, MAX_NORM = 0.9955, 1.0045  # tf2 refuses a quaternion further from unit length
_ORIGIN = [0.0, 0.0, 0.0]


class Fault(Enum):
    """Why a device is lost, in the words of its status message."""

    STALLED = "the link has stalled"
    LATE = "its poses are late"
    INACTIVE = "it is not active"
    INVALID = "it sends no valid pose"
    ZERO = "its position is exactly zero"
    FROZEN = "its position is frozen"
    REPEATING = "its pose is repeated exactly"
    AT_HEAD = "it is idle, and copies the head"
    JUMPED = "it jumped"


# These say nothing against the tracking itself, so the first good pose ends them.
_LINK_FAULTS = (Fault.STALLED, Fault.LATE)


class Tracking:
    """One device. `fault` is None while its poses may be published. A controller has a `head`."""

    def __init__(self, name: str, report: Report, is_tracker: bool = False) -> None:
        self.name, self._report = name, report
        self.fault: Fault | None = None
        self.losses = Losses()
        self.last_receipt = 0
        self.last_good: Row = ()
        self.head: Tracking | None = None
        self._recent: deque[list[Row]] = deque(maxlen=HEAD_PACKETS)
        self._rows: Sequence[Row] = ()
        self._positions: list[Row] = []
        self._clock = self._change_clock = self._fault_clock = 0
        self._frozen_packets = self._moving_packets = 0
        # A real sensor is noisy, so repeats mean a loss. A script may hold a pose on purpose.
        self._is_sensor = is_tracker

    @property
    def is_alive(self) -> bool:
        """False from a sensor's first repeated position, long before that counts as a loss."""
        return self._moving_packets > 0 or not self._is_sensor

    def check(self, rows: Sequence[Row], clock: int, now: int, late: bool) -> bool:
        """Whether these poses may be published. `clock` is the source's time."""
        self.last_receipt = now
        if late:
            self._lose(Fault.LATE, now)
            return False
        positions = [row[:3] for row in rows]
        fault = self._check_values(rows, positions) or self._check_motion(
            rows, positions, clock, now
        )
        if fault:
            self._fault_clock = clock
            self._lose(fault, now)
            return False
        if self.fault:
            if self.fault not in _LINK_FAULTS and 0 <= clock - self._fault_clock < RECOVERY_NS:
                return False
            self.fault = None
            self._report(now, VrEvent.TRACKING, f"{self.name}: tracked again")
        self.losses.tracked(now)
        self.last_good = rows[0]
        return True

    def check_link(self, now: int) -> None:
        if self.last_receipt and abs(now - self.last_receipt) > STALL_NS:
            self._lose(Fault.STALLED, now)

    def _lose(self, fault: Fault, now: int) -> None:
        if not self.fault:
            self._report(now, VrEvent.TRACKING_LOST, f"{self.name}: {fault.value}")
        self.fault = fault
        if fault in _LINK_FAULTS:
            self._rows = ()
        if fault is Fault.JUMPED:
            self.losses.jumped()
        else:
            self.losses.lost()

    def _check_values(self, rows: Sequence[Row], positions: list[Row]) -> Fault | None:
        if not rows:
            return Fault.INACTIVE
        for x, y, z, qx, qy, qz, qw in rows:
            if not (MIN_NORM < hypot(qx, qy, qz, qw) < MAX_NORM and hypot(x, y, z) < MAX_DISTANCE):
                return Fault.INVALID
        first = positions[0]
        if len(rows) > 1:
            # An inactive hand has all of its joints in one place.
            collapsed = first == positions[-1] and positions.count(first) == len(rows)
            return Fault.INACTIVE if collapsed else None
        # The head defines the origin, so it may be there until it first moves.
        may_be_zero = self.name == "head" and self._positions in ([], [_ORIGIN])
        return Fault.ZERO if first == _ORIGIN and not may_be_zero else None

    def _check_motion(
        self, rows: Sequence[Row], positions: list[Row], clock: int, now: int
    ) -> Fault | None:
        last_rows, last_positions, last_clock = self._rows, self._positions, self._clock
        self._rows, self._positions, self._clock = rows, positions, clock
        self._recent.append(positions)
        changed, moved = rows != last_rows, positions != last_positions
        if changed:
            self._change_clock = clock
        # A script may give every device one fixed pose.
        may_copy = self._is_sensor or (moved and last_positions)
        if self.head and may_copy and any(p in self.head._recent for p in self._recent):
            return Fault.AT_HEAD
        if not last_rows:
            return None
        if moved:
            self._frozen_packets, self._moving_packets = 0, self._moving_packets + 1
            self._is_sensor |= self._moving_packets >= NOISY_PACKETS
        else:
            self._frozen_packets, self._moving_packets = self._frozen_packets + changed, 0
        step = max(map(dist, positions, last_positions))
        if jump := _jump(step, _cos_half_turn(rows, last_rows), (clock - last_clock) / SECOND):
            self._report(now, VrEvent.JUMP, f"{self.name}: jumped {jump} in one packet")
            return Fault.JUMPED
        if self._is_sensor and self._frozen_packets >= FROZEN_PACKETS:
            return Fault.FROZEN
        if self._is_sensor and clock - self._change_clock > MAX_REPEAT_NS:
            return Fault.REPEATING
        return None


def _cos_half_turn(rows: Sequence[Row], last_rows: Sequence[Row]) -> float:
    """The cosine of half the largest turn of any joint. q and −q are the same orientation."""
    pairs = zip(rows, last_rows, strict=True)
    return min([abs(a[3] * b[3] + a[4] * b[4] + a[5] * b[5] + a[6] * b[6]) for a, b in pairs])


def _jump(step: float, cos_half_turn: float, interval_s: float) -> str:
    """The size of the jump, for a message; or "" if a person could have made this motion."""
    interval_s = min(max(interval_s, MIN_INTERVAL_S), MAX_INTERVAL_S)
    if step > STEP_MARGIN + MAX_SPEED * interval_s:
        return f"{step:.2f} m"
    if cos_half_turn < cos(min(TURN_MARGIN + MAX_TURN_RATE * interval_s, MAX_TURN) / 2):
        return f"{degrees(2 * acos(cos_half_turn)):.0f}°"
    return ""
