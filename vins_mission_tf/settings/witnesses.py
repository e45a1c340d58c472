"""The parameters of what can testify against the odometry, and the topics that they resolve to."""

from dataclasses import dataclass

from .declare import parameter, topic_name


@dataclass(frozen=True)
class Barometer:
    topic: str | None = parameter(
        None,
        topic_name,
        "FluidPressure, in any unit. Unset: `mavros/imu/static_pressure`, if it is heard.",
        example="mavros/imu/static_pressure",
    )


@dataclass(frozen=True)
class Gnss:
    topic: str | None = parameter(
        None,
        topic_name,
        "The receiver's own fix, never the autopilot's estimate: NavSatFix or "
        "`px4_msgs/SensorGps`. Unset: the link's usual topic, if it is heard.",
        example="mavros/global_position/raw/fix",
    )
