"""All parameters together, by their dotted names."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path

from ..errors import InputError
from ..geometry import Vector
from . import mission, sources
from .autopilot import Autopilot
from .carla import Carla
from .companions import Cloud, Record
from .declare import Declaration
from .guard import CovarianceFloor, Guard
from .pico import Pico
from .setpoint import SetpointLimits
from .witnesses import Backup, Barometer, Gnss


@dataclass(frozen=True)
class Context:
    """Where the settings came from, and where they are used."""

    file: Path | None = None
    namespace: str = ""
    use_sim_time: bool = False


@dataclass(frozen=True)
class Settings:
    context: Context = field(default_factory=Context)
    vins: sources.Vins = field(default_factory=sources.Vins)
    attitude: sources.AttitudeSource = field(default_factory=sources.AttitudeSource)
    flight_imu: sources.FlightImu = field(default_factory=sources.FlightImu)
    camera_imu: sources.CameraImu = field(default_factory=sources.CameraImu)
    mount: sources.Mount = field(default_factory=sources.Mount)
    backup: Backup = field(default_factory=Backup)
    barometer: Barometer = field(default_factory=Barometer)
    gnss: Gnss = field(default_factory=Gnss)
    latch: mission.Latch = field(default_factory=mission.Latch)
    origin: mission.Origin = field(default_factory=mission.Origin)
    guard: Guard = field(default_factory=Guard)
    covariance: CovarianceFloor = field(default_factory=CovarianceFloor)
    fast_odometry: mission.FastOdometry = field(default_factory=mission.FastOdometry)
    acceleration: mission.Acceleration = field(default_factory=mission.Acceleration)
    autopilot: Autopilot = field(default_factory=Autopilot)
    setpoint: SetpointLimits = field(default_factory=SetpointLimits)
    cloud: Cloud = field(default_factory=Cloud)
    record: Record = field(default_factory=Record)
    tf: mission.Tf = field(default_factory=mission.Tf)
    pico: Pico = field(default_factory=Pico)
    carla: Carla = field(default_factory=Carla)

    def parameters(self) -> Iterator[tuple[str, object, Declaration]]:
        """The dotted name, value and declaration of each parameter."""
        for section in fields(self):
            values = getattr(self, section.name)
            for key in fields(values):
                if declaration := key.metadata.get("declaration"):
                    yield f"{section.name}.{key.name}", getattr(values, key.name), declaration

    def changed(self, values: Mapping[str, object]) -> "Settings":
        """A copy with these parsed values, by dotted name."""
        settings = self
        for name, value in values.items():
            section, key = name.split(".")
            new = replace(getattr(settings, section), **{key: value})
            settings = replace(settings, **{section: new})
        return settings

    def frame(self, name: str) -> str:
        """A frame's name with this aircraft's prefix."""
        if self.tf.prefix is not None:
            return self.tf.prefix + name
        return f"{self.context.namespace}/{name}".lstrip("/")

    @property
    def mission_frame(self) -> str:
        """A surveyed frame is no one aircraft's, so it takes no prefix."""
        return self.frame(self.tf.mission) if self.origin.xyz is None else self.tf.mission

    def resolve(self, topic: str) -> str:
        """A topic's full name, as ROS resolves it."""
        return topic if topic.startswith("/") else f"{self.context.namespace}/{topic}"

    def carla_calibration(self) -> tuple[Vector, str]:
        """The offset and its map. Raises InputError where the map needs one of its own."""
        try:
            return self.carla.calibration()
        except ValueError as error:
            raise self.error("carla.offset", str(error)) from None

    def error(self, key: str, problem: str) -> InputError:
        return InputError(f"{self.context.file or 'parameters'}: {key}: {problem}")
