"""Before a latch: whether the odometry has been tested against an IMU for long enough."""

from ...samples import SECOND
from ..mission.obstacles import Cause, Obstacle
from . import Fault, Monitor

# A fresh monitor must pass every test for this long.
PROOF_TIME = 2 * SECOND
# More than an accelerometer's bias and the error of an autopilot's tilt explain together.
MAX_UNEXPLAINED_FORCE = 1.2  # m/s²
CHECKING = "checking the odometry against the IMU"


class Proof:
    def __init__(self) -> None:
        self._failure: Obstacle | None = None
        self._must_restart = False

    def passed(self) -> None:
        self._failure, self._must_restart = None, False

    def require_restart(self, required: bool) -> None:
        """A fresh monitor cannot see a steady slide, so VINS must restart after a known fault."""
        self._must_restart = required

    def fails(self, monitor: Monitor) -> bool:
        """Whether this monitor must be replaced by a fresh one."""
        doubt, force = monitor.doubt, monitor.bank.unexplained_force()
        if doubt and doubt.fault in (Fault.RUNAWAY, Fault.DRIFT):
            self._failure = Obstacle(Cause.RUNAWAY, f"runaway: {doubt.detail}; restart VINS")
        elif doubt and doubt.fault is not Fault.GAP:
            self._failure = Obstacle(Cause.UNPROVEN, f"{CHECKING} again, because {doubt.detail}")
        elif not doubt and force > MAX_UNEXPLAINED_FORCE and _old_enough(monitor):
            detail = f"runaway: VINS accelerates {force:.1f} m/s² more than the IMU; restart it"
            self._failure = Obstacle(Cause.RUNAWAY, detail)
            return True
        elif _proven(monitor):
            self._failure = None
        return doubt is not None

    def obstacle(self, monitor: Monitor | None) -> Obstacle | None:
        """Why there may be no latch while the aircraft moves, if there may not."""
        if self._must_restart:
            return Obstacle(Cause.UNPROVEN, "the odometry was seen to be wrong; restart VINS")
        if monitor is None or not _proven(monitor):
            return self._failure or Obstacle(Cause.UNPROVEN, CHECKING)
        return None


def _old_enough(monitor: Monitor) -> bool:
    return monitor.stamp - monitor.started >= PROOF_TIME


def _proven(monitor: Monitor) -> bool:
    """A fresh filter is slow to fail, so a test ratio that is already high must fall first."""
    return _old_enough(monitor) and not (monitor.doubt or monitor.bank.near_alarm())
