"""The parameters of the monitor: its limits, and the uncertainty that it states by default."""

from dataclasses import dataclass

from .declare import boolean, number, parameter


@dataclass(frozen=True)
class Guard:
    timeout: float = parameter(
        0.24,
        number(0.05, 2, "s"),
        "Seconds without a good pose after which the fast odometry stops and `mission/ready` "
        "turns false.",
    )
    max_age: float = parameter(
        0.5,
        number(0.05, 2, "s"),
        "A pose that arrives more than this many seconds after its stamp is not passed on.",
    )
    max_step: float = parameter(
        0.5,
        number(0.1, 5, "m"),
        "Metres that the odometry may step, or stray from the IMU beyond the IMU's own error. "
        "A larger step is taken out as a jump. Raising it lets a runaway go further.",
    )
    max_speed: float = parameter(
        40.0, number(1, 200, "m/s"), "Above this speed in m/s the odometry counts as a runaway."
    )
    max_wind: float = parameter(
        10.0,
        number(1, 50, "m/s"),
        "The largest change of wind to expect, in m/s. Beyond it, rotor drag stops the pose by "
        "itself. Indoors, set 2.",
    )


@dataclass(frozen=True)
class CovarianceFloor:
    position: float = parameter(
        0.1, number(1e-4, 10, "m"), "Standard deviation in metres, where the source gives none."
    )
    orientation: float = parameter(0.05, number(1e-4, 1, "rad"), "The same in radians.")
    velocity: float = parameter(0.15, number(1e-4, 10, "m/s"), "The same in m/s.")
    from_source: bool = parameter(
        True,
        boolean,
        "False for a source whose own covariance is wrong. The three above then hold.",
    )
