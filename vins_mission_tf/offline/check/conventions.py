"""In which axes the nodes read the autopilot's topics, found by running their decoders."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

from ...ports import Input
from ..bags import Recording
from ..peek import first_samples
from .series import Series, Source


class ReadAs(NamedTuple):
    ned: bool
    """Whether the attitude is read as NED/FRD."""
    frd: bool
    """Whether the flight IMU is read as FRD."""

    @staticmethod
    def of(recording: Recording, series: Mapping[Source, Series]) -> "ReadAs":
        ned = _same_with(recording, series[Source.ATTITUDE].port, {"convention": "ned_frd"})
        imu = series.get(Source.FLIGHT_IMU)
        return ReadAs(ned, imu is not None and _same_with(recording, imu.port, {"axes": "frd"}))


def _same_with(recording: Recording, port: Input[Any], options: Mapping[str, object]) -> bool:
    """Whether these options give the same samples as the port's own."""
    samples = partial(first_samples, recording, port.topic, port.kind)
    return samples(options) == samples(port.options)
