"""A trajectory, played in time."""

from bisect import bisect_right
from collections.abc import Sequence

from ...geometry import Pose
from ...geometry.rotation import slerp
from ...geometry.vector import add_scaled, lerp, scale, sub
from ...samples import SECOND, Setpoint


def moved(point: Setpoint, X_GF: Pose) -> Setpoint:
    """The same in a frame G, in which this one's frame has the pose `X_GF`."""
    (stamp, p, R, v, a, yaw_rate), R_GF = point, X_GF.R
    return Setpoint(
        stamp,
        p and X_GF.apply(p),
        R and R_GF @ R,
        v and R_GF.apply(v),
        a and R_GF.apply(a),
        yaw_rate and R_GF.apply((0.0, 0.0, yaw_rate))[2],
    )


def point_at(points: Sequence[Setpoint], elapsed: int) -> Setpoint:
    """The first point acts at once. Points that have no velocity are steps, as in RotorS."""
    time = points[0].stamp + max(elapsed, 0)
    index = bisect_right(points, time, key=lambda point: point.stamp)
    return points[-1] if index == len(points) else _between(points[index - 1], points[index], time)


def _between(start: Setpoint, end: Setpoint, time: int) -> Setpoint:
    """The cubic that has both points' positions and velocities."""
    if not (start.p and start.R and start.v and end.p and end.R and end.v):
        return start
    share = (time - start.stamp) / (end.stamp - start.stamp)
    span_s, t = (end.stamp - start.stamp) / SECOND, (time - start.stamp) / SECOND
    mean = scale(sub(end.p, start.p), 1 / span_s)
    early, late = sub(mean, start.v), sub(end.v, mean)
    c2 = scale(sub(scale(early, 2), late), 1 / span_s)
    c3 = scale(sub(late, early), 1 / span_s**2)
    return Setpoint(
        time,
        add_scaled(start.p, add_scaled(start.v, add_scaled(c2, c3, t), t), t),
        slerp(start.R, end.R, share),
        add_scaled(start.v, add_scaled(scale(c2, 2), c3, 3 * t), t),
        start.a and end.a and lerp(start.a, end.a, share),
        (1 - share) * (start.yaw_rate or 0.0) + share * (end.yaw_rate or 0.0),
    )
