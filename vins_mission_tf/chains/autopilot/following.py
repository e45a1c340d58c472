"""Judges whether the autopilot follows the poses that it is fed."""

import math
from collections import deque
from enum import Enum
from statistics import median  # numpy's imports a module at its first call, which pauses the pose
from typing import NamedTuple

import numpy as np

from ...geometry import Pose, Vector
from ...geometry.vector import sub
from ...samples import SECOND
from .lag import LagFit

# Long enough for a swing of the aircraft, and for the autopilot to settle on a new feed.
WINDOW = 4 * SECOND
# After a break in the feed, the autopilot needs this long to come back from its dead reckoning.
SETTLING_TIME = 2 * SECOND
# docs/autopilots.md sets these beside what PX4 and ArduPilot do in simulated flights.
MAX_OFFSET = 0.25  # m
MAX_YAW = math.radians(5)
MAX_LAG = 0.03  # s
# A lag shows only while the velocity varies by this much. It stands until that happens again.
MIN_VELOCITY_SPREAD = 0.5  # m/s
# A lag counts from when it has been this many standard deviations from none.
LAG_SIGMAS = 2.5
# An autopilot that ignores us agrees too while it rests, and for some seconds on its IMU alone.
# So it must be this close, a whole window after the aircraft has moved this far.
PROVING_OFFSET, PROVING_DISTANCE = 0.1, 0.5  # m


class Following(Enum):
    UNCHECKED = "not checked"
    UNPROVEN = "agrees so far; carry the aircraft 1 m to prove it"
    FOLLOWS = "yes"
    NO_POSE = "it sends no pose"
    NOT_FUSING = "no: position"
    HEIGHT = "no: height"
    YAW = "no: yaw"
    LATENCY = "no: latency"

    @property
    def agrees(self) -> bool:
        return self in (Following.UNPROVEN, Following.FOLLOWS)


class Finding(NamedTuple):
    """`advice` is empty unless something is wrong."""

    following: Following
    advice: str = ""


class Difference(NamedTuple):
    """How the autopilot's pose differs from ours: in m, m, rad and s."""

    distance: float
    height: float
    yaw: float
    lag: float

    def __str__(self) -> str:
        return (
            f"{self.distance:.2f} m, height {self.height:+.2f} m, "
            f"yaw {math.degrees(self.yaw):.1f}°, lag {self.lag * 1000:+.0f} ms"
        )


class _Comparison(NamedTuple):
    stamp: int
    p: Vector
    v: Vector
    error: Vector
    yaw_error: float


class FollowingWatch:
    def __init__(self, after_break: bool = False) -> None:
        self.finding = Finding(Following.UNCHECKED)
        self.difference: Difference | None = None
        self._window: deque[_Comparison] = deque()
        self._agreed_at: Vector | None = None
        self._moved: int | None = None
        self._proved = False
        self._fit: LagFit | None = None
        self._lag = 0.0
        self._after_break, self._settled = after_break, 0

    def compare(self, stamp: int, ours: Pose, v: Vector, theirs: Pose) -> None:
        """Takes the aircraft in L at one stamp, as we fed it and as the autopilot has it."""
        window = self._window
        if self._after_break or (window and stamp - window[-1].stamp > SECOND):
            window.clear()
            self._after_break, self._settled = False, stamp + SETTLING_TIME
        if stamp < self._settled:
            return
        yaw_error = (theirs.R @ ours.R.inverse()).turn_about_z()
        error = sub(theirs.p, ours.p)
        if self._fit and window:
            self._fit.add(error, v, abs(stamp - window[-1].stamp) / SECOND)
        else:
            self._fit = LagFit(error, v)
        window.append(_Comparison(stamp, ours.p, v, error, yaw_error))
        if stamp - window[0].stamp >= WINDOW:
            self.finding = self._judge()
            while stamp - window[0].stamp > WINDOW - SECOND:
                window.popleft()

    def _judge(self) -> Finding:
        """The model is: error = offset − lag · velocity."""
        _, p, v, error, yaw_error = map(np.array, zip(*self._window, strict=True))
        if self._fit and v.var(axis=0).sum() > MIN_VELOCITY_SPREAD**2:
            lag, sigma = self._fit.result()
            seen = self.finding.following is Following.LATENCY or abs(lag) > LAG_SIGMAS * sigma
            self._lag = lag if seen else 0.0
        offset = error + self._lag * v
        distance = float(median(np.hypot(offset[:, 0], offset[:, 1])))
        height, yaw = float(median(offset[:, 2])), float(median(np.abs(yaw_error)))
        self.difference = Difference(distance, height, yaw, self._lag)
        if fault := _fault(*self.difference):
            self._agreed_at, self._moved, self._proved = None, None, False
            return fault
        self._agreed_at = self._agreed_at or self._window[0].p
        stamp = self._window[-1].stamp
        if self._moved is None:
            travel = median(np.linalg.norm((p - self._agreed_at)[:, :2], axis=1))
            self._moved = stamp if travel > PROVING_DISTANCE else None
        elif stamp - self._moved >= WINDOW and distance < PROVING_OFFSET:
            self._proved = True
        return Finding(Following.FOLLOWS if self._proved else Following.UNPROVEN)


def _fault(distance: float, height: float, yaw: float, lag: float) -> Finding | None:
    if distance > MAX_OFFSET:
        return Finding(
            Following.NOT_FUSING,
            f"the autopilot is not fusing our position: it is {distance:.2f} m off; check "
            "EKF2_EV_CTRL and EKF2_GPS_CTRL (PX4), or VISO_TYPE and EK3_SRC1_POSXY (ArduPilot)",
        )
    if abs(height) > MAX_OFFSET:
        return Finding(
            Following.HEIGHT,
            f"the autopilot's height is {height:+.2f} m from ours; "
            "check EKF2_HGT_REF (PX4) or EK3_SRC1_POSZ (ArduPilot). ArduPilot also keeps an offset "
            "if its EKF origin is set before the feed starts, or after the aircraft has moved",
        )
    if yaw > MAX_YAW:
        return Finding(
            Following.YAW,
            f"the autopilot's yaw is {math.degrees(yaw):.0f}° from ours; "
            "check EKF2_EV_CTRL (PX4), or VISO_TYPE and EK3_SRC1_YAW (ArduPilot)",
        )
    if abs(lag) > MAX_LAG:
        return Finding(
            Following.LATENCY,
            f"the autopilot {'trails' if lag > 0 else 'leads'} us by {abs(lag) * 1000:.0f} ms, so "
            "the latency is not compensated; check the time sync and EKF2_EV_DELAY (PX4), "
            "or VISO_DELAY_MS (ArduPilot)",
        )
    return None
