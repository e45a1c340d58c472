"""A recording's inputs as arrays."""

from array import array
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ...chains.chain import Chain
from ...chains.sensors import attitude_input, imu_specs
from ...geometry import Array
from ...geometry.vector import ZERO
from ...ports import StampedInput
from ...samples import SECOND, Level, Odometry, Status
from ...settings import Rig, Settings
from ..bags import Recording
from ..host import ReplayHost
from ..progress import with_progress


@dataclass
class Series:
    """Times are seconds from the recording's start.

    A row of `values` is p, q and twist for odometry; q for attitude; rate and force for an IMU.
    """

    port: StampedInput[Any]
    t: Array
    receipt: Array
    values: Array

    def delay(self) -> float:
        """The least usual time from stamp to receipt, which holds any offset between the clocks."""
        return float(np.percentile(self.receipt - self.t, 5))

    def rate(self) -> float:
        return float(1 / np.median(np.diff(self.t)))


class _Collector(Chain):
    """Reads the inputs exactly as the real chains do."""

    def __init__(self, settings: Settings, rig: Rig, start: int) -> None:
        super().__init__("check", settings)
        self._start = start
        self._rows: dict[str, tuple[StampedInput[Any], array[float]]] = {}
        self._collect(
            "vins",
            lambda keep: StampedInput(
                "vins.topic", settings.vins.topic, Odometry, keep, required=True
            ),
            lambda s: (*s.pose.p, *s.pose.R, *(s.linear or ZERO)),
        )
        self._collect("attitude", partial(attitude_input, settings), lambda s: s.R_AB)
        for spec in imu_specs(settings, rig):
            self._collect(spec.name, partial(spec.input, settings), lambda s: s.rate + s.force)

    def _collect(
        self,
        name: str,
        make: Callable[[Callable[[Any, int], None]], StampedInput[Any]],
        row: Callable[[Any], Iterable[float]],
    ) -> None:
        rows, start = array("d"), self._start

        def keep(sample: Any, now: int) -> None:
            rows.extend(((sample.stamp - start) / SECOND, (now - start) / SECOND, *row(sample)))

        port = self.add_input(make(keep))
        if port.topic:
            self._rows[name] = port, rows

    def status(self, now: int) -> Status:
        return Status(Level.OK, "")

    def series(self) -> dict[str, Series]:
        result = {}
        for name, (port, rows) in self._rows.items():
            table = np.frombuffer(rows).reshape(port.accepted, -1) if rows else np.empty((0, 2))
            # Where a clock steps back, the longest stretch serves.
            table = max(np.split(table, np.flatnonzero(np.diff(table[:, 0]) <= 0) + 1), key=len)
            result[name] = Series(port, table[:, 0], table[:, 1], table[:, 2:])
        return result


def read_series(recording: Recording, settings: Settings, rig: Rig) -> dict[str, Series]:
    """By section: vins, attitude, flight_imu and camera_imu, as far as they are on."""
    collector = _Collector(settings, rig, recording.start)
    receivers = ReplayHost([collector]).receivers(recording)
    messages = recording.messages(receivers)
    for topic, receipt, raw in with_progress(messages, "check", recording.start, recording.end):
        for receive in receivers[topic]:
            receive(raw, receipt)
    return collector.series()
