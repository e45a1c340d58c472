"""Finds the truth: in a topic of the recording, or in a file."""

from array import array
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ... import wire
from ...errors import InputError
from ...geometry import Array
from ...ports import Input
from ...samples import SECOND, Odometry
from ...settings import Settings
from ..bags import Recording
from ..bags.messages import typestore
from .text_file import read_text_file
from .track import Track

NAV_SAT_FIX, POINT = "sensor_msgs/msg/NavSatFix", "geometry_msgs/msg/PointStamped"
# The WGS 84 ellipsoid.
EARTH_RADIUS = 6378137.0  # m
ECCENTRICITY_SQUARED = 6.69437999014e-3


def read_truth(source: str, recording: Recording, settings: Settings) -> Track:
    if settings.resolve(settings.vins.topic) not in recording.topics:
        raise recording.error("--truth needs the odometry of vins.topic to compare with")
    topic, path = settings.resolve(source), Path(source).expanduser()
    if topic in recording.topics:
        return Track.of(topic, _topic_rows(recording, topic))
    if not path.exists():
        raise recording.error(f"--truth {source} is neither a file nor one of its topics")
    return read_text_file(path)


def _topic_rows(recording: Recording, topic: str) -> Array:
    msgtype = recording.topics[topic]
    if msgtype in wire.DECODERS[Odometry]:
        return _poses(recording, topic)
    if msgtype == POINT:
        return _points(recording, topic, lambda m: (m.point.x, m.point.y, m.point.z))
    if msgtype == NAV_SAT_FIX:
        return _east_north_up(_points(recording, topic, _fix))
    readable = " or ".join([*wire.DECODERS[Odometry], POINT, NAV_SAT_FIX])
    raise InputError(f"--truth {topic}: its type is {msgtype}, not {readable}")


def _poses(recording: Recording, topic: str) -> Array:
    rows = array("d")

    def keep(sample: Odometry, now: int) -> None:
        rows.extend((sample.stamp / SECOND, *sample.pose.p, *sample.pose.R))

    receive = wire.receiver(Input("--truth", topic, Odometry, keep), recording.topics[topic])
    for _, receipt, raw in recording.messages([topic]):
        receive(raw, receipt)
    return np.array(rows).reshape(-1, 8)


def _points(recording: Recording, topic: str, point: Callable[[Any], tuple[float, ...]]) -> Array:
    from rosbags.serde import SerdeError

    def rows() -> Iterator[tuple[float, ...]]:
        for _, _, raw in recording.messages([topic]):
            try:
                message: Any = typestore().deserialize_cdr(raw, recording.topics[topic])
            except (SerdeError, AssertionError, IndexError, ValueError):
                continue  # A broken message leaves a hole in the truth.
            yield message.header.stamp.sec + message.header.stamp.nanosec / SECOND, *point(message)

    return np.array(list(rows())).reshape(-1, 4)


def _fix(message: Any) -> tuple[float, ...]:
    has_fix = message.status.status >= 0
    return (message.latitude, message.longitude, message.altitude) if has_fix else (np.nan,) * 3


def _east_north_up(fixes: Array) -> Array:
    """Rows of t, latitude, longitude and altitude, as metres from the first."""
    fixes = fixes[np.isfinite(fixes).all(axis=1)]
    if not len(fixes):
        return fixes
    latitude, longitude, height = np.radians(fixes[:, 1]), np.radians(fixes[:, 2]), fixes[:, 3]
    up = np.column_stack(
        [
            np.cos(latitude) * np.cos(longitude),
            np.cos(latitude) * np.sin(longitude),
            np.sin(latitude),
        ]
    )
    radius = EARTH_RADIUS / np.sqrt(1 - ECCENTRICITY_SQUARED * np.sin(latitude) ** 2)
    earth_centred = up * (radius + height)[:, None]
    earth_centred[:, 2] -= ECCENTRICITY_SQUARED * radius * np.sin(latitude)
    east = np.array([-np.sin(longitude[0]), np.cos(longitude[0]), 0.0])
    axes = np.column_stack([east, np.cross(up[0], east), up[0]])
    return np.column_stack([fixes[:, 0], (earth_centred - earth_centred[0]) @ axes])
