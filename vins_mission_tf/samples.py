"""What passes between chains and the wire. Stamps are integer nanoseconds."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .geometry import Pose, Rotation, Vector

SECOND = 1_000_000_000
NEVER = -(2**62)
"""The stamp of what has not happened. Zero will not do, since a simulator's clock starts there."""

Row = Sequence[float]
"""A pose as x, y, z, qx, qy, qz, qw."""
Covariance = Sequence[float]
"""6×6, row by row: x, y, z, then rotation about x, y, z."""


def nanoseconds(seconds: float) -> int:
    return round(seconds * SECOND)


class Odometry(NamedTuple):
    """A pose with whatever else its message holds; what it lacks is None."""

    stamp: int
    pose: Pose
    linear: Vector | None = None
    angular: Vector | None = None
    pose_covariance: Covariance | None = None
    twist_covariance: Covariance | None = None


class FramedPose(NamedTuple):
    """An odometry's pose, with the frames that its message names."""

    stamp: int
    pose: Pose
    world: str
    child: str


class Field(NamedTuple):
    """Where the first point's value is in a cloud's `body`, and its numpy type."""

    offset: int
    dtype: str


class Cloud(NamedTuple):
    """`body` is the message after its header. `strides` are the bytes of a row and of a point."""

    stamp: int
    frame: str
    body: memoryview
    shape: tuple[int, int]
    strides: tuple[int, int]
    fields: Mapping[str, Field]


class Attitude(NamedTuple):
    """`R_AB`: the FLU aircraft in ENU. Only PX4 counts its resets and gives the last one's yaw."""

    stamp: int
    R_AB: Rotation
    reset_count: int | None = None
    reset_yaw: float = 0.0


class Imu(NamedTuple):
    """Angular rate and specific force."""

    stamp: int
    rate: Vector
    force: Vector


class Arming(NamedTuple):
    """`armed` is None while the autopilot is disconnected. A `periodic` report expires.

    Only PX4's DDS tells whether it is in `offboard` mode.
    """

    armed: bool | None
    periodic: bool
    offboard: bool = False


class Landed(NamedTuple):
    """The autopilot's own flag; None where it does not know."""

    landed: bool | None


class Pressure(NamedTuple):
    """Static pressure. The unit varies with the link, and only ratios are used."""

    stamp: int
    pressure: float


class Fix(NamedTuple):
    """Latitude and longitude in degrees, or None without a 3D fix; m; and m/s east and north."""

    stamp: int
    place: tuple[float, float] | None
    accuracy: float = 0.0
    velocity: tuple[float, float] | None = None


class GroundSpeed(NamedTuple):
    """A GNSS receiver's velocity, east and north."""

    stamp: int
    velocity: tuple[float, float]


class MissionFrame(NamedTuple):
    """What the alignment chain tells the IMU chain: the aircraft in the frame latched then."""

    stamp: int
    latched: int
    R_MB: Rotation
    resting: bool


class StampedPose(NamedTuple):
    stamp: int
    pose: Pose


class AutopilotPose(NamedTuple):
    """`X_LB`: the FLU aircraft in the autopilot's local frame, in ENU axes."""

    stamp: int
    pose: Pose


class Setpoint(NamedTuple):
    """What the aircraft should do. What is None is left to the autopilot."""

    stamp: int
    p: Vector | None = None
    R: Rotation | None = None
    v: Vector | None = None
    a: Vector | None = None
    yaw_rate: float | None = None


class Command(NamedTuple):
    """A user's set-points in the frame named. Their own stamps count from any start."""

    stamp: int
    frame: str
    points: Sequence[Setpoint]


class Twist(NamedTuple):
    """A velocity or an acceleration."""

    stamp: int
    linear: Vector
    angular: Vector


class Transform(NamedTuple):
    parent: str
    child: str
    pose: Pose


class Transforms(NamedTuple):
    """Links, each a parent and a child, and their poses as rows. A body has too many for `Pose`."""

    stamp: int
    links: tuple[tuple[str, str], ...]
    rows: Sequence[Row]

    @staticmethod
    def of(stamp: int, transforms: Sequence[Transform]) -> "Transforms":
        links = tuple([(parent, child) for parent, child, _ in transforms])
        return Transforms(stamp, links, [p + R for _, _, (p, R) in transforms])


class Arrow(NamedTuple):
    """From the origin of the output's frame. `colour` is red, green and blue from 0 to 1."""

    name: str
    tip: Vector
    colour: Vector


class Px4Odometry(NamedTuple):
    """The aircraft in L, still in ENU and FLU axes. Variances are per axis."""

    stamp: int
    pose: Pose
    velocity: Vector | None
    position_variance: Vector | None
    orientation_variance: Vector | None
    velocity_variance: Vector | None
    reset_count: int
    north_known: bool
