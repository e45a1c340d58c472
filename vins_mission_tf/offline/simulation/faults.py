"""Faults seen in the field. Each rewrites one stream from a given stamp on."""

import math
from collections.abc import Callable
from itertools import chain, takewhile
from typing import Any, NamedTuple

from ...geometry import Pose, Rotation, Vector
from ...geometry.vector import UP, add, scale
from ...samples import SECOND, Odometry, nanoseconds
from .sensors import ATTITUDE, ODOMETRY, Stream, Streams, new_world

SIDEWAYS: Vector = (0.6, 0.8, 0.0)


class Fault(NamedTuple):
    """`rewrite` takes the stream from its first faulty sample on, and `gravity_aligned`."""

    topic: str
    help: str
    rewrite: Callable[[Stream, bool], Stream]


def inject(streams: Streams, name: str, stamp: int, gravity_aligned: bool) -> Streams:
    fault = FAULTS[name]

    def rewritten(stream: Stream) -> Stream:
        for message in stream:
            if message[1].stamp >= stamp:
                yield from fault.rewrite(chain([message], stream), gravity_aligned)
                return
            yield message

    return {**streams, fault.topic: rewritten(iter(streams[fault.topic]))}


def _each(change: Callable[[Any, float, int], Any]) -> Callable[[Stream, bool], Stream]:
    """`change` takes a sample, the seconds since the fault began, and its index since then."""

    def rewrite(stream: Stream, _: bool) -> Stream:
        start = None
        for index, (receipt, sample) in enumerate(stream):
            start = start or sample.stamp
            yield receipt, change(sample, (sample.stamp - start) / SECOND, index)

    return rewrite


def _shifted(
    sample: Odometry, distance: float, speed: float = 0.0, way: Vector = SIDEWAYS
) -> Odometry:
    p, R = sample.pose
    linear = sample.linear and add(sample.linear, scale(way, speed))
    return sample._replace(pose=Pose(add(p, scale(way, distance)), R), linear=linear)


def _turned(rotation: Callable[[float], Vector]) -> Callable[[Stream, bool], Stream]:
    return _each(lambda s, t, _: s._replace(R_AB=Rotation.from_rate(rotation(t)) @ s.R_AB))


def _restart(gap: float) -> Callable[[Stream, bool], Stream]:
    def rewrite(stream: Stream, gravity_aligned: bool) -> Stream:
        X_NW = start = None
        for receipt, sample in stream:
            start = start or sample.stamp
            if sample.stamp - start >= nanoseconds(gap - 0.001):
                X_NW = X_NW or new_world(sample.pose, gravity_aligned)
                linear = sample.linear and X_NW.R.apply(sample.linear)
                yield receipt, sample._replace(pose=X_NW @ sample.pose, linear=linear)

    return rewrite


def _freeze(stream: Stream, _: bool) -> Stream:
    first = None
    for receipt, sample in stream:
        first = first or sample
        yield receipt, first._replace(stamp=sample.stamp)


def _lag(stream: Stream, _: bool) -> Stream:
    start = None
    for receipt, sample in stream:
        start = start or receipt
        yield receipt + (receipt - start) // 100, sample


def _bad_value(sample: Odometry, _: float, index: int) -> Odometry:
    p, R = sample.pose
    spoilt = {
        0: Pose((math.nan, 0.0, 0.0), R),
        2: Pose((math.inf, 0.0, 0.0), R),
        4: Pose(p, Rotation(w=0.0)),
    }
    return sample._replace(pose=spoilt.get(index, sample.pose))


def _restamped(stamp: Callable[[int, int], int]) -> Callable[[Stream, bool], Stream]:
    return _each(lambda s, _, index: s._replace(stamp=stamp(s.stamp, index)))


FAULTS = {
    "stop": Fault(ODOMETRY, "the odometry stops", lambda s, _: takewhile(lambda _: False, s)),
    "restart": Fault(ODOMETRY, "1 s of silence, then a new world", _restart(1.0)),
    "slow-restart": Fault(ODOMETRY, "3 s of silence, then a new world", _restart(3.0)),
    "jump": Fault(ODOMETRY, "a 3 m step", _each(lambda s, t, i: _shifted(s, 3.0))),
    "spike": Fault(
        ODOMETRY, "one pose 3 m off", _each(lambda s, t, i: s if i else _shifted(s, 3.0))
    ),
    "runaway": Fault(
        ODOMETRY, "diverges at 2 m/s²", _each(lambda s, t, i: _shifted(s, t * t, 2 * t))
    ),
    "runaway-up": Fault(
        ODOMETRY, "the same along W's z", _each(lambda s, t, i: _shifted(s, t * t, 2 * t, UP))
    ),
    "freeze": Fault(ODOMETRY, "one pose under new stamps", _freeze),
    "sawtooth": Fault(
        ODOMETRY, "imu_propagate's small steps", _each(lambda s, t, i: _shifted(s, 0.2 * (t % 0.1)))
    ),
    "bad-values": Fault(ODOMETRY, "a NaN, an infinity and a zero quaternion", _each(_bad_value)),
    "lag": Fault(ODOMETRY, "10 ms later each second", _lag),
    "zero-stamps": Fault(ODOMETRY, "all stamps zero", _restamped(lambda stamp, _: 0)),
    "disorder": Fault(
        ODOMETRY,
        "every tenth stamp 0.2 s early",
        _restamped(lambda stamp, index: stamp - (0 if index % 10 else SECOND // 5)),
    ),
    "other-clock": Fault(
        ODOMETRY, "stamps 1.6e9 s early", _restamped(lambda stamp, _: stamp - 16 * 10**17)
    ),
    "heading-drift": Fault(
        ATTITUDE, "heading drifts 40° in 10 s", _turned(lambda t: (0.0, 0.0, 0.07 * min(t, 10)))
    ),
    "tilt-drift": Fault(
        ATTITUDE, "tilt drifts 30° in 10 s", _turned(lambda t: (0.0524 * min(t, 10), 0.0, 0.0))
    ),
    "heading-jump": Fault(
        ATTITUDE, "heading steps 90°", _turned(lambda t: (0.0, 0.0, math.pi / 2))
    ),
}
