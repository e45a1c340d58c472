"""Which of the IMUs judges the odometry."""

from collections.abc import Sequence

from ...geometry import Pose
from ...samples import SECOND, StampedPose
from ..inertial import MAX_GAP, Inertial
from .imu_source import ImuSource
from .noise import Noise, measure_noise

# What a gap or a jolt did to the velocity outlasts it, so its noise fades by this each time.
FADING = 0.75
# A source is given up a little after its track has broken.
SWITCH_SILENCE = int(1.5 * MAX_GAP * SECOND)


class Imus:
    """The flight controller's IMU where it can be used, else the camera's."""

    def __init__(self, sources: Sequence[ImuSource]) -> None:
        self.sources = sources
        self.active: ImuSource | None = None
        self.noise = Noise()
        self._gaps = 0

    def named(self, name: str) -> ImuSource | None:
        return next((source for source in self.sources if source.spec.name == name), None)

    def calibrate(self, poses_W: Sequence[StampedPose], X_MW: Pose, resting: bool) -> None:
        """At rest, renews every bias. In motion, only gives an untrusted IMU its chance."""
        first, last = (StampedPose(t, X_MW @ X_WB) for t, X_WB in (poses_W[0], poses_W[-1]))
        for source in self.sources:
            if resting or not (source.trusted or source.problem):
                source.calibrate(first, last, resting)

    def choose(self, now: int, predicting: bool = False, anew: bool = False) -> None:
        """`anew` integrates the last second again, with the present biases."""
        usable = (
            s for s in self.sources if s.trusted and s.input.heard_within(SWITCH_SILENCE, now)
        )
        best = next(usable, None)
        for source in self.sources:
            source.input.urgent = predicting and source is best
            if anew or best is not self.active:
                source.follow(source is best)
        self.active = best

    def had_gap(self) -> bool:
        """Since the noise was last measured."""
        return self.active is not None and self.active.input.gaps != self._gaps

    def measure_noise(self, stamp: int) -> None:
        source = self.active
        if source is None:
            self.noise = Noise()
        else:
            noise, self._gaps = measure_noise(source, self.sources, stamp), source.input.gaps
            self.noise = noise._replace(velocity=max(noise.velocity, FADING * self.noise.velocity))

    def at(self, stamp: int) -> Inertial | None:
        return self.active.at(stamp) if self.active else None

    def shaken(self, start: int, end: int) -> bool:
        return any(source.shaken(start, end) for source in self.sources)
