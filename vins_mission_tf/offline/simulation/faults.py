"""Faults seen in the field, by name. Each rewrites one stream from a given stamp on."""

import math
from collections.abc import Callable
from itertools import chain, takewhile
from typing import NamedTuple

from ...geometry import Pose, Rotation, Vector
from ...geometry.vector import UP
from ...samples import SECOND, Odometry
from . import links, odometry_faults, witness_faults
from .links import Rewrite, each
from .odometry_faults import runaway, shifted, steps
from .sensors import ATTITUDE, BACKUP, FLIGHT_IMU, GROUND_SPEED, ODOMETRY, PRESSURE, Stream, Streams

SIDEWAYS: Vector = (0.6, 0.8, 0.0)


class Fault(NamedTuple):
    """`rewrite` is made from whether VINS's world is gravity aligned."""

    topic: str
    help: str
    rewrite: Callable[[bool], Rewrite]


def rewritten(streams: Streams, topic: str, stamp: int, rewrite: Rewrite) -> Streams:
    """With one topic rewritten from its first sample at or after `stamp`."""

    def spliced(stream: Stream) -> Stream:
        for message in stream:
            if message[1].stamp >= stamp:
                yield from rewrite(chain([message], stream))
                return
            yield message

    return {**streams, topic: spliced(iter(streams[topic]))}


def inject(streams: Streams, name: str, stamp: int, gravity_aligned: bool) -> Streams:
    fault = FAULTS[name]
    return rewritten(streams, fault.topic, stamp, fault.rewrite(gravity_aligned))


def _fault(topic: str, help: str, rewrite: Rewrite) -> Fault:
    return Fault(topic, help, lambda _: rewrite)


def _turned(rotation: Callable[[float], Vector]) -> Rewrite:
    return each(lambda s, t, _: s._replace(R_AB=Rotation.from_rate(rotation(t)) @ s.R_AB))


def _bad_value(sample: Odometry, _: float, index: int) -> Odometry:
    p, R = sample.pose
    spoilt = {
        0: Pose((math.nan, 0.0, 0.0), R),
        2: Pose((math.inf, 0.0, 0.0), R),
        4: Pose(p, Rotation(w=0.0)),
    }
    return sample._replace(pose=spoilt.get(index, sample.pose))


def _restamped(stamp: Callable[[int, int], int]) -> Rewrite:
    return each(lambda s, _, index: s._replace(stamp=stamp(s.stamp, index)))


def _restart(gap: float) -> Fault:
    help = f"{gap:g} s of silence, then a new world"
    return Fault(ODOMETRY, help, lambda level: odometry_faults.restart(gap, level))


def _recovering(level: bool) -> Rewrite:
    """A restart forgets the runaway before it."""

    def rewrite(stream: Stream) -> Stream:
        head = []
        for message in stream:
            head.append(message)
            if message[1].stamp - head[0][1].stamp >= 3 * SECOND // 2:
                break
        yield from runaway(SIDEWAYS, 2.0)(iter(head))
        yield from odometry_faults.restart(1.0, level)(stream)

    return rewrite


FAULTS = {
    "stop": _fault(ODOMETRY, "the odometry stops", lambda s: takewhile(lambda _: False, s)),
    "restart": _restart(1.0),
    "slow-restart": _restart(3.0),
    "jump": _fault(ODOMETRY, "a 3 m step", shifted(SIDEWAYS, lambda t: 3.0)),
    "spike": _fault(ODOMETRY, "one pose 3 m off", shifted(SIDEWAYS, lambda t: 3.0 * (t == 0))),
    "steps": _fault(ODOMETRY, "0.4 m each 0.5 s", steps(SIDEWAYS, 0.4, 0.5)),
    "runaway": _fault(ODOMETRY, "diverges at 2 m/s²", runaway(SIDEWAYS, 2.0)),
    "runaway-up": _fault(ODOMETRY, "the same along W's z", runaway(UP, 2.0)),
    "slow-runaway": _fault(ODOMETRY, "diverges at 0.2 m/s²", runaway(SIDEWAYS, 0.2)),
    "runaway-restart": Fault(ODOMETRY, "1.5 s of runaway, then a restart", _recovering),
    "freeze": _fault(ODOMETRY, "one pose under new stamps", odometry_faults.freeze),
    "sawtooth": _fault(
        ODOMETRY, "imu_propagate's small steps", shifted(SIDEWAYS, lambda t: 0.2 * (t % 0.1))
    ),
    "bad-values": _fault(ODOMETRY, "a NaN, an infinity and a zero quaternion", each(_bad_value)),
    "lag": _fault(ODOMETRY, "10 ms later each second", links.delayed(lambda t: t / 100)),
    "zero-stamps": _fault(ODOMETRY, "all stamps zero", _restamped(lambda stamp, _: 0)),
    "disorder": _fault(
        ODOMETRY,
        "every tenth stamp 0.2 s early",
        _restamped(lambda stamp, index: stamp - (0 if index % 10 else SECOND // 5)),
    ),
    "other-clock": _fault(ODOMETRY, "stamps 1.6e9 s early", links.clock_step(-1.6e9)),
    "heading-drift": _fault(
        ATTITUDE, "heading drifts 40° in 10 s", _turned(lambda t: (0.0, 0.0, 0.07 * min(t, 10)))
    ),
    "tilt-drift": _fault(
        ATTITUDE, "tilt drifts 30° in 10 s", _turned(lambda t: (0.0524 * min(t, 10), 0.0, 0.0))
    ),
    "heading-jump": _fault(
        ATTITUDE, "heading steps 90°", _turned(lambda t: (0.0, 0.0, math.pi / 2))
    ),
    "imu-bursts": _fault(FLIGHT_IMU, "samples come in bursts 0.2 s apart", links.bursts(0.2)),
    "imu-holes": _fault(FLIGHT_IMU, "0.1 s is lost each second", links.holes(0.1, 1.0)),
    "imu-clock-step": _fault(FLIGHT_IMU, "its stamps step by 0.3 s", links.clock_step(0.3)),
    "rotor-tone": _fault(FLIGHT_IMU, "3 m/s² at 104 ± 2 Hz", links.rotor_tone(3.0, 104.0, 2.0)),
    "pressure-step": _fault(PRESSURE, "the barometer steps 8 m", witness_faults.pressure_step(8.0)),
    "multipath": _fault(GROUND_SPEED, "GNSS is 3 m/s off", witness_faults.multipath(3.0, 1.0, 8.0)),
    "bad-backup": _fault(BACKUP, "the backup diverges at 0.5 m/s²", runaway(SIDEWAYS, 0.5)),
}
