"""The limits of what is passed on to the autopilot."""

from dataclasses import dataclass

from ..geometry import Vector
from .declare import number, parameter, triple


@dataclass(frozen=True)
class SetpointLimits:
    max_distance: float = parameter(
        1000.0,
        number(1, 1e6, "m"),
        "A set-point further than this many metres from the aircraft is dropped.",
    )
    min_xyz: Vector | None = parameter(
        None,
        triple(1e5, "m"),
        "The low corner of a box in `mission`. Positions are clamped to it, and velocities braked.",
        example=[-5.0, -5.0, 0.0],
    )
    max_xyz: Vector | None = parameter(
        None, triple(1e5, "m"), "The box's high corner.", example=[5.0, 5.0, 3.0]
    )
