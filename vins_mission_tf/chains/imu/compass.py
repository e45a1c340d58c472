"""The autopilot's attitude with its heading jumps taken out, and the way from it to M.

Its frame K is ENU until the first jump. From then on it stays put while ENU turns.
"""

import math
from collections import deque
from collections.abc import Callable

from ...events import EventKind, Level
from ...geometry import Rotation
from ...geometry.conventions import heading_of
from ...geometry.rotation import wrap
from ...geometry.vector import norm
from ...samples import SECOND, Attitude, MissionFrame
from ...settings.mission import Origin
from ..history import History, attitude_at
from ..sensing import ImuFrontEnd

# A heading that differs from the gyro's by this has jumped. Timing errors add part of the turn.
JUMP = math.radians(1.5)
JUMP_PER_TURN = 0.3
UNKNOWN_GYRO_BIAS = 0.1  # rad/s
# Slow enough to smooth VINS's heading, and quick against a compass's drift.
STEERING_TIME = SECOND
# A difference this large from VINS is a jump that we missed, not drift.
SNAP = math.radians(10)

Report = Callable[..., None]


class Compass:
    def __init__(self, origin: Origin | None, report: Report) -> None:
        """With an `origin`, the first attitude latches the heading. Without, VINS steers it."""
        self._origin, self._report = origin, report
        self._pending: deque[Attitude] = deque(maxlen=2000)
        self.steady: History[Attitude] = History()
        self._last: Attitude | None = None
        self._yaw_KA = 0.0
        self._yaw_MK = 0.0
        self._frame: MissionFrame | None = None
        self._steered: MissionFrame | None = None
        self.R_MK: Rotation | None = None

    def forget(self) -> None:
        """The autopilot has rebooted, and its headings mean something new."""
        self.steady.clear()
        self._pending.clear()
        self._last = self._steered = self._frame = self.R_MK = None
        self._yaw_KA = 0.0

    def add(self, attitude: Attitude) -> None:
        if self._pending and attitude.stamp <= self._pending[-1].stamp:
            self._pending.clear()
        self._pending.append(attitude)

    def follow(self, frame: MissionFrame) -> None:
        self._frame = frame
        self._steer()

    def at(self, stamp: int, gyro: ImuFrontEnd) -> Attitude | None:
        """The newest `R_KB` up to `stamp`. An attitude waits until the gyro has reached it."""
        pending = self._pending
        while pending and pending[0].stamp <= stamp:
            self._absorb(pending.popleft(), gyro)
        last = self.steady.last
        return last if last and last.stamp <= stamp else self.steady.before(stamp)

    def _absorb(self, attitude: Attitude, gyro: ImuFrontEnd) -> None:
        stamp, R_AB, _, _ = attitude
        if self._last and (jump := _jump(self._last, attitude, gyro)):
            self._yaw_KA -= jump
            detail = f"the autopilot's heading jumped by {-math.degrees(jump):.1f}°; taken out"
            self._report(stamp, Level.WARN, EventKind.HEADING_JUMP, detail)
        self._last = attitude
        R_KB = Rotation.from_yaw(self._yaw_KA) @ R_AB if self._yaw_KA else R_AB
        self.steady.add(Attitude(stamp, R_KB))
        if self._frame:
            self._steer()
        elif self._origin and self.R_MK is None:
            self.R_MK = Rotation.from_yaw(self._origin.yaw(heading_of(R_AB)) - R_KB.yaw())
            heading = math.degrees(heading_of(R_AB))
            detail = f"new mission frame: heading {heading:.1f}°"
            self._report(stamp, Level.OK, EventKind.LATCH, detail, heading_deg=heading)

    def _steer(self) -> None:
        frame, last = self._frame, self._steered
        R_KB = frame and attitude_at(self.steady, frame.stamp)
        if not (frame and R_KB):
            return
        error = wrap((frame.R_MB @ R_KB.inverse()).turn_about_z() - self._yaw_MK)
        if last and last.latched == frame.latched and abs(error) < SNAP:
            error *= min(1.0, abs(frame.stamp - last.stamp) / STEERING_TIME)
        self._yaw_MK += error
        self._frame, self._steered, self.R_MK = None, frame, Rotation.from_yaw(self._yaw_MK)


def _jump(before: Attitude, after: Attitude, gyro: ImuFrontEnd) -> float:
    """The yaw that the autopilot added between two attitudes without the aircraft turning."""
    resets = None
    if before.reset_count is not None and after.reset_count is not None:
        resets = (after.reset_count - before.reset_count) % 256
        if resets < 2:
            return after.reset_yaw if resets else 0.0
    # Nearly always, both the attitude and the gyro turn too little to hide a jump.
    dt, rate = (after.stamp - before.stamp) / SECOND, gyro.track.last and gyro.track.last.rate
    if rate and not resets and before.R_AB.angle_to(after.R_AB) + 2 * norm(rate) * dt < JUMP:
        return 0.0
    a, b = gyro.track.at(before.stamp), gyro.track.at(after.stamp)
    if not (a and b and a.run == b.run and a.stamp < b.stamp):
        return after.reset_yaw
    R_BI = gyro.spec.X_BI.R
    turn = R_BI @ a.R_FI.inverse() @ b.R_FI @ R_BI.inverse()
    jump = (after.R_AB @ (before.R_AB @ turn).inverse()).turn_about_z()
    if resets or abs(jump) <= JUMP:
        return jump if resets else 0.0
    margin = JUMP_PER_TURN * turn.angle() + UNKNOWN_GYRO_BIAS * dt
    return jump if abs(jump) > JUMP + margin else 0.0
