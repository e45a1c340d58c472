"""A recording's inputs as arrays, read by the same ports and decoders as in flight."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...chains.chain import Chain
from ...chains.sensing import imu_specs
from ...chains.sensing.sensors import attitude_input
from ...events import Level, Status
from ...geometry import Array
from ...geometry.vector import ZERO
from ...ports import StampedInput
from ...samples import SECOND, Odometry
from ...settings import Rig, Settings
from ..bags import Recording
from ..host import ReplayHost
from ..progress import with_progress
from .excerpts import Excerpts

PAUSE_S = 1.0  # a longer hole is a restart, or lies between two excerpts


class Source(Enum):
    """The inputs that are compared. The values are their sections in the parameter file."""

    ODOMETRY = "vins"
    ATTITUDE = "attitude"
    FLIGHT_IMU = "flight_imu"
    CAMERA_IMU = "camera_imu"

    @property
    def topic_parameter(self) -> str:
        return f"{self.value}.topic"


IMUS = (Source.FLIGHT_IMU, Source.CAMERA_IMU)


@dataclass
class Series:
    """One input. Of a long recording it holds only excerpts, but `port` has counted everything.

    Times are seconds from the recording's start. A row of `values` is position, quaternion and
    velocity for the odometry; a quaternion for the attitude; rate and force for an IMU.
    """

    port: StampedInput[Any]
    t: Array
    receipt: Array
    values: Array

    def delay_s(self) -> float:
        """The shortest usual time from stamp to receipt. It includes any offset between clocks."""
        return float(np.percentile(self.receipt - self.t, 5))

    def rate_hz(self) -> float:
        """Messages that were lost lower it; a pause does not."""
        steps = np.diff(self.t)
        return float(1 / steps[steps <= max(PAUSE_S, 2 * np.median(steps))].mean())

    def every_tenth_second(self) -> NDArray[np.intp]:
        """The indices of one sample for each 0.1 s. More would only repeat the same motion."""
        return np.flatnonzero(np.diff(np.floor(self.t * 10 + 0.5), prepend=-np.inf))

    def covers(self, start: Array, end: Array, max_hole_s: float) -> NDArray[np.bool_]:
        """For each interval, whether there are samples all through it."""
        holes = np.cumsum(np.diff(self.t, prepend=-np.inf, append=np.inf) > max_hole_s)
        holes_before = np.append(0, holes)[np.searchsorted(self.t, start)]
        return np.asarray(holes[np.searchsorted(self.t, end)] == holes_before)


class _Collector(Chain):
    """A chain that only keeps its samples."""

    def __init__(self, settings: Settings, rig: Rig, start: int) -> None:
        super().__init__("check", settings)
        self._start = start
        self._ports: dict[Source, StampedInput[Any]] = {}
        self._excerpts = Excerpts(Source.ODOMETRY, Source.ATTITUDE)
        self._collect(
            Source.ODOMETRY,
            partial(StampedInput, "vins.topic", settings.vins.topic, Odometry, required=True),
            lambda s: (*s.pose.p, *s.pose.R, *(s.linear or ZERO)),
        )
        self._collect(Source.ATTITUDE, partial(attitude_input, settings), lambda s: s.R_AB)
        for spec in imu_specs(settings, rig):
            make_port = partial(spec.plausible_input, settings)
            self._collect(Source(spec.name), make_port, lambda s: s.rate + s.force)

    def _collect(
        self,
        name: Source,
        make_port: Callable[[Callable[[Any, int], None]], StampedInput[Any]],
        row: Callable[[Any], Iterable[float]],
    ) -> None:
        add, start = self._excerpts.add, self._start

        def keep(sample: Any, now: int) -> None:
            add(name, now, ((sample.stamp - start) / SECOND, (now - start) / SECOND, *row(sample)))

        port = self.add_input(make_port(keep))
        if port.topic:
            self._ports[name] = port

    def status(self, now: int) -> Status:
        return Status(Level.OK, "")

    def series(self) -> dict[Source, Series]:
        result = {}
        for name, port in self._ports.items():
            table = self._excerpts.table(name)
            # If the stamps go back, the longest stretch without that is used.
            table = max(np.split(table, np.flatnonzero(np.diff(table[:, 0]) <= 0) + 1), key=len)
            result[name] = Series(port, table[:, 0], table[:, 1], table[:, 2:])
        return result


def read_series(recording: Recording, settings: Settings, rig: Rig) -> dict[Source, Series]:
    """Of the inputs that the settings turn on."""
    collector = _Collector(settings, rig, recording.start)
    receivers = ReplayHost([collector]).receivers(recording)
    messages = recording.messages(receivers)
    for topic, receipt, raw in with_progress(messages, "check", recording.start, recording.end):
        for receive in receivers[topic]:
            receive(raw, receipt)
    return collector.series()
