"""The ways in which a witness goes wrong. Times are seconds from the fault's start."""

import math

from ...samples import GroundSpeed, Pressure
from .links import Rewrite, each
from .manoeuvres import ease

# Near the ground, the pressure falls by this for each metre.
PASCALS_PER_METRE = 12.0


def pressure_step(metres: float, seconds: float = 0.2) -> Rewrite:
    """As when a door opens, or the air conditioning starts."""

    def step(sample: Pressure, t: float, _: int) -> Pressure:
        change = PASCALS_PER_METRE * metres * ease(t / seconds)
        return sample._replace(pressure=sample.pressure - change)

    return each(step)


def multipath(speed: float, direction: float, seconds: float) -> Rewrite:
    """Reflections pull the solution away and let it go, while it claims to be accurate."""

    def pull(sample: GroundSpeed, t: float, _: int) -> GroundSpeed:
        (east, north), error = sample.velocity, speed * math.sin(math.tau * min(t / seconds, 1))
        velocity = east + error * math.cos(direction), north + error * math.sin(direction)
        return sample._replace(velocity=velocity)

    return each(pull)
