"""The autopilot's and the camera's streams, declared once for both of the aircraft's chains."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from ..geometry import Pose, Vector
from ..geometry.conventions import G
from ..geometry.vector import angle_between, norm, scale
from ..ports import Delivery, Input, Output, StampedInput
from ..samples import SECOND, Arming, Attitude, Imu, MissionFrame
from ..settings import Rig, Settings

FRAME_TOPIC = "mission/frame"
ARMING_EXPIRY = 3 * SECOND
# Stamps of one moment that lie further apart are on different clocks.
UNRELATED = 3 * SECOND

# Spreads over a second: with the motors off they stay below these, and with them on, above.
QUIET_FORCE = 0.25
QUIET_RATE = 0.025

A = TypeVar("A", Attitude, Imu)


class _ReceiptStamped(StampedInput[Any]):
    def can_wait(self) -> bool:
        return False

    def deliver(self, sample: Attitude | Imu, now: int) -> None:
        stamp = self.stamp + 1 if now == self.receipt else now
        super().deliver(sample._replace(stamp=stamp), now)


def _autopilot_input(
    settings: Settings,
    name: str,
    topic: str,
    kind: type[A],
    handle: Callable[[A, int], None],
    options: dict[str, object],
    urgent: bool,
) -> StampedInput[A]:
    if settings.autopilot.stamps == "receipt":
        return _ReceiptStamped(name, topic, kind, handle, options)
    return StampedInput(name, topic, kind, handle, options, urgent=urgent)


def attitude_input(
    settings: Settings, handle: Callable[[Attitude, int], None]
) -> StampedInput[Attitude]:
    topic = settings.attitude.topic
    options: dict[str, object] = {"convention": settings.attitude.convention}
    port = _autopilot_input(settings, "attitude.topic", topic, Attitude, handle, options, False)
    port.required = True
    return port


@dataclass(frozen=True)
class ImuSpec:
    """One IMU, I. `advice` names the parameters that say which way it faces."""

    name: str
    topic: str
    X_BI: Pose
    advice: str

    def input(self, settings: Settings, handle: Callable[[Imu, int], None]) -> StampedInput[Imu]:
        key = f"{self.name}.topic"
        if self.name == "camera_imu":
            return StampedInput(key, self.topic, Imu, handle, {"axes": "flu"})
        options: dict[str, object] = {"axes": settings.flight_imu.axes}
        return _autopilot_input(settings, key, self.topic, Imu, handle, options, True)

    def plausible_input(
        self, settings: Settings, handle: Callable[[Imu, int], None]
    ) -> StampedInput[Imu]:
        """No drone's IMU reads beyond these, and one corrupt sample would throw every integral."""

        def sift(sample: Imu, now: int) -> None:
            if math.hypot(*sample.force) < 400.0 and math.hypot(*sample.rate) < 70.0:
                handle(sample, now)
            else:
                port.reject("reading is beyond any IMU's range in m/s² and rad/s")

        port = self.input(settings, sift)
        return port

    def gravity_problem(self, force_B: Vector, up_B: Vector, tolerance: float) -> str:
        """Why a mean force is not gravity's, or "" if it is within `tolerance` m/s² of it."""
        if math.dist(force_B, scale(up_B, G)) <= tolerance:
            return ""
        size = norm(force_B)
        if size < 0.5:
            cause = f"gravity already removed; set {self.name}.topic to the raw IMU"
        elif abs(size - 1.0) < 0.2:
            cause = f"it is in g units; set {self.name}.topic to a source in m/s²"
        elif abs(size - G) > tolerance:
            cause = f"not gravity's {G:.2f}; check {self.name}.topic and its units"
        else:
            degrees = math.degrees(angle_between(force_B, up_B))
            cause = f"{degrees:.0f}° from up, so its axes are wrong; check {self.advice}"
        return f"{self.topic} reads {size:.2f} m/s²: {cause}"


def imu_specs(settings: Settings, rig: Rig) -> list[ImuSpec]:
    """The IMUs that are on, the flight controller's first."""
    specs = []
    if topic := settings.flight_imu.topic:
        advice = "flight_imu.axes and attitude.convention"
        specs.append(ImuSpec("flight_imu", settings.resolve(topic), Pose(), advice))
    if rig.X_BI:
        topic = settings.resolve(rig.camera_imu_topic)
        specs.append(ImuSpec("camera_imu", topic, rig.X_BI, "the mount, mount.rpy_deg"))
    return specs


class ArmedState:
    """Whether the aircraft is armed, as far as `autopilot.armed_topic` tells."""

    def __init__(self, settings: Settings) -> None:
        topic = settings.autopilot.armed_topic
        self.input = Input(
            "autopilot.armed_topic",
            topic,
            Arming,
            self._on_arming,
            required=True,
            delivery=Delivery.LATCHED,
        )
        self.ever_armed = False
        self._last = Arming(None, periodic=False)

    def _on_arming(self, arming: Arming, now: int) -> None:
        self._last = arming
        self.ever_armed |= bool(arming.armed)

    def armed(self, now: int) -> bool | None:
        """None where unknown. "Armed" never expires, because silence must not free the frame."""
        armed, periodic = self._last
        expired = periodic and not self.input.heard_within(ARMING_EXPIRY, now)
        return None if expired and not armed else armed


def frame_output() -> Output[MissionFrame]:
    return Output(FRAME_TOPIC, "std_msgs/msg/String", delivery=Delivery.LATCHED)


def clock_problem(a: StampedInput[A], topic: str, stamp: int, advice: str) -> str:
    """Names two streams whose stamps are too far apart to be matched."""
    apart = abs(a.stamp - stamp) / SECOND
    return f"unrelated clocks: stamps on {a.topic} and {topic} are {apart:.3g} s apart; {advice}"
