"""A track as it is saved for a crash, which is then a hole in every input."""

from typing import NamedTuple

from ...geometry import Pose, Rotation, Vector
from ..history import attitude_near
from ..sensing.sensors import Sensors
from ..stored import packed, unpacked
from .accusation import Accusation
from .bank import Observation
from .calibration import Calibration
from .explanations import Break
from .filter import Filter
from .hold import BREAKS, GAP, Course, Doubt, Hold
from .kalman import SIZE
from .track import Track
from .trial import Trial
from .witnesses.witness import SavedWitness
from .world import World


class SavedFilter(NamedTuple):
    """`imu` is its place among the IMUs, with the front end's trust in it and its gyro's bias."""

    imu: tuple[int, bool, Vector] | None
    stamp: int
    X_OB: Pose
    v: Vector
    R_AB: Rotation | None
    calibration: Calibration
    covariance: str
    jitters: tuple[float, float]


class SavedTrack(NamedTuple):
    worlds: list[World]
    filters: list[SavedFilter]
    course: Course
    doubt: Doubt
    broken: Break
    accusation: Accusation | None
    witnesses: list[SavedWitness]
    ground: float | None


def save_track(track: Track, sensors: Sensors) -> SavedTrack:
    """A trial counts as cut short."""
    state = track.state
    worlds, hold = (state.worlds, state.hold) if isinstance(state, Trial) else (track.worlds, state)
    return SavedTrack(
        worlds,
        [_save_filter(filter, sensors) for filter in track.bank.filters],
        hold.course if hold else track.course(),
        hold.doubt if hold else GAP,
        hold.broken if hold else Break.NONE,
        hold.accusation_after_a_gap() if hold else None,
        [witness.save() for witness in track.jury.witnesses],
        track.jury.ground,
    )


def restore_track(track: Track, saved: SavedTrack, sensors: Sensors, shift: int) -> None:
    """`track` is new, and begins at the saved course's stamp. `shift` is added to each stamp."""
    for one in saved.filters:
        imu = sensors.imus[one.imu[0]] if one.imu else None
        filter = track.bank.start(imu, Observation(one.stamp + shift, one.X_OB))
        filter.resume(one.v, one.calibration, unpacked(one.covariance).reshape(SIZE, SIZE))
        filter.R_AB = one.R_AB
        if imu and one.imu:
            _, imu.trusted, imu.rate_bias = one.imu
            filter.front_end_rate_bias = imu.rate_bias
        for jitter, sigma in zip((filter.jitter, filter.tremor), one.jitters, strict=True):
            jitter.settle(sigma)
    course = saved.course._replace(stamp=saved.course.stamp + shift)
    for witness, memory in zip(track.jury.witnesses, saved.witnesses, strict=True):
        witness.restore(memory, min(one.stamp for one in saved.filters) + shift)
    hold = Hold(saved.doubt, track.bank, track.source.spec, course)
    hold.broken, track.jury.ground = saved.broken, saved.ground
    if saved.accusation or saved.doubt.kind not in BREAKS:
        hold.accuse(saved.accusation)
    track.state, track.worlds, track.proven = hold, saved.worlds, True


def _save_filter(filter: Filter, sensors: Sensors) -> SavedFilter:
    imu, (X_OB, v, _) = filter.imu, filter.expect(filter.stamp).motion
    return SavedFilter(
        (sensors.imus.index(imu), imu.trusted, filter.front_end_rate_bias) if imu else None,
        filter.stamp,
        X_OB,
        v,
        filter.R_AB or attitude_near(sensors.attitudes, filter.stamp),
        filter.calibration,
        packed(filter.kalman.P[0]),
        (filter.jitter.sigma, filter.tremor.sigma),
    )
