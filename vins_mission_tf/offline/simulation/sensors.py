"""What MAVROS, and VINS with a D435i or a lidar odometry, would publish during a flight."""

import heapq
import random
from collections.abc import Iterable, Iterator
from itertools import tee
from operator import itemgetter
from typing import Any

from ...geometry import Pose, Rotation, Vector
from ...geometry.conventions import GRAVITY, G
from ...geometry.vector import ZERO, add, scale, sub, vector
from ...samples import SECOND, Attitude, Imu, Odometry, nanoseconds
from ...settings.rig import X_LINK_C, X_LINK_D435I_IMU
from .flight import Flight

EPOCH = 1_700_000_000 * SECOND
ODOMETRY, ATTITUDE = "/odometry", "/mavros/imu/data"
FLIGHT_IMU, CAMERA_IMU = "/mavros/imu/data_raw", "/camera/camera/imu"
LINK_LATENCY = 2_000_000  # ns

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
        ODOMETRY: lambda truth: _odometry(flight, truth),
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
    for index, _, X_AB, _ in truth:
        if not index % max(flight.imu_rate // flight.attitude_rate, 1):
            stamp = _stamp(flight, index)
            R_AB = error @ X_AB.R @ Rotation.from_rate(noise(0.0002))
            yield stamp + LINK_LATENCY, Attitude(stamp, R_AB)


def new_world(X_S: Pose, gravity_aligned: bool) -> Pose:
    """What turns poses of VINS's body into those of a world that starts at `X_S`."""
    return Pose(X_S.p, Rotation.from_yaw(X_S.R.yaw()) if gravity_aligned else X_S.R).inverse()


def _odometry(flight: Flight, truth: Truth) -> Stream:
    """VINS drifts as it travels. Without an IMU its world is tilted, and it sends no velocity."""
    noise, X_BS = _Noise(flight, "vins"), _X_BS(flight)
    X_WA = new_world(flight.pose(0.0) @ X_BS, flight.gravity_aligned)
    drift = ZERO
    for index, before, X_AB, after in truth:
        if index % max(flight.imu_rate // flight.odometry_rate, 1):
            continue
        moved = sub(after.apply(X_BS.p), before.apply(X_BS.p))
        v_W = X_WA.R.apply(scale(moved, flight.imu_rate / 2))
        speed = sum(map(abs, v_W))
        drift = add(drift, noise(0.004 * (speed / flight.odometry_rate) ** 0.5))
        p, R = X_WA @ X_AB @ X_BS
        X_WS = Pose(add(add(p, drift), noise(0.0003)), R @ Rotation.from_rate(noise(0.0003)))
        twist = vector(add(v_W, noise(0.01))) if flight.gravity_aligned else None
        stamp = _stamp(flight, index)
        yield stamp + nanoseconds(flight.latency), Odometry(stamp, X_WS, twist)
