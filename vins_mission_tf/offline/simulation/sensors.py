"""What MAVROS, and VINS with a D435i or a lidar odometry, would publish during a flight."""

import heapq
import math
import random
from collections.abc import Iterable, Iterator
from itertools import tee
from operator import itemgetter
from typing import Any

from ...geometry import Pose, Rotation, Vector
from ...geometry.conventions import GRAVITY, G
from ...geometry.vector import ZERO, add, scale, sub, vector
from ...samples import SECOND, Attitude, Fix, GroundSpeed, Imu, Odometry, Pressure, nanoseconds
from ...settings.rig import X_LINK_C, X_LINK_D435I_IMU
from .flight import Flight
from .manoeuvres import ease

EPOCH = 1_700_000_000 * SECOND
ODOMETRY, ATTITUDE = "/odometry", "/mavros/imu/data"
FLIGHT_IMU, CAMERA_IMU = "/mavros/imu/data_raw", "/camera/camera/imu"
PRESSURE, BACKUP = "/mavros/imu/static_pressure", "/backup/odometry"
FIX, GROUND_SPEED = "/mavros/global_position/raw/fix", "/mavros/global_position/raw/gps_vel"
WITNESSES = (PRESSURE, FIX, GROUND_SPEED, BACKUP)
LINK_LATENCY = 2_000_000  # ns

BAROMETER_RATE, GNSS_RATE, GNSS_LATENCY = 10, 5, 150_000_000  # Hz, Hz, ns
# Within this height of the ground, the rotors' wash makes a barometer read that much too low.
WASH_HEIGHT, WASH_ERROR = 0.7, 5.0  # m
HOME, METRES_PER_DEGREE = (47.0, 8.0), 111_195.0

# VINS's body is the camera's IMU.
X_CI = X_LINK_C.inverse() @ X_LINK_D435I_IMU

Stream = Iterator[tuple[int, Any]]
"""Receipt times, in order, with their samples."""
Streams = dict[str, Stream]
Truth = Iterable[tuple[int, Pose, Pose, Pose]]
"""The index of each IMU period, with the aircraft's pose before it, at it and after it."""


class _Noise:
    def __init__(self, flight: Flight, stream: str) -> None:
        self._gauss, self._scale = random.Random(f"{flight.seed}{stream}").gauss, flight.noise

    def __call__(self, sigma: float) -> Vector:
        gauss, sigma = self._gauss, sigma * self._scale
        return (gauss(0, sigma), gauss(0, sigma), gauss(0, sigma))


def streams(
    flight: Flight, topics: Iterable[str] = (FLIGHT_IMU, CAMERA_IMU, ATTITUDE, ODOMETRY)
) -> Streams:
    makers = {
        FLIGHT_IMU: lambda truth: _imu(flight, truth, Pose(), "flight", bias=0.03),
        CAMERA_IMU: lambda truth: _mounted_imu(flight, truth),
        ATTITUDE: lambda truth: _attitude(flight, truth),
        ODOMETRY: lambda truth: _odometry(flight, truth, _X_BS(flight), "vins"),
        BACKUP: lambda truth: _odometry(flight, truth, Pose(), "backup"),
        PRESSURE: lambda truth: _pressure(flight, truth),
        FIX: lambda truth: _fixes(flight, truth),
        GROUND_SPEED: lambda truth: _ground_speeds(flight, truth),
    }
    topics = list(topics)
    truths = tee(_truth(flight), len(topics))
    return {topic: makers[topic](truth) for topic, truth in zip(topics, truths, strict=True)}


def in_order(streams: Streams) -> Iterator[tuple[str, int, Any]]:
    def labelled(topic: str, stream: Stream) -> Iterator[tuple[str, int, Any]]:
        return ((topic, receipt, sample) for receipt, sample in stream)

    return heapq.merge(*map(labelled, streams, streams.values()), key=itemgetter(1))


def _truth(flight: Flight) -> Truth:
    before, now = flight.pose(-1 / flight.imu_rate), flight.pose(0.0)
    for index in range(round(flight.duration * flight.imu_rate)):
        after = flight.pose((index + 1) / flight.imu_rate)
        yield index, before, now, after
        before, now = now, after


def _stamp(flight: Flight, index: int) -> int:
    return EPOCH + index * SECOND // flight.imu_rate


def _X_BS(flight: Flight) -> Pose:
    """Both VINS and a lidar odometry give the pose of their own IMU."""
    return flight.X_B_LINK if flight.sensor else flight.X_BC @ X_CI


def _mounted_imu(flight: Flight, truth: Truth) -> Stream:
    stream = _imu(flight, truth, _X_BS(flight), "camera", bias=0.12)
    if not flight.sensor:
        return stream
    return ((receipt, imu._replace(force=scale(imu.force, 1 / G))) for receipt, imu in stream)


