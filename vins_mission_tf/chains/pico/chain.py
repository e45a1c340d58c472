"""The Pico chain's wiring."""

from collections.abc import Callable

from ...events import Level, Status
from ...geometry import Array
from ...geometry.vr import basis, row_operator
from ...ports import Delivery, Input, Output
from ...samples import SECOND, Row, Transforms
from ...settings import Settings
from ...vr_samples import SIDES, TRACKER, TfLinks, VrPacket, pose_of
from ..chain import Chain
from ..tf_tree import TfTree
from .arm import Arm
from .arm_setup import arm_setups
from .controller import Controller
from .devices import Device, Devices
from .episodes import Episodes
from .events import VrEvent
from .origin import Origin
from .sources import Source, topic_sources

# A new node needs about this long to discover the publishers of TF, so it does not warn sooner.
TF_DISCOVERY_NS = 2 * SECOND
# Someone who has held the controllers this long has pressed something, if the client sends it.
NO_BUTTONS_NS = 10 * SECOND
NO_BUTTONS = (
    "no button has been seen; if you pressed one, the client sends none: "
    "leave the app's enterprise mode, or check the joy topics"
)


class PicoChain(Chain):
    """`direct` is the input for a source that is not a topic: the SDK or a log.

    With a `steady_clock`, a step of the computer's clock is not mistaken for a late headset.
    """

    def __init__(self, settings: Settings, steady_clock: Callable[[], int] | None = None) -> None:
        super().__init__("pico_node", settings)
        pico, handle = settings.pico, self._on_packet
        if pico.sdk and pico.log:
            raise settings.error("pico.log", "and pico.sdk are both set; choose one")
        key = "log" if pico.log else "sdk"
        self._sources = [Source(pico, key, "pico/source", None, handle, steady_clock)]
        self.direct = self._sources[0].port
        if not (pico.sdk or pico.log):
            self._sources = [Source(pico, *t, handle, steady_clock) for t in topic_sources(pico)]
        self.sources = [self.add_input(s.port) for s in self._sources if s.port.topic]

        self._operator = row_operator(basis(pico.coord_transform))
        self._tf: Output[Transforms] = self.add_output(Output("/tf", "tf2_msgs/msg/TFMessage"))
        self._devices = Devices(self, self._report)
        self._origin, self.episodes = Origin(self._devices, self._report), Episodes(self._report)
        self.services |= {"pico/recentre": self._origin.recentre, "pico/floor": self._origin.floor}
        setups = arm_setups(settings)
        tree = TfTree([setup.link[1] for setup in setups])
        self.arms = {s.side: Arm(self, s, tree, self._tf, self._report) for s in setups}
        if self.arms:
            self.services |= {"pico/home": self._go_home, **self.episodes.services}
            self.add_output(self.episodes.output)
        self.controllers = {
            side: Controller(
                self, side, self._devices, self.episodes.spoil, self._report, self.arms.get(side)
            )
            for side in SIDES
        }
        self._controller_of = {c.tracking.name: c for c in self.controllers.values()}
        static = Input("the robot's static TF", "/tf_static", TfLinks, tree.add_static)
        static.delivery = Delivery.LATCHED
        tf = [Input("the robot's TF", "/tf", TfLinks, tree.add), static]
        self.tf_inputs = [self.add_input(port) for port in tf if pico.robot_frame]
        for port in self.sources:
            if any(port.topic == output.topic for output in self.outputs):
                raise settings.error(port.name, f"{port.topic} is one of this node's own outputs")
        self._first_tick = self._first_tracked = 0

    def _report(self, now: int, event: VrEvent, detail: str) -> None:
        self.report(now, Level.WARN if event.is_warning else Level.OK, event.value, detail)
        if event is VrEvent.NO_TARGET:
            self.episodes.spoil(now, detail)
        elif event in (VrEvent.RECENTRE, VrEvent.FLOOR):
            for arm in self.arms.values():
                arm.grip.block()

    def _go_home(self, now: int) -> tuple[bool, str]:
        results = [arm.go_home(arm.setup.home, now) for arm in self.arms.values() if arm.setup.home]
        if not results:
            return False, "there is no home pose: set pico.right_home_xyz or pico.left_home_xyz"
        return all(started for started, _ in results), "; ".join(text for _, text in results)

    def _on_packet(self, packet: VrPacket, now: int, late: bool) -> None:
        stamp, clock, devices = packet.stamp or now, packet.clock or now, self._devices
        for side, buttons in packet.buttons.items():
            self.controllers[side].on_buttons(buttons, stamp, now, late)
        links: tuple[tuple[str, str], ...] = ()
        tracked: list[Row] = []
        trackers: dict[str, Row] = {}
        for name, raw in packet.poses.items():
            if not (device := devices.by_name.get(name) or devices.add_tracker(name)):
                continue
            if rows := self._tracked_rows(device, raw, clock, now, late):
                device.publish(stamp, rows)
                links, tracked = links + device.links, tracked + rows
                if name.startswith(TRACKER):
                    trackers[name] = rows[0]
            if controller := self._controller_of.get(name):
                controller.on_pose(rows, stamp, clock, now)
        if links and self._tf.wanted():
            self._tf.send(Transforms(stamp, links, tracked))
        if trackers:
            devices.publish_trackers(stamp, trackers)

    def _tracked_rows(
        self, device: Device, raw: Array | None, clock: int, now: int, late: bool
    ) -> list[Row]:
        """The device's poses in the robot's axes; or none, while it is lost."""
        rows: list[Row] = [] if raw is None else raw.dot(self._operator).tolist()
        if not device.tracking.check(rows, clock, now, late):
            return []
        if X_OP := self._origin.X_OP:
            return [p + R for p, R in (X_OP @ pose_of(row) for row in rows)]
        return rows

    def tick(self, now: int) -> None:
        for device in self._devices.by_name.values():
            device.tracking.check_link(now)
        for controller in self.controllers.values():
            controller.tick(now)
            if controller.has_jobs and controller.tracking.last_good:
                self._first_tracked = self._first_tracked or now
        for arm in self.arms.values():
            arm.tick(now)
            if arm.problem:
                self.episodes.spoil(now, f"{arm.name}: {arm.problem}")
        self._first_tick = self._first_tick or now
        if abs(now - self._first_tick) > TF_DISCOVERY_NS:
            self.report_warnings(now, self._problems(now))
        super().tick(now)

    def _problems(self, now: int) -> dict[str, str]:
        problems = {a.name: f"no {a.name}: {a.problem}" for a in self.arms.values() if a.problem}
        waited = now - (self._first_tracked or now) > NO_BUTTONS_NS
        if waited and not any(controller.ever_pressed for controller in self.controllers.values()):
            problems["buttons"] = NO_BUTTONS
        return problems

    def status(self, now: int) -> Status:
        heard = self._devices.heard()
        troubles = [port.silence(now) for port in self.inputs if port.trouble]
        troubles += self._problems(now).values()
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
        for side, controller in self.controllers.items():
            if controller.gripper.open:
                values[f"{side}_gripper"] = "holding" if controller.gripper.holding else "following"
        if self.episodes.latest.number:
            values["episode"] = str(self.episodes.latest)
        return values | {arm.name: arm.state() for arm in self.arms.values()}

    def shortfall(self, now: int) -> str:
        heard = self._devices.heard()
        if not any(tracking.losses.last_tracked for tracking in heard):
            return self.status(now).message
        arms = self.arms.values()
        return "; ".join(
            [f"{t.name}: {t.losses.describe(now)}" for t in heard if t.losses.any()]
            + [f"no {arm.name}: {arm.last_refusal}" for arm in arms if arm.last_refusal]
        )

    def tracking_summary(self, now: int) -> dict[str, dict[str, object]]:
        """For a replay: the losses and jumps of each device that was ever tracked."""
        heard = self._devices.heard()
        return {t.name: t.losses.summary(now) for t in heard if t.losses.last_tracked}
