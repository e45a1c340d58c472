"""The acceleration chain's wiring, and its status."""

from ...events import EventKind, Level, Status
from ...ports import Delivery, Input, Output
from ...samples import SECOND, Arrow, Attitude, MissionFrame
from ...settings import Rig, Settings
from ..chain import Chain, Every
from ..history import MAX_ATTITUDE_GAP
from ..sensing import MAX_GAP
from ..sensing.sensors import FRAME_TOPIC, UNRELATED, Sensors, clock_problem
from .channel import Channel
from .compass import Compass

# The camera's samples may wait this long for the flight IMU's next: that of 100 Hz, with a margin.
MAX_WAIT = SECOND // 95


class ImuChain(Chain):
    def __init__(
        self, settings: Settings, rig: Rig | None = None, sensors: Sensors | None = None
    ) -> None:
        super().__init__("imu_node", settings)
        self._sensors = sensors = sensors or Sensors(settings, rig or Rig.from_settings(settings))
        if not (sensors.imus and settings.attitude.topic):
            raise settings.error("attitude.topic", "and an IMU topic are needed for acceleration")
        self.add_input(sensors.attitude)
        self.add_input(sensors.arming.input)
        sensors.attitude_listeners.append(self.guarded(self._on_attitude))
        frame_topic = FRAME_TOPIC if settings.vins.topic else ""
        self.add_input(
            Input(
                "mission frame",
                frame_topic,
                MissionFrame,
                self._on_frame,
                urgent=False,
                delivery=Delivery.LATCHED,
            )
        )
        self._compass = Compass(
            None if settings.vins.topic else settings.origin, self._report_steady
        )
        self._channels = [Channel(self, imu, self._compass, sensors.clock) for imu in sensors.imus]
        self._reboots = 0
        self._warning_timer, self._tenth_timer = Every(SECOND), Every(SECOND // 10)
        level = settings.frame(settings.tf.base_level)
        self._arrows: Output[list[Arrow]] = self.add_output(
            Output("mission/markers", "visualization_msgs/msg/MarkerArray", (level,))
        )

    def _report_steady(
        self, stamp: int, level: Level, kind: EventKind, detail: str, **values: object
    ) -> None:
        self.report(stamp - self._sensors.clock.offset, level, kind, detail, **values)

    def _on_attitude(self, attitude: Attitude, now: int) -> None:
        if self._reboots != self._sensors.reboots:
            self._reboots = self._sensors.reboots
            self._compass.forget()
            detail = "the autopilot seems to have restarted; its heading and biases are reset"
            self._report_steady(attitude.stamp, Level.WARN, EventKind.REBOOT, detail)
        self._compass.add(attitude)

    def _on_frame(self, frame: MissionFrame, now: int) -> None:
        frame = frame._replace(stamp=frame.stamp + self._sensors.clock.offset)
        self._sensors.report_rest(frame.stamp, frame.resting)
        self._compass.follow(frame)

    def tick(self, now: int) -> None:
        self._sensors.tick(now)
        if self._warning_timer.due(now):
            problems = self._problems(now).items()
            self.report_warnings(now, {n: text for n, (lv, text) in problems if lv is Level.ERROR})
        if self._tenth_timer.due(now):
            for channel in self._channels:
                channel.tune()
            self._choose_wakeups(now)
            if self._arrows.wanted():
                self._arrows.send([a for channel in self._channels for a in channel.arrow(now)])
        super().tick(now)

    def _choose_wakeups(self, now: int) -> None:
        """Waking the process costs more than a sample does, so one fast IMU does it for both."""
        first, *others = self._sensors.imus
        fast = first.input.heard_within(MAX_GAP, now) and first.input.period < MAX_WAIT
        for imu in others:
            imu.wake_for(self.name, not fast)

    def _problems(self, now: int) -> dict[str, tuple[Level, str]]:
        return {channel.imu.spec.name: self._problem(channel, now) for channel in self._channels}

    def _problem(self, channel: Channel, now: int) -> tuple[Level, str]:
        """Why a channel is not publishing. ERROR is for what waiting will not fix."""
        imu, port, attitude = channel.imu, channel.imu.input, self._sensors.attitude
        if not port.heard_within(SECOND, now):
            return Level.ERROR if port.accepted or port.trouble else Level.WARN, port.silence(now)
        if not attitude.heard_within(MAX_ATTITUDE_GAP, now):
            known = attitude.accepted or attitude.trouble or port.accepted * port.period > SECOND
            reason = f"stale attitude: {attitude.silence(now)}; check attitude.topic"
            if attitude.trouble or not attitude.accepted:
                reason = attitude.silence(now)
            return Level.ERROR if known else Level.WARN, reason
        if abs(port.stamp - attitude.stamp) > UNRELATED:
            advice = "synchronise them, or set autopilot.stamps: receipt"
            return Level.ERROR, clock_problem(attitude, port, advice)
        if (behind := port.stamp - attitude.stamp) > MAX_ATTITUDE_GAP:
            return Level.ERROR, f"stale attitude: {behind / SECOND:.1f} s old; check attitude.topic"
        if imu.problem:
            return Level.ERROR, imu.problem.text
        if not imu.trusted:
            return Level.WARN, imu.too_slow() or f"checking {port.topic} against gravity"
        if port.stamp - channel.published > MAX_ATTITUDE_GAP:
            return Level.WARN, "waiting for alignment_node's mission frame"
        return Level.OK, ""

    def status(self, now: int) -> Status:
        problems = self._problems(now)
        texts = dict.fromkeys(text for _, text in problems.values() if text)
        working = [name for name, (level, _) in problems.items() if level is Level.OK]
        level = max(level for level, _ in problems.values())
        state = "ready" if working else "waiting"
        values: dict[str, object] = {"state": state}
        for imu in self._sensors.imus:
            bias_B = imu.spec.X_BI.R.apply(imu.force_bias)
            values[f"{imu.spec.name} bias"] = "{:.3f} {:.3f} {:.3f}".format(*bias_B)
        message = "; ".join(texts) or f"publishing {' and '.join(working)}"
        return Status(min(level, Level.WARN) if working else level, f"{state}: {message}", values)

    def shortfall(self, now: int) -> str:
        """An IMU that is absent is no failure, unless it is all that there is to do."""
        alone = not self.settings.vins.topic
        heard = [c for c in self._channels if c.imu.input.accepted or c.imu.input.drops]
        for channel in heard or (self._channels if alone else []):
            imu = channel.imu
            level, text = self._problem(channel, imu.input.receipt or now)
            if imu.problem or (not channel.published and (level is Level.ERROR or alone)):
                return (
                    f"no {imu.spec.name} acceleration: {imu.problem.text if imu.problem else text}"
                )
        return ""