def _imu(flight: Flight, truth: Truth, X_BI: Pose, name: str, bias: float) -> Stream:
    noise, rate = _Noise(flight, name), flight.imu_rate
    force_bias, rate_bias = noise(bias), noise(bias / 10)
    R_IB = X_BI.R.inverse()
    for index, before, now, after in truth:
        a, b, c = before.apply(X_BI.p), now.apply(X_BI.p), after.apply(X_BI.p)
        acceleration = scale(sub(sub(c, b), sub(b, a)), rate * rate)
        force = R_IB.apply(now.R.inverse().apply(sub(acceleration, GRAVITY)))
        turning = R_IB.apply(scale((before.R.inverse() @ after.R).as_vector(), rate / 2))
        shake = 10.0 if flight.motors_on(index / rate) else 1.0
        stamp = _stamp(flight, index)
        turning = add(add(turning, rate_bias), noise(0.003 * shake))
        force = add(add(force, force_bias), noise(0.04 * shake))
        yield stamp + LINK_LATENCY, Imu(stamp, turning, force)


def _attitude(flight: Flight, truth: Truth) -> Stream:
    noise = _Noise(flight, "attitude")
    error = Rotation.from_rate(noise(0.002))
    for index, _, X_AB, _ in _every(flight, truth, flight.attitude_rate):
        stamp = _stamp(flight, index)
        R_AB = error @ X_AB.R @ Rotation.from_rate(noise(0.0002))
        yield stamp + LINK_LATENCY, Attitude(stamp, R_AB)


def new_world(X_S: Pose, gravity_aligned: bool) -> Pose:
    """What turns poses of VINS's body into those of a world that starts at `X_S`."""
    return Pose(X_S.p, Rotation.from_yaw(X_S.R.yaw()) if gravity_aligned else X_S.R).inverse()


def _odometry(flight: Flight, truth: Truth, X_BS: Pose, name: str) -> Stream:
    """VINS drifts as it travels. Without an IMU its world is tilted, and it sends no velocity."""
    noise, level = _Noise(flight, name), flight.gravity_aligned or name == "backup"
    X_WA = new_world(flight.pose(0.0) @ X_BS, level)
    drift = ZERO
    for index, before, X_AB, after in _every(flight, truth, flight.odometry_rate):
        moved = sub(after.apply(X_BS.p), before.apply(X_BS.p))
        v_W = X_WA.R.apply(scale(moved, flight.imu_rate / 2))
        speed = sum(map(abs, v_W))
        drift = add(drift, noise(0.004 * (speed / flight.odometry_rate) ** 0.5))
        p, R = X_WA @ X_AB @ X_BS
        X_WS = Pose(add(add(p, drift), noise(0.0003)), R @ Rotation.from_rate(noise(0.0003)))
        twist = vector(add(v_W, noise(0.01))) if level else None
        stamp = _stamp(flight, index)
        yield stamp + nanoseconds(flight.latency), Odometry(stamp, X_WS, twist)


def _every(flight: Flight, truth: Truth, rate: int) -> Truth:
    return (row for row in truth if not row[0] % max(flight.imu_rate // rate, 1))


def _pressure(flight: Flight, truth: Truth) -> Stream:
    """By the standard atmosphere, with half a metre of wander in ten seconds."""
    noise, wander = _Noise(flight, "barometer"), 0.0
    for index, _, X_AB, _ in _every(flight, truth, BAROMETER_RATE):
        step, jitter, _ = noise(1.0)
        wander, z = 0.995 * wander + 0.05 * step, X_AB.p[2]
        wash = WASH_ERROR * (1 - ease(z / WASH_HEIGHT)) * flight.motors_on(index / flight.imu_rate)
        height, stamp = z + wander + 0.2 * jitter - wash, _stamp(flight, index)
        yield stamp + LINK_LATENCY, Pressure(stamp, 101_325 * (1 - height / 44_331) ** 5.256)


def _fixes(flight: Flight, truth: Truth) -> Stream:
    """A receiver is stamped when it is heard, some time after it has measured."""
    noise, error = _Noise(flight, "fix"), ZERO
    for index, _, X_AB, _ in _every(flight, truth, GNSS_RATE):
        error = add(scale(error, 0.99), noise(0.05))
        (east, north, _), stamp = add(X_AB.p, error), _stamp(flight, index) + GNSS_LATENCY
        longitude = HOME[1] + east / METRES_PER_DEGREE / math.cos(math.radians(HOME[0]))
        yield (
            stamp + LINK_LATENCY,
            Fix(stamp, (HOME[0] + north / METRES_PER_DEGREE, longitude), 1.0),
        )


def _ground_speeds(flight: Flight, truth: Truth) -> Stream:
    noise = _Noise(flight, "ground speed")
    for index, before, _, after in _every(flight, truth, GNSS_RATE):
        east, north, _ = add(scale(sub(after.p, before.p), flight.imu_rate / 2), noise(0.1))
        stamp = _stamp(flight, index) + GNSS_LATENCY
        yield stamp + LINK_LATENCY, GroundSpeed(stamp, (east, north))
