"""After a crash: whether the odometry is still in the world that the saved frames rest on."""

import math

from ...geometry import Pose, Rotation, Vector
from ...geometry.vector import add, add_scaled, dot, norm
from ...samples import SECOND
from ..mission.snapshot import LastPose
from . import Monitor, Source
from .model import FORCE_BIAS, MAX_ANGLE_STEP, MAX_DRIFT

# How hard an aircraft may have sped up and slowed down again while nobody watched.
UNSEEN_ACCELERATION = 5.0  # m/s²
# An autopilot may turn its heading to its compass when our poses stop.
MAX_HEADING_RESET = math.radians(20)


def misfit(
    last: LastPose,
    outage: int,
    monitor: Monitor,
    pose: Source,
    R_AB: Rotation | None,
    X_OB_autopilot: Pose | None,
) -> str:
    """Why the odometry does not continue `last`, or "".

    The monitor has followed it afresh up to `pose`, as if its world had not changed.
    """
    (p, R), v, _ = monitor.motion
    seconds = outage / SECOND
    restart_misfit = _restart_misfit(pose.X_WS.p, last.X_OW.R.inverse().apply(v), seconds)
    maybe_restarted = restart_misfit < 3 * MAX_DRIFT

    if R_AB and last.R_AB:
        angle = R.angle_to(last.X_OB.R @ last.R_AB.inverse() @ R_AB)
        if angle > (2 * MAX_ANGLE_STEP if maybe_restarted else MAX_HEADING_RESET):
            return f"the odometry has turned by {math.degrees(angle):.0f}° against the autopilot"

    if X_OB_autopilot and last.autopilot_agreed:
        # Its IMU has carried our last pose through the outage.
        expected, limit = X_OB_autopilot.p, 2 * MAX_DRIFT + FORCE_BIAS * seconds**2 / 2
    else:
        expected = add_scaled(last.X_OB.p, add(last.v_O, v), seconds / 2)
        # The old world must also explain the pose about as well as a restart would.
        limit = MAX_DRIFT + min(UNSEEN_ACCELERATION * seconds**2 / 4, restart_misfit)
    if (distance := math.dist(p, expected)) > limit:
        return f"the odometry is {distance:.1f} m from where the aircraft should be"
    return ""


def _restart_misfit(p_WS: Vector, v_W: Vector, seconds: float) -> float:
    """How near this motion was to the origin during the outage. A restart begins there."""
    ago = min(max(dot(p_WS, v_W) / (dot(v_W, v_W) or 1.0), 0.0), seconds)
    return norm(add_scaled(p_WS, v_W, -ago))
