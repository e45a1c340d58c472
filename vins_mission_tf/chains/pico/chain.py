"""The Pico chain's wiring."""

from collections.abc import Callable

from ...geometry import Array, Pose, Rotation
from ...geometry.vr import basis, row_operator
from ...ports import Output
from ...samples import SECOND, Level, Row, Status, Transforms
from ...settings import Settings
from ...vr_samples import SIDES, TRACKER, VrPacket, pose_of
from ..chain import Chain
from .arms import Arms
from .controller import Controller
from .devices import Device, Devices
from .events import VrEvent
from .sources import Handlers, Source, topic_sources
from .tracking import Fault

# A new node needs about this long to discover the publishers of TF, so it does not warn sooner.
TF_DISCOVERY_NS = 2 * SECOND
CONTROLLER_SIDES = {f"{side}_controller": side for side in SIDES}


class PicoChain(Chain):
    """`direct` is the input for a source that is not a topic: the SDK or a log.

    With a `steady_clock`, a step of the computer's clock is not mistaken for a late headset.
    """

    def __init__(self, settings: Settings, steady_clock: Callable[[], int] | None = None) -> None:
        super().__init__("pico_node", settings)
        pico, handlers = settings.pico, Handlers(self._on_packet, self._on_late_packet)
        if pico.sdk and pico.log:
            raise settings.error("pico.log", "and pico.sdk are both set; choose one")
        key = "log" if pico.log else "sdk"
        self._sources = [Source(pico, key, "pico/source", None, handlers, steady_clock)]
        self.direct = self._sources[0].port
        if not (pico.sdk or pico.log):
            self._sources = [Source(pico, *t, handlers, steady_clock) for t in topic_sources(pico)]
        self.sources = [self.add_input(s.port) for s in self._sources if s.port.topic]

        origin = settings.frame(pico.origin_frame)
        self._operator = row_operator(basis(pico.coord_transform))
        self._tf: Output[Transforms] = self.add_output(Output("/tf", "tf2_msgs/msg/TFMessage"))
        self._devices = Devices(self, self._report)
        self._controllers = {
            side: Controller(
                self.add_output(Output(f"pico/{side}_joy", "sensor_msgs/msg/Joy", (origin,)))
            )
            for side in SIDES
        }
        self._arms = Arms(self, self._controllers, self._tf, self._report)
        self.tf_inputs = [self.add_input(port) for port in self._arms.tf_inputs]
        for port in self.sources:
            if any(port.topic == output.topic for output in self.outputs):
                raise settings.error(port.name, f"{port.topic} is one of this node's own outputs")

        self.services["pico/recentre"] = self._recentre
        if self._arms.by_side:
            self.services["pico/home"] = self._arms.go_home
        self._head: Row | None = None
        self._X_centre: Pose | None = None
        self._first_tick = 0

    def _report(self, now: int, event: VrEvent, detail: str) -> None:
        self.report(now, Level.WARN if event.is_warning else Level.OK, event.value, detail)

    def _on_late_packet(self, packet: VrPacket, now: int) -> None:
        for side, buttons in packet.buttons.items():
            self._controllers[side].on_late_buttons(buttons, now)
        for name in packet.poses:
            if device := self._devices.by_name.get(name) or self._devices.add_tracker(name):
                device.tracking.reject_late(now)
                self._release_clutch(name)

    def _on_packet(self, packet: VrPacket, now: int) -> None:
        stamp, clock, devices = packet.stamp or now, packet.clock or now, self._devices
        for side, buttons in packet.buttons.items():
            # The SDK goes on repeating a controller that is gone, together with its buttons.
            if devices.by_name[f"{side}_controller"].tracking.fault is not Fault.REPEATING:
                self._controllers[side].on_buttons(buttons, stamp, now)
        links: tuple[tuple[str, str], ...] = ()
        tracked: list[Row] = []
        trackers: dict[str, Row] = {}
        for name, raw in packet.poses.items():
            device = devices.by_name.get(name) or devices.add_tracker(name)
            if not device or not (rows := self._tracked_rows(name, device, raw, clock, now)):
                self._release_clutch(name)
                continue
            device.publish(stamp, rows)
            links, tracked = links + device.links, tracked + rows
            if name.startswith(TRACKER):
                trackers[name] = rows[0]
            elif arm := self._arms.by_side.get(CONTROLLER_SIDES.get(name, "")):
                arm.on_hand(pose_of(rows[0]), stamp, now)
        if links and self._tf.wanted():
            self._tf.send(Transforms(stamp, links, tracked))
        if trackers:
            devices.publish_trackers(stamp, trackers)

    def _tracked_rows(
        self, name: str, device: Device, raw: Array | None, clock: int, now: int
    ) -> list[Row]:
        """The device's poses in the robot's axes; or none, while it is lost."""
        rows: list[Row] = [] if raw is None else raw.dot(self._operator).tolist()
        if not device.tracking.check(rows, clock, now):
            return []
        if name == "head":
            self._head = rows[0]
        if self._X_centre:
            return [p + R for p, R in (self._X_centre @ pose_of(row) for row in rows)]
        return rows

    def _release_clutch(self, device_name: str) -> None:
        if side := CONTROLLER_SIDES.get(device_name):
            self._controllers[side].clutch.release()

    def _recentre(self, now: int) -> tuple[bool, str]:
        if self._head is None or self._devices.by_name["head"].tracking.fault:
            return False, "refused: the head is not tracked"
        p, R = pose_of(self._head)
        self._X_centre = Pose(p, Rotation.from_yaw(R.yaw())).inverse()
        for controller in self._controllers.values():
            controller.clutch.release()
        self._report(now, VrEvent.RECENTRE, "the origin is now at the head")
        return True, "recentred"

    def tick(self, now: int) -> None:
        for name, device in self._devices.by_name.items():
            device.tracking.check_link(now)
            if device.tracking.fault:
                self._release_clutch(name)
        for controller in self._controllers.values():
            controller.check_link(now)
        for arm in self._arms.by_side.values():
            arm.tick(now)
        self._first_tick = self._first_tick or now
        if abs(now - self._first_tick) > TF_DISCOVERY_NS:
            self.report_warnings(now, self._arms.problems())
        super().tick(now)

    def status(self, now: int) -> Status:
        heard = self._devices.heard()
        troubles = [port.silence(now) for port in self.inputs if port.trouble]
        troubles += self._arms.problems().values()
        if not heard:
            if not any(port.trouble for port in self.sources):
                troubles.insert(0, f"no pose on {', '.join(port.topic for port in self.sources)}")
            return Status(Level.WARN, f"waiting: {'; '.join(troubles)}")
        faults = [f"{t.name} is lost: {t.fault.value}" for t in heard if t.fault]
        level = Level.WARN if faults + troubles else Level.OK
        if len(faults) == len(heard):
            level = Level.ERROR
        message = "; ".join(faults + troubles) or f"tracking {', '.join(t.name for t in heard)}"
        return Status(level, message, self._status_values())

    def _status_values(self) -> dict[str, object]:
        values: dict[str, object] = {}
        for tracking in self._devices.heard():
            values[tracking.name] = tracking.fault.value if tracking.fault else "tracked"
            values[f"{tracking.name} losses"] = tracking.losses.losses
            values[f"{tracking.name} jumps"] = tracking.losses.jumps
        for source in self._sources:
            if source.port.receipt:
                values[f"{source.port.topic} delay"] = source.delay.describe()
        return values | {arm.name: arm.state() for arm in self._arms.by_side.values()}

    def shortfall(self, now: int) -> str:
        heard = self._devices.heard()
        if not any(tracking.losses.last_tracked for tracking in heard):
            return self.status(now).message
        arms = self._arms.by_side.values()
        return "; ".join(
            [f"{t.name}: {t.losses.describe(now)}" for t in heard if t.losses.any()]
            + [f"no {arm.name}: {arm.last_refusal}" for arm in arms if arm.last_refusal]
        )

    def tracking_summary(self, now: int) -> dict[str, dict[str, object]]:
        """For a replay: the losses and jumps of each device that was ever tracked."""
        heard = self._devices.heard()
        return {t.name: t.losses.summary(now) for t in heard if t.losses.last_tracked}
