"""The acceleration chain's wiring, and its status."""

from ...ports import Delivery, Input, Output
from ...samples import SECOND, Arrow, Attitude, Level, MissionFrame, Status
from ...settings import Rig, Settings
from ..chain import Chain, Every
from ..history import MAX_ATTITUDE_GAP
from ..sensors import (
    FRAME_TOPIC,
    UNRELATED,
    ArmedState,
    attitude_input,
    clock_problem,
    imu_specs,
)
from .channel import Channel
from .compass import Compass

# A link that is silent for this long may have been switched off.
REBOOT_SILENCE = 2 * SECOND
# The alignment chain's word on rest holds for this long around its stamp.
REST_LEAD, REST_LAG = SECOND, SECOND // 2


class ImuChain(Chain):
    def __init__(self, settings: Settings, rig: Rig | None = None) -> None:
        super().__init__("imu_node", settings)
        specs = imu_specs(settings, rig or Rig.from_settings(settings))
        if not (specs and settings.attitude.topic):
            raise settings.error("attitude.topic", "and an IMU topic are needed for acceleration")
        self._attitude = self.add_input(attitude_input(settings, self._on_attitude))
        self._arming = ArmedState(settings)
        self.add_input(self._arming.input).required = False
        frame_topic = FRAME_TOPIC if settings.vins.topic else ""
        frames = Input("mission frame", frame_topic, MissionFrame, self._on_frame, urgent=False)
        self.add_input(frames).delivery = Delivery.LATCHED
        self._compass = Compass(not settings.vins.topic, self.report)
        self._channels = [Channel(self, spec, self._compass, self._resting) for spec in specs]
        self._frame: MissionFrame | None = None
        self._rest_began = 0
        self._last: tuple[int, int] | None = None
        self._autopilot_away = 0
        self._warning_timer, self._arrow_timer = Every(SECOND), Every(SECOND // 10)
        level = settings.frame(settings.tf.base_level)
        self._arrows: Output[list[Arrow]] = self.add_output(
            Output("mission/markers", "visualization_msgs/msg/MarkerArray", (level,))
        )

    def _on_attitude(self, attitude: Attitude, now: int) -> None:
        if self._last and self._rebooted(self._last, attitude.stamp, now):
            self._compass.forget()
            for channel in self._channels:
                channel.forget()
            detail = "the autopilot seems to have restarted; its heading and biases are void"
            self.report(attitude.stamp, Level.WARN, "reboot", detail)
        self._last = attitude.stamp, now
        self._compass.add(attitude)

    def _rebooted(self, last: tuple[int, int], stamp: int, now: int) -> bool:
        """All of its topics fell silent, or its clock began again; and it is not flying."""
        last_stamp, last_receipt = last
        silent = now - last_receipt > REBOOT_SILENCE and self._autopilot_away > last_receipt
        return (silent or last_stamp - stamp > REBOOT_SILENCE) and not self._arming.armed(now)

    def _on_frame(self, frame: MissionFrame, now: int) -> None:
        if self._frame is None and not frame.resting:
            # This node was started in flight, so what it took for rest was steady acceleration.
            for channel in self._channels:
                channel.forget()
        if not (self._frame and self._frame.resting):
            self._rest_began = frame.stamp - REST_LEAD
        self._frame = frame
        self._compass.follow(frame)

    def _resting(self, start: int, end: int) -> bool | None:
        """None where VINS has no word on it. Its word that the aircraft moves does not expire."""
        frame = self._frame
        if frame is None or (frame.resting and abs(end - frame.stamp) > REST_LAG):
            return None
        return frame.resting and self._rest_began <= start

    def tick(self, now: int) -> None:
        first = self._channels[0]
        if first.spec.name != "flight_imu" or not first.input.heard_within(SECOND, now):
            self._autopilot_away = now
        if self._warning_timer.due(now):
            problems = {
                channel.spec.name: self._problem(channel, now) for channel in self._channels
            }
            faults = {
                name: text for name, (level, text) in problems.items() if level is Level.ERROR
            }
            self.report_warnings(now, faults)
        if self._arrow_timer.due(now) and self._arrows.wanted():
            self._arrows.send([arrow for channel in self._channels for arrow in channel.arrow(now)])
        super().tick(now)

    def _problem(self, channel: Channel, now: int) -> tuple[Level, str]:
        """Why a channel is not publishing. ERROR is for what will not mend by waiting."""
        port, attitude = channel.input, self._attitude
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
            return Level.ERROR, clock_problem(attitude, port.topic, port.stamp, advice)
        if (behind := port.stamp - attitude.stamp) > MAX_ATTITUDE_GAP:
            return Level.ERROR, f"stale attitude: {behind / SECOND:.1f} s old; check attitude.topic"
        if channel.bias.problem:
            return Level.ERROR, channel.bias.problem
        if not channel.bias.admitted:
            return Level.WARN, f"checking {port.topic} against gravity"
        if channel.latest is None or port.stamp - channel.latest.stamp > MAX_ATTITUDE_GAP:
            return Level.WARN, "waiting for alignment_node's mission frame"
        return Level.OK, ""

    def status(self, now: int) -> Status:
        problems = {channel.spec.name: self._problem(channel, now) for channel in self._channels}
        texts = dict.fromkeys(text for _, text in problems.values() if text)
        working = [name for name, (level, _) in problems.items() if level is Level.OK]
        level = max(level for level, _ in problems.values())
        state = "ready" if working else "waiting"
        values: dict[str, object] = {"state": state}
        for channel in self._channels:
            values[f"{channel.spec.name} bias"] = "{:.3f} {:.3f} {:.3f}".format(
                *channel.bias.force_B
            )
        message = "; ".join(texts) or f"publishing {' and '.join(working)}"
        return Status(min(level, Level.WARN) if working else level, f"{state}: {message}", values)

    def shortfall(self, now: int) -> str:
        """An IMU that is absent is no failure, unless it is all that there is to do."""
        heard = [c for c in self._channels if c.input.accepted or c.input.drops]
        for channel in heard or ([] if self.settings.vins.topic else self._channels):
            level, text = self._problem(channel, channel.input.receipt or now)
            if channel.bias.problem or (
                channel.latest is None and (level is Level.ERROR or not self.settings.vins.topic)
            ):
                return f"no {channel.spec.name} acceleration: {channel.bias.problem or text}"
        return ""
