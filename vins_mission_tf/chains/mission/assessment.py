"""Puts into words and figures how well the odometry is judged, and what the judges have met."""

import math
from collections.abc import Sequence

from ...geometry.vector import add
from ...samples import NEVER, SECOND
from ..chain import QUIET_TIME
from ..estimator import Estimator, Track
from ..estimator.bound import bound, imu_bound
from ..estimator.kalman import POSITION, SCALE
from ..sensing.odometry import OdometrySource
from ..sensing.sensors import Sensors
from ..verdict import HORIZON_S, Bound, Evidence
from .frames import Frames

# IMUs that would pass the usual runaway are nearly blind. The coasts need this long to show it.
BLIND_RUNAWAY, SETTLING = 2.0, 5 * SECOND  # m/s²
# An error of scale that is two sigmas beyond this share is named.
MAX_SCALE_ERROR = 0.1
# The bound is costly, and changes slowly.
BOUND_PERIOD = 3 * SECOND // 4
# The oldest coast that the evidence shows. It is what an IMU's alarm usually rests on.
EVIDENCE_AGE = 3 * SECOND


class Assessment:
    """Reads the estimator, and changes nothing."""

    def __init__(
        self,
        sources: Sequence[OdometrySource],
        sensors: Sensors,
        estimator: Estimator,
        frames: Frames,
    ) -> None:
        self._sources, self._sensors = sources, sensors
        self._estimator, self._frames = estimator, frames
        self._bound: tuple[int, Bound | None] = NEVER, None

    @property
    def _followed(self) -> Track | None:
        track = self._estimator.in_use
        return track if track and track.state is None else None

    def test_ratio(self) -> float | None:
        """The worst of the IMUs', while M holds. Above 1, the pose fails."""
        track = self._estimator.in_use
        return track.bank.ratio() if track and self._frames.X_MO else None

    def bound(self) -> Bound | None:
        """While a pose is followed, and once there is a coast of some age."""
        track = self._followed
        if (
            not track
            or track.follower.last.stamp - min(track.bank.filters[0].kalman.starts) < SETTLING
        ):
            return None
        if abs(track.follower.last.stamp - self._bound[0]) > BOUND_PERIOD:
            self._bound = track.follower.last.stamp, bound(track.bank, track.jury)
        return self._bound[1]

    def evidence(self) -> Evidence | None:
        track, kept = self._estimator.first, self._frames.state().kept
        if not (track and kept):
            return None
        (stamp, X_WS, *_), filter = track.source.message, track.bank.most_certain()
        p_coast = filter.expect(stamp).motion.X.p
        if track.state is None:
            row = filter.kalman.coast_from(stamp - EVIDENCE_AGE)
            p_coast = add(p_coast, filter.kalman.offsets[row, POSITION].tolist())
        return Evidence(
            stamp - self._sensors.clock.offset,
            kept[1].apply(track.worlds[0].place(X_WS).p),
            kept[1].apply(p_coast),
            {"the IMU": track.bank.ratio()} | track.jury.ratios(),
        )

    def witness_warnings(self, now: int) -> dict[str, str]:
        """What the pilot should hear of."""
        track = self._followed
        if track is None:
            return {}
        warnings, stamp = dict(track.jury.warnings), track.follower.last.stamp
        began = max(track.followed_since, track.bank.most_certain().last_hole)
        if stamp - began > SETTLING and any(imu.works(now) for imu in self._sensors.imus):
            size = max(imu_bound(track.bank)).acceleration
            if size > BLIND_RUNAWAY:
                warnings["blind"] = (
                    f"the monitor is nearly blind: a runaway under {size:.1f} m/s² would pass "
                    "the IMU; check its link and vibration"
                )
        return warnings

    def warnings(self, now: int) -> dict[str, str]:
        track = self._followed
        return self._of_backup(now) | self.witness_warnings(now) | (_met_by(track) if track else {})

    def values(self) -> dict[str, object]:
        values: dict[str, object] = {}
        if track := self._estimator.in_use:
            values["test ratio"] = f"{track.bank.ratio():.2f}"
            if len(self._sources) > 1:
                values["odometry in use"] = track.source.input.topic
            values |= {name: word for name, word in track.jury.standing().items() if word}
        if limits := self.bound():
            values["smallest runaway seen"] = f"{limits.sideways.acceleration:.2f} m/s²"
            for way, limit in limits._asdict().items():
                values[f"{way} bound"] = (
                    f"{limit.distance:.1f} m in {HORIZON_S:.0f} s "
                    f"({limit.acceleration:.2f} m/s²), set by {limit.witness}"
                )
        return values

    def _of_backup(self, now: int) -> dict[str, str]:
        if len(self._sources) < 2:
            return {}
        (first, second), estimator = self._sources, self._estimator
        if estimator.in_use and estimator.in_use.source is second:
            cause = self._cause(first, now) or "it is about to take over again"
            return {
                "on backup": f"on the backup, {second.input.topic}; the first odometry: {cause}"
            }
        cause = self._cause(second, now)
        return {"no backup": cause and f"no backup: {cause}"}

    def _cause(self, source: OdometrySource, now: int) -> str:
        """Why that odometry cannot be used."""
        track, port = self._estimator.tracks.get(source), source.input
        if not port.heard_within(int(1.5 * port.period), now):
            return port.silence(now)
        if track and track.proven and track.state:
            return f"{track.state.doubt.kind}: {track.state.doubt.detail}"
        return source.lateness.problem() or ("" if track and track.proven else "it is unproven")


def _met_by(track: Track) -> dict[str, str]:
    source, stamp, filter = track.source, track.follower.last.stamp, track.bank.most_certain()
    warnings, topic, calibration = {}, source.input.topic, filter.calibration
    if source.input.publishers > 1 or stamp - track.follower.second_source < QUIET_TIME:
        warnings["publishers"] = f"two publishers seem to share {topic}; stop one of them"
    if stamp - source.raced < QUIET_TIME:
        warnings["stalls"] = (
            f"{topic} is stamped on arrival, and its link stalls; stamp it at its source"
        )
    for imu, outvoted in track.bank.outvoted.items():
        if stamp - outvoted < QUIET_TIME:
            warnings[f"{imu.spec.name} outvoted"] = (
                f"{imu.spec.topic} is outvoted: the odometry and the other IMU agree against it"
            )
    scale_sigma = math.sqrt(filter.kalman.variances[0, SCALE])
    if abs(calibration.scale - 1) - 2 * scale_sigma > MAX_SCALE_ERROR:
        warnings["scale"] = (
            f"the odometry's scale is {calibration.scale:.2f}; check its calibration"
        )
    offset = calibration.significant_time_offset(filter.time_variance)
    if offset and "stalls" not in warnings:
        key = f"{source.spec.section}.time_offset"
        warnings["time offset"] = (
            f"the odometry's stamps have a time offset of {offset:+.2f} s against the IMU's; "
            f"set {key} to {source.spec.time_offset + offset:.3f}"
        )
    return warnings
