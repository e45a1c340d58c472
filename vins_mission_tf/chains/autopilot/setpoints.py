"""Passes each `mission/setpoint` on to the autopilot, in L."""

from ...ports import Delivery, Input, Output
from ...samples import SECOND, Arming, Setpoint, StampedPose
from ...settings.link import AutopilotLink, Link
from ..chain import Chain
from ..mission.frames import Frames
from ..sensing.sensors import ARMING_EXPIRY, ArmedState

# A script that has paused for this long is taken to have planned anew.
PAUSE = SECOND


class Setpoints:
    """Never repeats one: if the user's script dies, the autopilot must notice."""

    def __init__(
        self, chain: Chain, link: AutopilotLink, frames: Frames, arming: ArmedState
    ) -> None:
        settings, topic = chain.settings, link.setpoint_topic
        self._frames, self._arming = frames, arming
        self._heard = self._planned_in = 0
        """When the last set-point came, and the count of the frame that its stream began in."""
        self._names = ("", settings.mission_frame, settings.tf.mission)
        self._outputs: list[Output[StampedPose]] = []
        if topic and link.kind is Link.PX4_DDS:
            # PX4 stays in Offboard only while it is told which kind of set-point to follow.
            mode_topic = topic[: topic.rfind("/") + 1] + "offboard_control_mode"
            self._outputs = [
                Output(name, f"px4_msgs/msg/{kind}", delivery=Delivery.BEST_EFFORT, optional=True)
                for name, kind in (
                    (mode_topic, "OffboardControlMode"),
                    (topic, "TrajectorySetpoint"),
                )
            ]
        elif topic:
            self._outputs = [Output(topic, "geometry_msgs/msg/PoseStamped", ("map",))]
        for output in self._outputs:
            chain.add_output(output)
        self._input = Input("mission/setpoint", "mission/setpoint", Setpoint, self._on_setpoint)
        chain.add_input(self._input)
        self._mode = Input(
            "autopilot mode", link.mode_topic, Arming, self._on_mode, delivery=Delivery.LATCHED
        )
        chain.add_input(self._mode)
        self._offboard = False
        self._dropped = self._last_drop = 0

    def _on_mode(self, mode: Arming, now: int) -> None:
        self._offboard = mode.offboard

    def _on_setpoint(self, setpoint: Setpoint, now: int) -> None:
        X_ML, count = self._frames.X_ML, self._frames.mission.frame_count
        paused, self._heard = now - self._heard >= PAUSE, now
        if paused or not self._planned_in or self._arming.armed(now) is False:
            self._planned_in = count
        if setpoint.frame not in self._names:
            self._input.reject(f"its frame_id is not {self._names[1]}")
        elif not self._outputs:
            self._input.reject("autopilot.setpoint_topic is not set")
        elif X_ML is None:
            self._input.reject(
                "the mission frame, or the autopilot's place in it, is not known yet"
            )
        elif self._planned_in != count:
            self._input.reject("the mission frame is new; plan anew, after a pause of 1 s")
        else:
            goal = StampedPose(setpoint.stamp or now, X_ML.inverse() @ setpoint.pose)
            # PX4's own modes share its set-point topic, and it follows whoever wrote last.
            offboard = self._offboard and self._mode.heard_within(ARMING_EXPIRY, now)
            for output in self._outputs if offboard else self._outputs[:1]:
                output.send(goal)

    def warning(self, now: int) -> str:
        """Why set-points are being dropped, or ""."""
        port = self._input
        if (dropped := port.drops.total()) != self._dropped:
            self._dropped, self._last_drop = dropped, now
        if port.trouble and abs(now - self._last_drop) < 2 * SECOND:
            return f"{port.topic} is not passed on: {port.trouble}"
        return ""
