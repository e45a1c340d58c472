"""Keeps a track for each odometry, and says which pose may be published."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from ...events import EventKind
from ...geometry import Pose
from ...samples import NEVER, SECOND, nanoseconds
from ...settings.guard import Guard
from ..history import MAX_ATTITUDE_GAP, attitude_at
from ..sensing.activity import Activity
from ..sensing.odometry import OdometrySource, Reading
from ..sensing.sensors import Sensors
from . import witnesses
from .changeover import Changeover, Choice, SavedLink
from .follower import Report
from .hold import BASELINE, GAP, Doubt, Hold
from .predictor import Motion, Reference
from .saving import SavedTrack, restore_track, save_track
from .track import Track
from .trial import CHECKING, Trial
from .world import World

Guide = Callable[[int], Reference | None]


class SavedEstimator(NamedTuple):
    """`offset` had been added to each stamp, to take the clock's steps out."""

    offset: int
    tracks: list[SavedTrack | None]
    link: SavedLink | None


class Estimator:
    def __init__(
        self,
        guard: Guard,
        sources: Sequence[OdometrySource],
        sensors: Sensors,
        activity: Activity,
        report: Report,
    ) -> None:
        self._guard, self._sources, self._sensors = guard, sources, sensors
        self._activity, self._report = activity, report
        self.start_over()

    def start_over(self) -> None:
        self.tracks: dict[OdometrySource, Track] = {}
        self.changeover: Changeover | None = None
        self.choice: Choice | None = None
        """The last pose that was chosen."""
        self.followed_at, self.late = NEVER, ""
        """The steady time of the last pose that was followed, and why that was too old to use."""
        self._failure: Doubt | None = None
        self._adopted: Pose | None = None
        self._after_crash: Guide = lambda stamp: None

    @property
    def first(self) -> Track | None:
        return self.tracks.get(self._sources[0])

    @property
    def in_use(self) -> Track | None:
        return self.choice.track if self.choice else self.first

    def doubt(self, now: int) -> Doubt | None:
        """Why no odometry is followed."""
        if self.changeover and self.changeover.covers(now + self._sensors.clock.offset):
            return None
        return self.doubt_of_first()

    def doubt_of_first(self) -> Doubt | None:
        track = self.first
        if track is None or not track.proven:
            return self._failure or CHECKING
        return track.state.doubt if track.state else None

    def update(self, source: OdometrySource, pose: Reading, now: int) -> Choice | None:
        track = self.tracks.get(source)
        if track and not track.proven and isinstance(track.state, Hold):
            # It has nothing to go back to, so it starts anew.
            if track is self.first and track.state.doubt != GAP:
                self._failure = track.state.doubt
            track = None
        if track is None:
            self._start(source, pose)
            return None
        alarmed_at = track.alarmed_at
        if not track.update(pose, now):
            if track.alarmed_at != alarmed_at and self.first and track is not self.first:
                self.first.disown_guide(track.trusted_until)
            return None
        steady, late = now + self._sensors.clock.offset, source.lateness.problem()
        choice: Choice | None = None
        if self.changeover and not late:
            choice = self.changeover.choose(track, steady)
        elif track is self.first and not late:
            choice = Choice(track, None, track.worlds[0].anchor)
        if choice and self.choice and track is not self.choice.track:
            doubt = self.choice.track.state.doubt if self.choice.track.state else GAP
            cause = f"; {doubt.kind}: {doubt.detail}" if doubt != GAP else ""
            self._report(EventKind.BACKUP, f"{source.input.topic} takes over{cause}", now)
        if choice or (late and not (self.changeover and self.changeover.covers(steady))):
            self.choice, self.followed_at, self.late = choice or self.choice, steady, late
        return choice

    def tick(self, now: int) -> None:
        # Poses that are on their way may still be needed by the filters.
        behind = self._sensors.newest_stamp(now) - nanoseconds(2 * self._guard.max_age)
        for track in self.tracks.values():
            track.tick(behind, now)

    def note_rest(self, now: int) -> None:
        for track in self.tracks.values():
            track.note_rest(now)

    def adopt(self, X_OW: Pose) -> None:
        """Before any pose: the odometry is known to be good, and O is to be that frame."""
        self._adopted = X_OW

    def save(self) -> SavedEstimator:
        tracks = (self.tracks.get(source) for source in self._sources)
        return SavedEstimator(
            self._sources[0].input.clock.offset,
            [save_track(t, self._sensors) if t and t.proven else None for t in tracks],
            self.changeover.save() if self.changeover else None,
        )

    def restore(self, saved: SavedEstimator, guide: Guide) -> None:
        """`guide` tells where the aircraft has got to meanwhile, if it can."""
        shift, self._after_crash = self._sources[0].input.clock.offset - saved.offset, guide
        for source, one in zip(self._sources, saved.tracks, strict=False):
            if one:
                first = Reading(one.course.stamp + shift, Pose(one.course.p_WS))
                restore_track(self._add(source, one.worlds[0], first), one, self._sensors, shift)
        if self.changeover and saved.link:
            self.changeover.restore(saved.link)

    def _start(self, source: OdometrySource, pose: Reading) -> None:
        """O is W where that is level, and otherwise the autopilot's frame as it is now."""
        spec, attitude = source.spec, self._sensors.attitude
        X_OW = self._adopted if source is self._sources[0] else None
        covered = source.poses.before(attitude.stamp) if attitude.topic else source.poses.last
        R_AB = covered and attitude_at(self._sensors.attitudes, covered.stamp)
        if pose.unsure:
            self._failure = Doubt(EventKind.UNSURE, pose.unsure)
        elif X_OW:
            track = self._add(source, World(X_OW, spec.X_SB), pose)
            track.state = Trial.first(pose.stamp, track.worlds)._replace(length=BASELINE)
        elif covered and R_AB and pose.stamp - covered.stamp <= 2 * SECOND + MAX_ATTITUDE_GAP:
            X_OW = Pose() if spec.level else Pose(R=R_AB @ covered.pose.R.inverse())
            self._add(source, World(X_OW, spec.X_SB), pose)

    def _add(self, source: OdometrySource, world: World, first: Reading) -> Track:
        sensors, sources = self._sensors, self._sources
        jury = [
            witnesses.Drag(sensors, self._guard.max_wind),
            witnesses.Barometer(sensors),
            witnesses.Gnss(sensors),
        ]
        for other in (other for other in sources if other is not source):
            seen = partial(self._seen_by, source)
            kinds = witnesses.SecondVelocity, witnesses.SecondHeight
            jury += [kind(other.input.topic, seen) for kind in kinds]
        report = self._report if source is sources[0] else lambda *event: None
        track = Track(source, sensors, self._activity, jury, world, first, report)
        self.tracks[source] = track
        if source is sources[0]:
            track.guide = self._guide
        if len(self.tracks) == 2:
            patience = nanoseconds(0.75 * self._guard.timeout)
            self.changeover = Changeover(self.tracks[sources[0]], self.tracks[sources[1]], patience)
        return track

    def _guide(self, stamp: int) -> Reference | None:
        return (self.changeover and self.changeover.guide(stamp)) or self._after_crash(stamp)

    def _seen_by(self, source: OdometrySource, stamp: int) -> Motion | None:
        return self.changeover.seen_by(self.tracks[source], stamp) if self.changeover else None
