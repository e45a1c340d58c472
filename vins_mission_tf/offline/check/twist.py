"""In which axes the odometry's velocity really is."""

import numpy as np

from ...geometry import Rotation
from .. import quaternions as quat
from .findings import Finding, Kind
from .series import Series

MIN_SPEED = 0.15  # m/s; below it, the direction of a velocity is mostly noise
MIN_SAMPLES = 5
MAX_MISFIT = 0.3  # of the speed
STEP_S = 0.1  # the poses this long before and after a stamp give its velocity


def twist_mistake(odometry: Series, R_SB: Rotation, claimed: str | None) -> Finding | None:
    """`claimed` is `vins.twist_in`. Other axes are named only if they fit clearly better."""
    t, p, q, twist = odometry.t, *np.split(odometry.values, [3, 7], axis=1)
    v_W = (quat.interpolate(t + STEP_S, t, p) - quat.interpolate(t - STEP_S, t, p)) / (2 * STEP_S)
    speed = np.linalg.norm(v_W, axis=1)
    moving = (speed > MIN_SPEED) & twist.any(axis=1)
    if moving.sum() < MIN_SAMPLES:
        return None
    readings = {
        "world": twist,
        "body": quat.apply(q, twist),
        "level": quat.apply(quat.yaw_part(quat.product(q, R_SB)), twist),
    }
    misfits = {
        axes: float(np.median(np.linalg.norm(v - v_W, axis=1)[moving] / speed[moving]))
        for axes, v in readings.items()
    }
    claimed, best = claimed or "world", min(misfits, key=misfits.__getitem__)
    if misfits[best] > MAX_MISFIT or misfits[claimed] < 2 * misfits[best] + 0.05:
        return None
    topic = odometry.port.topic
    if best == "level" and misfits["body"] > 2 * misfits[best] + 0.02:
        detail = f"the twist of {topic} is in the level frame, which turns with the nose"
        return Finding(Kind.LEVEL_FRAME, detail, "in its publisher, send it in world or body axes")
    best = min(("world", "body"), key=misfits.__getitem__)
    if best == claimed:
        return None
    detail = f"the twist of {topic} is in the {best} frame, not the {claimed} frame"
    return Finding.of_settings(Kind.TWIST_FRAME, detail, {"vins.twist_in": best})
