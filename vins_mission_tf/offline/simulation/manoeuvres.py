"""Paths that put the monitor to the test. Times are seconds from the start of the take-off."""

import math
from collections.abc import Callable
from typing import NamedTuple

from ...geometry import Vector
from ...geometry.vector import UP, ZERO, scale

TAKE_OFF_TIME = 3.0


def ease(x: float) -> float:
    """From 0 to 1, with three derivatives that vanish at both ends."""
    x = min(max(x, 0.0), 1.0)
    return x**4 * (35 - 84 * x + 70 * x * x - 20 * x**3)


def ramp(t: float, duration: float) -> float:
    """The distance covered when the speed eases from 0 to 1 in `duration`."""
    x = min(max(t / duration, 0.0), 1.0)
    return duration * x**5 * (7 - 14 * x + 10 * x * x - 2.5 * x**3) + max(t - duration, 0.0)


class Manoeuvre(NamedTuple):
    """The aircraft leans to fly `path`. `pushed` moves it, and `roll` turns it, on top of that."""

    path: Callable[[float], Vector] = lambda t: ZERO
    yaw: Callable[[float], float] = lambda t: 0.0
    roll: Callable[[float], float] = lambda t: 0.0
    pushed: Callable[[float], Vector] = lambda t: ZERO
    landed: Callable[[float], float] = lambda t: 0.0


def circle(speed: float, radius: float, nose_follows: bool = True) -> Manoeuvre:
    def angle(t: float) -> float:
        return speed / radius * ramp(t - 1, TAKE_OFF_TIME)

    def path(t: float) -> Vector:
        return (radius * math.sin(angle(t)), radius * (1 - math.cos(angle(t))), 0.0)

    return Manoeuvre(path, lambda t: angle(t) * nose_follows)


def dashes(length: float, seconds: float) -> Manoeuvre:
    """To and fro along x, each way in that long."""

    def path(t: float) -> Vector:
        count, part = divmod(max(t - 2, 0.0) / seconds, 1)
        return (length * (1 - ease(part) if count % 2 else ease(part)), 0.0, 0.0)

    return Manoeuvre(path)


def half_turn(start: float) -> Manoeuvre:
    return Manoeuvre(yaw=lambda t: math.pi * ease((t - start) / 3))


def flip(start: float, seconds: float) -> Manoeuvre:
    return Manoeuvre(roll=lambda t: math.tau * ease((t - start) / seconds))


def bump(start: float, velocity: Vector, seconds: float) -> Manoeuvre:
    """Speeds up to `velocity`, and is then stopped in that long."""
    return Manoeuvre(
        path=lambda t: scale(velocity, ramp(t - start + 3, 2.5)),
        pushed=lambda t: scale(velocity, -ramp(t - start, seconds)),
    )


def punch(start: float, acceleration: float) -> Manoeuvre:
    """Half a second of climbing at up to that acceleration, then coasting to a stop."""
    speed = acceleration * 0.5 / 2.1875
    return Manoeuvre(lambda t: scale(UP, speed * (ramp(t - start, 0.5) - ramp(t - start - 0.5, 3))))


def two_flights(landing: float, pause: float) -> Manoeuvre:
    """Out and back, a landing that begins at `landing`, a pause on the ground, and off again."""
    again = landing + TAKE_OFF_TIME + pause

    def path(t: float) -> Vector:
        return (4 * math.sin(math.pi * ease(t / landing)) + 3 * ease((t - again - 1) / 5), 0.0, 0.0)

    return Manoeuvre(
        path,
        lambda t: 2 * ease(t / landing),
        landed=lambda t: ease((t - landing) / TAKE_OFF_TIME) - ease((t - again) / TAKE_OFF_TIME),
    )
