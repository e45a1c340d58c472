"""What users' scripts and planners ask of the aircraft, from bytes."""

from math import hypot
from struct import Struct

from ..errors import MessageError
from ..geometry import Rotation, Vector
from ..samples import SECOND, Command, Setpoint
from .cdr import align, check_finite, read_frame, read_header, skip_string
from .decode import Decoders, read_pose

# Reading this many keeps the next pose waiting for some tens of milliseconds.
MAX_POINTS = 10_000

_POSE_BYTES = 56
_COUNT, _DURATION, _TWIST = Struct("<I"), Struct("<iI"), Struct("<6d")
# Position, velocity, acceleration, yaw and yaw rate; then gains, an id and a flag.
_POSITION_COMMAND = Struct("<11d53x")


def _twist(raw: bytes, offset: int) -> tuple[Vector, float]:
    """The linear part, and the angular part about z."""
    x, y, z, _, _, about_z = _TWIST.unpack_from(raw, offset)
    check_finite(hypot(x, y, z, about_z))
    return (x, y, z), about_z


def pose(raw: bytes) -> Command:
    (stamp, _), (frame, end) = read_header(raw), read_frame(raw)
    return Command(stamp, frame, [Setpoint(0, *read_pose(raw, align(end, 8)))])


def velocity(raw: bytes) -> Command:
    (stamp, _), (frame, end) = read_header(raw), read_frame(raw)
    v, yaw_rate = _twist(raw, align(end, 8))
    return Command(stamp, frame, [Setpoint(0, v=v, yaw_rate=yaw_rate)])


def _first(raw: bytes, offset: int, size: int) -> tuple[int, int]:
    """Where a sequence of structs of doubles begins, or 0 if it is empty; and where it ends."""
    (count,) = _COUNT.unpack_from(raw, offset)
    start = align(offset + 4, 8)
    return (start, start + count * size) if count else (0, offset + 4)


def _point(raw: bytes, offset: int) -> tuple[Setpoint, int]:
    """Of the first joint."""
    pose_at, offset = _first(raw, offset, _POSE_BYTES)
    v_at, offset = _first(raw, offset, _TWIST.size)
    a_at, offset = _first(raw, offset, _TWIST.size)
    seconds, nanoseconds = _DURATION.unpack_from(raw, offset)
    if not (pose_at or v_at):
        raise MessageError("a point has neither a transform nor a velocity")
    p, R = read_pose(raw, pose_at) if pose_at else (None, None)
    v, yaw_rate = _twist(raw, v_at) if v_at else (None, None)
    # ArduPilot stops at an acceleration that comes without a velocity.
    a = _twist(raw, a_at)[0] if v_at and a_at else None
    return Setpoint(seconds * SECOND + nanoseconds, p, R, v, a, yaw_rate), offset + _DURATION.size


def trajectory(raw: bytes) -> Command:
    (stamp, _), (frame, offset) = read_header(raw), read_frame(raw)
    offset = align(offset, 4)
    (joints,), offset = _COUNT.unpack_from(raw, offset), offset + 4
    for _ in range(joints):
        offset = align(skip_string(raw, offset), 4)
    (count,), offset = _COUNT.unpack_from(raw, offset), offset + 4
    if count > MAX_POINTS:
        raise MessageError(f"it has over {MAX_POINTS} points")
    points: list[Setpoint] = []
    for _ in range(count):
        point, offset = _point(raw, offset)
        if points and point.stamp <= points[-1].stamp:
            raise MessageError("time_from_start does not rise")
        points.append(point)
    return Command(stamp, frame, points)


def position_command(raw: bytes) -> Command:
    """EGO-Planner's. It always says `world`, and means the frame of the odometry that it reads."""
    stamp, end = read_header(raw)
    at = align(end, 8)
    if len(raw) - at - _POSITION_COMMAND.size >= 8:
        raise MessageError("this PositionCommand is not laid out as EGO-Planner's")
    *values, yaw, yaw_rate = _POSITION_COMMAND.unpack_from(raw, at)
    check_finite(hypot(*values, yaw, yaw_rate))
    p, v, a = zip(values[0::3], values[1::3], values[2::3], strict=True)
    return Command(stamp, "", [Setpoint(0, p, Rotation.from_yaw(yaw), v, a, yaw_rate)])


DECODERS: Decoders = {
    Command: {
        "geometry_msgs/msg/PoseStamped": pose,
        "geometry_msgs/msg/TwistStamped": velocity,
        "trajectory_msgs/msg/MultiDOFJointTrajectory": trajectory,
        "quadrotor_msgs/msg/PositionCommand": position_command,
    }
}
