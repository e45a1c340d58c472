"""Which IMUs an aircraft has, and where."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from ...clocks import ComputerClock, TopicClock
from ...geometry import Pose
from ...geometry.conventions import G
from ...geometry.vector import scale
from ...ports import StampedInput
from ...samples import Imu
from ...settings import Rig, Settings
from .autopilot_input import autopilot_input

# No drone's IMU reads beyond these, and one corrupt sample would spoil every integral.
MAX_FORCE = 400.0  # m/s²
MAX_RATE = 70.0  # rad/s


@dataclass(frozen=True)
class ImuSpec:
    """One IMU, I. `advice` names the parameters that say which way it faces."""

    name: str
    topic: str
    X_BI: Pose
    advice: str
    force_unit: float = 1.0
    """The topic's unit of acceleration, in m/s²."""
    on_autopilot: bool = False
    """Whether it is the flight controller's own, and comes over its link."""

    def plausible_input(
        self,
        settings: Settings,
        handle: Callable[[Imu, int], None],
        clock: ComputerClock | None = None,
    ) -> StampedInput[Imu]:
        """Its handler gets samples in SI units, without those that no IMU could have read."""

        def sift(sample: Imu, now: int) -> None:
            if self.force_unit != 1.0:
                sample = Imu(sample.stamp, sample.rate, scale(sample.force, self.force_unit))
            if math.hypot(*sample.force) < MAX_FORCE and math.hypot(*sample.rate) < MAX_RATE:
                handle(sample, now)
            else:
                port.reject("reading is beyond any IMU's range in m/s² and rad/s")

        key, clock = f"{self.name}.topic", clock or ComputerClock()
        if self.on_autopilot:
            options = {"axes": settings.flight_imu.axes}
            port = autopilot_input(settings, key, self.topic, Imu, sift, options, clock)
        else:
            port = StampedInput(
                key, self.topic, Imu, sift, {"axes": "flu"}, clock=TopicClock(clock)
            )
        return port


def imu_specs(settings: Settings, rig: Rig) -> list[ImuSpec]:
    """The IMUs that are on, the flight controller's first."""
    specs = []
    if topic := settings.flight_imu.topic:
        advice = "flight_imu.axes and attitude.convention"
        specs.append(
            ImuSpec("flight_imu", settings.resolve(topic), Pose(), advice, on_autopilot=True)
        )
    if rig.X_BI:
        topic = settings.resolve(rig.camera_imu_topic)
        unit = G if settings.camera_imu.units == "g" else 1.0
        advice = "the mount, mount.rpy_deg, and camera_imu.rpy_deg"
        specs.append(ImuSpec("camera_imu", topic, rig.X_BI, advice, unit))
    return specs
