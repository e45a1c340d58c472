"""A log as the recording that MAVROS would have given, and the settings that go with it."""

import heapq
import struct
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from operator import itemgetter

import numpy as np

from ...geometry import Array
from ...geometry.vector import ZERO
from ...samples import SECOND
from ...settings import Settings
from ...settings.guard import Guard
from ...wire.cdr import ENCAPSULATION, strings_before_doubles
from ..bags import Part, Recording
from ..bags.part import Message, size_without_zeros
from .log import POSITION, ROTATION, STAMP, VARIANCE, VELOCITY, Log, Series

VISION, ESTIMATE = "/log/vision", "/log/estimate"
"""The two odometries of a log: what the autopilot was sent, and what it made of it."""
ATTITUDE, IMU = "/mavros/imu/data", "/mavros/imu/data_raw"
PRESSURE, FIX = "/mavros/imu/static_pressure", "/mavros/global_position/raw/fix"
BLOCK_ROWS = 4096
# Vision that was logged less often than this, in seconds, cannot be followed.
MAX_PERIOD_S = 0.3
TIMEOUT_PERIODS = 3  # of the logger, whose thinning must not pass for a silence

# What stands between a message's stamp and its doubles: one empty name, or two.
_ONE_NAME, _TWO_NAMES = strings_before_doubles(12, ""), strings_before_doubles(12, "", "")
_FIX_STATUS = _ONE_NAME  # zero, as the padding is

Layout = tuple[bytes, int, Callable[[Array], dict[int, Array]]]
"""The bytes after the stamp, the number of doubles, and which of those a block of rows fills."""


def _odometry(rows: Array) -> dict[int, Array]:
    """A twist of zeros is one that the source does not give; so is such a covariance."""
    variance = np.nan_to_num(rows[:, VARIANCE : VARIANCE + 1])
    pose = {0: rows[:, POSITION], 3: rows[:, ROTATION], 7: variance, 14: variance, 21: variance}
    return {**pose, 43: np.nan_to_num(rows[:, VELOCITY])}


def as_recording(log: Log) -> Recording:
    """Stamps and receipt times are on the autopilot's clock, from its boot."""
    imu: Layout = _ONE_NAME, 37, lambda rows: {13: rows[:, :3], 25: rows[:, 3:]}
    fix: Layout = _FIX_STATUS, 13, lambda rows: {0: rows[:, :2], 3: rows[:, 2:3] ** 2}
    odometry: Layout = _TWO_NAMES, 85, _odometry

    def doubles(count: int, columns: slice) -> Layout:
        return _ONE_NAME, count, lambda rows: {0: rows[:, columns]}

    every: dict[str, tuple[str, Series, Layout | None]] = {
        IMU: ("sensor_msgs/msg/Imu", log.imu, imu),
        ATTITUDE: ("sensor_msgs/msg/Imu", log.attitude, doubles(37, slice(4))),
        "/mavros/state": ("std_msgs/msg/Bool", log.armed, None),
        "/mavros/extended_state": ("std_msgs/msg/Bool", log.landed, None),
        PRESSURE: ("sensor_msgs/msg/FluidPressure", log.pressure, doubles(2, slice(1))),
        FIX: ("sensor_msgs/msg/NavSatFix", log.gnss, fix),
        "/mavros/global_position/raw/gps_vel": (
            "geometry_msgs/msg/TwistStamped",
            log.gnss,
            doubles(6, slice(3, 5)),
        ),
        "/mavros/local_position/pose": (
            "geometry_msgs/msg/PoseStamped",
            log.estimate,
            doubles(7, slice(7)),
        ),
        ESTIMATE: ("nav_msgs/msg/Odometry", log.estimate, odometry),
        VISION: ("nav_msgs/msg/Odometry", log.vision, odometry),
    }

    def read(topics: Collection[str]) -> Iterator[Message]:
        streams = [_messages(name, *every[name][1:]) for name in every if name in topics]
        return iter(heapq.merge(*streams, key=itemgetter(1)))

    types = {name: msgtype for name, (msgtype, series, _) in every.items() if series}
    start, end = _nanoseconds(log.imu.t[[0, -1]])
    part, size = Part(types, start, end, read, log.loss), log.path.stat().st_size
    part.lose(size - size_without_zeros(log.path), size, "zeros")
    recording = Recording(log.path, {log.path.name: part})
    recording.drops_stretches = True
    return recording


def _nanoseconds(seconds: Array) -> list[int]:
    return list((np.rint(seconds * 1e6).astype(np.int64) * 1000).tolist())


def _messages(topic: str, series: Series, layout: Layout | None) -> Iterator[Message]:
    for first in range(0, len(series), BLOCK_ROWS):
        block = series[first : first + BLOCK_ROWS]
        receipts = _nanoseconds(block.t)
        if layout is None:
            for receipt, flag in zip(receipts, block.values[:, 0], strict=True):
                yield topic, receipt, ENCAPSULATION + bytes([bool(flag)])
            continue
        names, count, fill = layout
        body = np.zeros((len(block), count), "<f8")
        for index, columns in fill(block.values).items():
            body[:, index : index + columns.shape[1]] = columns
        stamps = _nanoseconds(block.values[:, STAMP]) if topic == VISION else receipts
        pack = struct.Struct(f"<4sII{len(names)}s{8 * count}s").pack
        for receipt, stamp, row in zip(receipts, stamps, body, strict=True):
            seconds, rest = divmod(stamp, SECOND)
            yield topic, receipt, pack(ENCAPSULATION, seconds % 2**32, rest, names, row.tobytes())


def can_follow_vision(log: Log) -> bool:
    """A source of positions alone sends no attitude, or always the same one."""
    poses = log.vision[np.isfinite(log.vision.values[:, :7]).all(axis=1)]
    return poses.period() < MAX_PERIOD_S and bool(np.ptp(poses.values[:, ROTATION], axis=0).any())


def log_settings(log: Log, odometry: str | None = None, guard: Guard | None = None) -> Settings:
    """`odometry` is `VISION` or `ESTIMATE`. Unset: the vision, if enough of it was logged."""
    odometry = odometry or (VISION if can_follow_vision(log) else ESTIMATE)
    values: dict[str, object] = {
        "vins.topic": odometry,
        "vins.pose_of": "sensor",
        "vins.gravity_aligned": True,
        "vins.twist_in": "world",
        "mount.xyz": log.sensor_xyz if odometry == VISION else ZERO,
        "mount.rpy_deg": ZERO,
        "barometer.topic": PRESSURE if log.pressure else "",
        "gnss.topic": FIX if log.gnss else "",
        "latch.trigger": "at_once",
    }
    guard = guard or Guard()
    if odometry == ESTIMATE or not log.every_pose:
        period = min((log.vision if odometry == VISION else log.estimate).period(), MAX_PERIOD_S)
        guard = replace(guard, timeout=max(guard.timeout, TIMEOUT_PERIODS * period))
    return Settings(guard=guard).changed(values)
