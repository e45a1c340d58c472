"""The Pico chain's wiring."""

import re
from dataclasses import dataclass
from typing import Any

from ...geometry import Array, Pose, Rotation
from ...geometry.vr import basis, row_operator
from ...ports import Input, Output
from ...samples import Level, Row, StampedPose, Status, Transforms
from ...settings import Settings
from ...vr_samples import JOINTS, MAX_TRACKERS, SIDES, SINGLE, TRACKER, StampedRows, VrPacket
from ..chain import Chain
from .controller import Controller
from .tracking import REPEATING, Tracking

POSE, POSES = "geometry_msgs/msg/PoseStamped", "geometry_msgs/msg/PoseArray"


def _pose(row: Row) -> Pose:
    x, y, z, qx, qy, qz, qw = row
    return Pose((x, y, z), Rotation.from_xyzw(qx, qy, qz, qw))


@dataclass
class _Device:
    tracking: Tracking
    output: Output[Any]
    links: tuple[tuple[str, str], ...]
    controller: Controller | None = None


class PicoChain(Chain):
    """`direct` is the input for a source that is no topic: the SDK or a log."""

    def __init__(self, settings: Settings) -> None:
        super().__init__("pico_node", settings)
        pico = settings.pico
        if pico.sdk and pico.log:
            raise settings.error("pico.log", "and pico.sdk are both set; choose one")
        self.direct = self._input("log" if pico.log else "sdk", "pico/source", "")
        if pico.sdk or pico.log:
            self.add_input(self.direct)
        else:
            self.add_input(self._input("xr_topic", pico.xr_topic, ""))
            for side in SIDES:
                key = f"{side}_joy_topic"
                self.add_input(self._input(key, getattr(pico, key), side))
            for name in (*SINGLE, *JOINTS, "trackers"):
                self.add_input(self._input(f"{name}_topic", getattr(pico, f"{name}_topic"), name))

        self._operator = row_operator(basis(pico.coord_transform))
        self._origin = settings.frame(pico.origin_frame)
        self._tf: Output[Transforms] = self.add_output(Output("/tf", "tf2_msgs/msg/TFMessage"))
        self._controllers = {side: Controller(self, side, self._origin) for side in SIDES}
        self._devices = {name: self._device(name) for name in (*SINGLE, *JOINTS)}
        self._free_trackers = [self._device(f"tracker_{n}") for n in range(MAX_TRACKERS)]
        self._trackers: Output[StampedRows] = self._output("trackers", POSES)
        for serial in re.findall(r"[^\s,;]+", pico.tracker_serials):
            if not self._new_tracker(TRACKER + serial):
                raise settings.error("pico.tracker_serials", f"lists more than {MAX_TRACKERS}")
        for port in self.inputs:
            if any(port.topic == output.topic for output in self.outputs):
                raise settings.error(port.name, f"{port.topic} is one of this node's own outputs")
        self.services["pico/recentre"] = self._recentre
        self._head: Row | None = None
        self._X_centre: Pose | None = None

    def _input(self, key: str, topic: str, device: str) -> Input[VrPacket]:
        last_clock = 0

        def handle(packet: VrPacket, now: int) -> None:
            nonlocal last_clock
            if packet.clock and packet.clock == last_clock:
                port.reject("the headset's clock has stalled")
            else:
                last_clock = packet.clock
                self._on_packet(packet, now)

        port = Input(f"pico.{key}", topic, VrPacket, handle, {"device": device or None})
        return port

    def _output(self, name: str, msgtype: str) -> Output[Any]:
        return self.add_output(Output(f"pico/{name}", msgtype, (self._origin,)))

    def _link(self, name: str) -> tuple[str, str]:
        return self._origin, self.settings.frame(self.settings.pico.frame_prefix + name)

    def _device(self, name: str) -> _Device:
        parts = [f"{name}_{joint}" for joint in JOINTS[name]] if name in JOINTS else [name]
        return _Device(
            Tracking(name, self._note),
            self._output(name, POSES if name in JOINTS else POSE),
            tuple(map(self._link, parts)),
            self._controllers.get(name.removesuffix("_controller")),
        )

    def _new_tracker(self, name: str) -> _Device | None:
        """Trackers are told apart by serial number, since their order in a packet can change."""
        if not self._free_trackers:
            return None
        device = self._devices[name] = self._free_trackers.pop(0)
        serial = re.sub(r"\W", "_", name.removeprefix(TRACKER)[:40], flags=re.ASCII)
        device.links = (self._link(f"tracker_{serial}"),)
        if len(serial) > 1:
            device.tracking.name += f" ({serial})"
        return device

    def _note(self, now: int, kind: str, detail: str) -> None:
        self.report(now, Level.OK if kind == "tracking" else Level.WARN, kind, detail)

    def _on_packet(self, packet: VrPacket, now: int) -> None:
        stamp, clock = packet.stamp or now, packet.clock or now
        for side, buttons in packet.buttons.items():
            # The SDK goes on repeating a controller that is gone, buttons and all.
            if self._devices[f"{side}_controller"].tracking.fault != REPEATING:
                self._controllers[side].on_buttons(buttons, stamp, now)
        links: tuple[tuple[str, str], ...] = ()
        tracked: list[Row] = []
        trackers: dict[str, Row] = {}
        for name, raw in packet.poses.items():
            device = self._devices.get(name) or self._new_tracker(name)
            if device and (rows := self._tracked_rows(device, raw, clock, now)):
                self._publish(device, stamp, rows)
                links, tracked = links + device.links, tracked + rows
                if name.startswith(TRACKER):
                    trackers[name] = rows[0]
        if links and self._tf.wanted():
            self._tf.send(Transforms(stamp, links, tracked))
        if trackers:
            self._publish_trackers(stamp, trackers)

    def _tracked_rows(self, device: _Device, raw: Array | None, clock: int, now: int) -> list[Row]:
        """In the robot's axes; or none, while the device is lost."""
        rows: list[Row] = [] if raw is None else raw.dot(self._operator).tolist()
        if not device.tracking.check(rows, clock, now):
            if device.controller:
                device.controller.clutch.release()
            return []
        if device.tracking.name == "head":
            self._head = rows[0]
        if self._X_centre:
            return [p + R for p, R in (self._X_centre @ _pose(row) for row in rows)]
        return rows

    def _publish(self, device: _Device, stamp: int, rows: list[Row]) -> None:
        if device.output.wanted():
            many = len(rows) > 1
            device.output.send(
                StampedRows(stamp, rows) if many else StampedPose(stamp, _pose(rows[0]))
            )
        if device.controller and self.settings.pico.clutch:
            device.controller.on_pose(_pose(rows[0]), stamp)

    def _publish_trackers(self, stamp: int, rows: dict[str, Row]) -> None:
        """Only when all are tracked, so that an index always means the same tracker."""
        known = [name for name in self._devices if name.startswith(TRACKER)]
        if len(known) == len(rows):
            self._trackers.send(StampedRows(stamp, [rows[name] for name in known]))

    def _recentre(self, now: int) -> tuple[bool, str]:
        if self._head is None or self._devices["head"].tracking.fault:
            return False, "refused: the head is not tracked"
        p, R = _pose(self._head)
        self._X_centre = Pose(p, Rotation.from_yaw(R.yaw())).inverse()
        for controller in self._controllers.values():
            controller.clutch.release()
        self.report(now, Level.OK, "recentre", "the origin is now at the head")
        return True, "recentred"

    def tick(self, now: int) -> None:
        for device in self._devices.values():
            device.tracking.check_link(now)
            if device.controller and device.tracking.fault:
                device.controller.clutch.release()
        for controller in self._controllers.values():
            controller.check_link(now)
        super().tick(now)

    def _heard(self) -> list[Tracking]:
        return [device.tracking for device in self._devices.values() if device.tracking.heard]

    def status(self, now: int) -> Status:
        heard = self._heard()
        troubles = [port.silence(now) for port in self.inputs if port.trouble]
        if not heard:
            sources = ", ".join(port.topic for port in self.inputs)
            return Status(Level.WARN, f"waiting: {'; '.join(troubles) or f'no pose on {sources}'}")
        faults = [
            f"{tracking.name} is lost: {tracking.fault}" for tracking in heard if tracking.fault
        ]
        level = Level.WARN if faults + troubles else Level.OK
        if len(faults) == len(heard):
            level = Level.ERROR
        message = "; ".join(faults + troubles) or f"tracking {', '.join(t.name for t in heard)}"
        return Status(level, message, {t.name: t.fault or "tracked" for t in heard})

    def shortfall(self, now: int) -> str:
        return "" if self._heard() else self.status(now).message
