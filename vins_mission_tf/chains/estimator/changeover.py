"""Which of two odometries is in use. O is the first one's frame, and T the backup's."""

import math
from typing import NamedTuple

from ...geometry import Pose, Rotation
from ...geometry.conventions import level_fit
from ...geometry.vector import ZERO, add, norm, scale, sub
from ...samples import NEVER, SECOND, StampedPose
from ..chain import Every
from ..history import History
from . import model
from .predictor import Motion, Reference
from .track import Track

# The first odometry must have been followed for this long before it is used again.
HAND_BACK = 2 * SECOND
# The difference between the two is taken out no faster than this.
SLEW, SLEW_RATE = 0.2, math.radians(2)  # m/s, rad/s
# How well the backup guides the first one's coast.
GUIDE_SIGMAS = 0.1, model.AUTOPILOT_TILT_ERROR, 0.1  # m, rad, m/s


class Choice(NamedTuple):
    """A pose to publish. `X_OT` places its track's frame in O, and is None where that is O."""

    track: Track
    X_OT: Pose | None
    anchor: int
    slewing: float = 0.0
    """The metres that are still to be taken out."""

    @property
    def X_OB(self) -> Pose:
        X_TB = self.track.follower.motion.X
        return self.X_OT @ X_TB if self.X_OT else X_TB


class SavedLink(NamedTuple):
    X_OT: Pose
    anchors: list[tuple[bool, int, int]]


def motion_of(track: Track, stamp: int, X: Pose) -> Motion:
    """The track's, at that stamp, in a frame in which its own has the pose `X`."""
    X_B, v, rate = track.bank.most_certain().expect(stamp).motion
    return Motion(X @ X_B, X.R.apply(v), rate)


class Changeover:
    def __init__(self, first: Track, backup: Track, patience: int) -> None:
        """The backup takes over once the first has given no usable pose for `patience`."""
        self.first, self.backup, self._patience = first, backup, patience
        self.last: Choice | None = None
        self._links: History[StampedPose] = History(model.MAX_COAST_AGE + 5 * SECOND)
        """`X_OT`, as measured while both were followed."""
        self._link_timer = Every(model.COAST_PERIOD)
        self._R_OT: Rotation | None = None
        """The first link's. The witnesses compare the two in axes that do not follow a fault."""
        self._anchors: dict[tuple[bool, int], int] = {}
        """By whether it is the backup's, and a world's anchor: the one that it is linked to."""
        self._heard = {first: NEVER, backup: NEVER}
        self._stamp = self._first_since = NEVER
        self._base = self._published = Pose()
        self._shift, self._turn = ZERO, 0.0

    def covers(self, now: int) -> bool:
        """Whether the backup is in use, or could be."""
        return bool(self._links.last) and self._is_fresh(self.backup, now)

    def choose(self, track: Track, now: int) -> Choice | None:
        """Takes each pose that is followed and in time. `now` is steady time."""
        first, stamp = self.first, track.follower.last.stamp
        if track is first and not self._is_fresh(first, now):
            self._first_since = now
        self._heard[track] = now
        on_backup = self.last is not None and self.last.track is self.backup and self.covers(now)
        first_is_good = self._is_fresh(first, now) and not (
            on_backup and now - self._first_since < HAND_BACK
        )
        if track is not first and first_is_good and not on_backup and self._link_timer.due(stamp):
            self._link(stamp)
        link = self._link_in_force()
        if (track is first) != first_is_good or stamp <= self._stamp or not (link or first_is_good):
            return None
        key = track is not first, track.worlds[0].anchor
        if track is first and on_backup and self.last:
            self._anchors[key] = self.last.anchor
        X_OT = self._slewed(track, link if link and track is not first else Pose(), stamp)
        self.last = Choice(track, X_OT, self._anchors.get(key, key[1]), norm(self._shift))
        return self.last

    def guide(self, stamp: int) -> Reference | None:
        """For the first one's coast."""
        link, backup = self._link_in_force(), self.backup
        if not link or backup.state or abs(stamp - backup.follower.last.stamp) > 2 * SECOND:
            return None
        return Reference(motion_of(backup, stamp, link), *GUIDE_SIGMAS)

    def seen_by(self, track: Track, stamp: int) -> Motion | None:
        """The other one's motion in this track's axes, while the other is followed."""
        other = self.backup if track is self.first else self.first
        if not self._R_OT or other.state or abs(stamp - other.follower.last.stamp) > SECOND:
            return None
        R = self._R_OT if track is self.first else self._R_OT.inverse()
        return motion_of(other, stamp, Pose(R=R))

    def save(self) -> SavedLink | None:
        link = self._link_in_force()
        return link and SavedLink(link, [(*key, value) for key, value in self._anchors.items()])

    def restore(self, saved: SavedLink) -> None:
        self._links.add(StampedPose(NEVER, saved.X_OT))
        self._anchors = {(backup, own): linked for backup, own, linked in saved.anchors}

    def _is_fresh(self, track: Track, now: int) -> bool:
        patience = max(self._patience, 1.5 * track.source.input.period)
        return track.state is None and now - self._heard[track] < patience

    def _link(self, stamp: int) -> None:
        X_OB, X_TB = motion_of(self.first, stamp, Pose()).X, self.backup.follower.motion.X
        key, anchor = (True, self.backup.worlds[0].anchor), self.last.anchor if self.last else 0
        if self._anchors.get(key) != anchor or not self._R_OT:
            self._links.clear()
            self._anchors[key], self._R_OT = anchor, level_fit(X_TB, X_OB).R
        self._links.add(StampedPose(stamp, level_fit(X_TB, X_OB)))

    def _link_in_force(self) -> Pose | None:
        """A later one than the start of the first one's fault has some of the fault in it."""
        links, first = self._links, self.first
        before = first.state and (links.before(first.trusted_until) or links.after(NEVER))
        link = before or links.last
        if before:
            self._links.forget_after(before.stamp)
        return link and link.pose

    def _slewed(self, track: Track, base: Pose, stamp: int) -> Pose | None:
        """`X_OT`, such that the pose goes on from the last one and then slews towards `base`."""
        last, then, self._stamp = self.last, self._stamp, stamp
        if last and (track is not last.track or base != self._base):
            self._shift, self._turn = ZERO, 0.0
            if stamp - then < SECOND:
                (p, R), X_OB = self._published, motion_of(track, then, base).X
                self._shift, self._turn = sub(p, X_OB.p), (R @ X_OB.R.inverse()).turn_about_z()
        seconds, size, self._base = (stamp - then) / SECOND, norm(self._shift), base
        self._shift = scale(self._shift, max(1 - SLEW * seconds / (size or 1), 0.0))
        self._turn = math.copysign(max(abs(self._turn) - SLEW_RATE * seconds, 0.0), self._turn)
        X_TB = track.follower.motion.X
        if track is self.first and not (size or self._turn):
            self._published = X_TB
            return None
        p, R = base @ X_TB
        self._published = Pose(add(p, self._shift), Rotation.from_yaw(self._turn) @ R)
        return self._published @ X_TB.inverse()
