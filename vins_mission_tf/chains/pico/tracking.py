"""Sees through lost tracking, which usually arrives as a valid pose."""

from collections.abc import Callable, Sequence
from math import dist, hypot

from ...samples import SECOND, Row

STALL = SECOND // 4
# How long a device must behave after a fault, and how long a whole pose may repeat.
RECOVERY = MAX_REPEAT = SECOND // 4
MAX_STEP, MAX_SPEED, MAX_STEP_TIME = 0.05, 6.0, 0.05
FROZEN_PACKETS = 3
LIVELY_PACKETS = 10
MAX_DISTANCE = 1e4
# tf2 refuses a quaternion that is further from unit length.
SHORTEST, LONGEST = 0.9955, 1.0045
_ORIGIN = [0.0, 0.0, 0.0]

STALLED = "the link has stalled"
REPEATING = "its pose is repeated exactly"


class Tracking:
    """One device. `fault` is "" while its poses may be published."""

    def __init__(self, name: str, report: Callable[[int, str, str], None]) -> None:
        self.name, self._report = name, report
        self.fault = ""
        self.heard = 0
        self._last: Sequence[Row] = ()
        self._points: list[Row] = []
        self._clock = self._changed = self._faulted = self._stuck = self._moves = 0
        # A real sensor trembles. Until a device has, it may be a script that holds a pose.
        self._lively = name.startswith("tracker")

    def check(self, rows: Sequence[Row], clock: int, now: int) -> bool:
        self.heard = now
        if not rows:
            fault = "it is not active"
        else:
            points = [row[:3] for row in rows]
            fault = self._invalid(rows, points) or self._implausible(rows, points, clock, now)
        if fault:
            self._faulted = clock
        elif self.fault and self.fault != STALLED and 0 <= clock - self._faulted < RECOVERY:
            return False
        if fault != self.fault:
            self._set(fault, now)
        return not fault

    def check_link(self, now: int) -> None:
        if self.heard and abs(now - self.heard) > STALL:
            self._last = ()
            self._set(STALLED, now)

    def _set(self, fault: str, now: int) -> None:
        if bool(fault) != bool(self.fault):
            kind = "tracking_lost" if fault else "tracking"
            self._report(now, kind, f"{self.name}: {fault or 'tracked again'}")
        self.fault = fault

    def _invalid(self, rows: Sequence[Row], points: list[Row]) -> str:
        for x, y, z, qx, qy, qz, qw in rows:
            if not (SHORTEST < hypot(qx, qy, qz, qw) < LONGEST and hypot(x, y, z) < MAX_DISTANCE):
                return "it sends no valid pose"
        if len(points) > 1:
            collapsed = points[0] == points[-1] and points.count(points[0]) == len(points)
            return "it is not active" if collapsed else ""
        # Only the head can be at the origin, since it defines it; and only until it has left.
        at_home = self.name == "head" and self._points in ([], [_ORIGIN])
        return "its position is exactly zero" if points[0] == _ORIGIN and not at_home else ""

    def _implausible(self, rows: Sequence[Row], points: list[Row], clock: int, now: int) -> str:
        last, last_points, dt = self._last, self._points, (clock - self._clock) / SECOND
        self._last, self._points, self._clock = rows, points, clock
        if rows != last:
            self._changed = clock
        if not last:
            return ""
        if points != last_points:
            self._stuck, self._moves = 0, self._moves + 1
            self._lively |= self._moves >= LIVELY_PACKETS
            step = max(map(dist, points, last_points))
            if step <= MAX_STEP + MAX_SPEED * min(max(dt, 0.01), MAX_STEP_TIME):
                return ""
            self._report(now, "jump", f"{self.name}: jumped {step:.2f} m in one packet")
            return "it jumped"
        self._stuck, self._moves = self._stuck + (rows != last), 0
        if self._lively and self._stuck >= FROZEN_PACKETS:
            return "its position is frozen"
        return REPEATING if self._lively and clock - self._changed > MAX_REPEAT else ""
