"""The headset's devices, each with its topic and its TF frames."""

import re
from typing import Any, NamedTuple

from ...ports import Output
from ...samples import Row, StampedPose
from ...vr_samples import JOINTS, MAX_TRACKERS, SINGLE, TRACKER, StampedRows, pose_of
from ..chain import Chain
from .events import Report
from .tracking import Tracking

POSE, POSES = "geometry_msgs/msg/PoseStamped", "geometry_msgs/msg/PoseArray"
MAX_SERIAL_LENGTH = 40  # characters that go into a frame's name


class Device(NamedTuple):
    tracking: Tracking
    output: Output[Any]
    links: tuple[tuple[str, str], ...]
    """The parent and child frame of each of its poses."""

    def publish(self, stamp: int, rows: list[Row]) -> None:
        if self.output.wanted():
            many = len(rows) > 1
            self.output.send(
                StampedRows(stamp, rows) if many else StampedPose(stamp, pose_of(rows[0]))
            )


class Devices:
    """`by_name` uses the names in a packet. A tracker joins it when it is first seen."""

    def __init__(self, chain: Chain, report: Report) -> None:
        self._chain, self._report = chain, report
        self._origin = chain.settings.frame(chain.settings.pico.origin_frame)
        self.by_name = {name: self._fixed_device(name) for name in (*SINGLE, *JOINTS)}
        self._free_outputs = [self.output(f"tracker_{n}", POSE) for n in range(MAX_TRACKERS)]
        self._all_trackers: Output[StampedRows] = self.output("trackers", POSES)
        self._tracker_names: list[str] = []
        for serial in re.findall(r"[^\s,;]+", chain.settings.pico.tracker_serials):
            if TRACKER + serial not in self.by_name and not self.add_tracker(TRACKER + serial):
                raise chain.settings.error(
                    "pico.tracker_serials", f"lists more than {MAX_TRACKERS}"
                )

    def output(self, name: str, msgtype: str) -> Output[Any]:
        return self._chain.add_output(Output(f"pico/{name}", msgtype, (self._origin,)))

    def _link(self, name: str) -> tuple[str, str]:
        settings = self._chain.settings
        return self._origin, settings.frame(settings.pico.frame_prefix + name)

    def _fixed_device(self, name: str) -> Device:
        parts = [f"{name}_{joint}" for joint in JOINTS[name]] if name in JOINTS else [name]
        output = self.output(name, POSES if name in JOINTS else POSE)
        return Device(Tracking(name, self._report), output, tuple(map(self._link, parts)))

    def add_tracker(self, name: str) -> Device | None:
        """Trackers are told apart by serial number, since their order in a packet can change."""
        if not self._free_outputs:
            return None
        serial = re.sub(r"\W", "_", name.removeprefix(TRACKER)[:MAX_SERIAL_LENGTH], flags=re.ASCII)
        # A PoseArray has no serial numbers; there, a tracker's one-digit index stands in.
        label = f"tracker_{len(self._tracker_names)}" + (f" ({serial})" if len(serial) > 1 else "")
        self._tracker_names.append(name)
        self.by_name[name] = Device(
            Tracking(label, self._report, is_tracker=True),
            self._free_outputs.pop(0),
            (self._link(f"tracker_{serial}"),),
        )
        return self.by_name[name]

    def publish_trackers(self, stamp: int, rows: dict[str, Row]) -> None:
        """Only when all are tracked, so that an index always means the same tracker."""
        if len(rows) == len(self._tracker_names):
            self._all_trackers.send(StampedRows(stamp, [rows[n] for n in self._tracker_names]))

    def heard(self) -> list[Tracking]:
        """The devices that have sent anything."""
        return [d.tracking for d in self.by_name.values() if d.tracking.last_receipt]
