"""The ways in which an estimator goes wrong. Times are seconds from the fault's start."""

from collections.abc import Callable

from ...geometry import Pose, Rotation, Vector
from ...geometry.vector import add, add_scaled, scale, sub
from ...samples import Odometry
from .links import Rewrite, each, holes
from .sensors import Stream, new_world


def shifted(
    way: Vector, distance: Callable[[float], float], speed: Callable[[float], float] = lambda t: 0.0
) -> Rewrite:
    """The position moves along `way`, and the twist owns up to `speed`."""

    def shift(sample: Odometry, t: float, _: int) -> Odometry:
        p, R = sample.pose
        linear = sample.linear and add_scaled(sample.linear, way, speed(t))
        return sample._replace(pose=Pose(add_scaled(p, way, distance(t)), R), linear=linear)

    return each(shift)


def runaway(
    way: Vector, acceleration: float = 0.0, jerk: float = 0.0, speed: float = 0.0
) -> Rewrite:
    return shifted(
        way,
        lambda t: speed * t + acceleration * t**2 / 2 + jerk * t**3 / 6,
        lambda t: speed + acceleration * t + jerk * t**2 / 2,
    )


def steps(way: Vector, size: float, period: float) -> Rewrite:
    return shifted(way, lambda t: size * (1 + (t + 1e-6) // period))


def restart(gap: float, gravity_aligned: bool) -> Rewrite:
    def rewrite(stream: Stream) -> Stream:
        X_NW = None
        for receipt, sample in holes(gap - 0.001)(stream):
            X_NW = X_NW or new_world(sample.pose, gravity_aligned)
            linear = sample.linear and X_NW.R.apply(sample.linear)
            yield receipt, sample._replace(pose=X_NW @ sample.pose, linear=linear)

    return rewrite


def freeze(stream: Stream) -> Stream:
    first = None
    for receipt, sample in stream:
        first = first or sample
        yield receipt, first._replace(stamp=sample.stamp)


def warped(scale_factor: float = 1.0, turn: Callable[[float], Rotation] | None = None) -> Rewrite:
    """Each step is scaled, and turned with the attitude, as a stereo-only world drifts."""

    def rewrite(stream: Stream) -> Stream:
        true: Vector | None = None
        p = (0.0, 0.0, 0.0)

        def warp(sample: Odometry, t: float, _: int) -> Odometry:
            nonlocal true, p
            R = turn(t) if turn else Rotation()
            p = (
                add(p, R.apply(scale(sub(sample.pose.p, true), scale_factor)))
                if true
                else sample.pose.p
            )
            true = sample.pose.p
            linear = sample.linear and R.apply(scale(sample.linear, scale_factor))
            return sample._replace(pose=Pose(p, R @ sample.pose.R), linear=linear)

        return each(warp)(stream)

    return rewrite
