"""The parameters of the monitor: its limits, and the least uncertainty that it states."""

from dataclasses import dataclass

from .declare import number, parameter


@dataclass(frozen=True)
class Guard:
    timeout: float = parameter(
        0.24, number(0.05, 2, "s"), "Seconds without odometry after which all output stops."
    )
    max_age: float = parameter(
        0.5, number(0.05, 2, "s"), "Odometry later than this many seconds is not passed on."
    )
    max_step: float = parameter(
        0.5, number(0.1, 5, "m"), "Metres from the predicted position that count as a jump."
    )
    max_speed: float = parameter(
        40.0, number(1, 200, "m/s"), "A speed in m/s that only a runaway reaches."
    )


@dataclass(frozen=True)
class CovarianceFloor:
    position: float = parameter(
        0.1, number(1e-4, 10, "m"), "Standard deviation in metres, where the source gives none."
    )
    orientation: float = parameter(0.05, number(1e-4, 1, "rad"), "The same in radians.")
    velocity: float = parameter(0.15, number(1e-4, 10, "m/s"), "The same in m/s.")
