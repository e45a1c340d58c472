"""While the filters coast: whether the poses that are held back may be followed again."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from ...events import EventKind
from ...geometry import Vector
from ...geometry.vector import add_scaled, norm, scale, sub, vector
from ...samples import NEVER, SECOND
from ...settings.odometry import OdometrySpec
from . import model
from .accusation import Accusation
from .bank import FilterBank
from .explanations import Break, explanations, restarted
from .fit import Fit, HeldPose, Misfit, reach
from .model import GATE, KNOWN_VELOCITY, MAX_ANGLE_STEP
from .world import World

# The odometry's velocity is measured over at least this long: three poses at 10 Hz.
BASELINE = 3 * model.FILTER_PERIOD // 2
# And over this long to clear it, so that noise averages out and small steps count.
LONG_BASELINE = 9 * SECOND // 10
# With no step to show for it, a miss of up to this many healthy steps may be the coast's own.
NEAR_MISS = 3
SMALL_CORRECTION = 0.01  # m: at each of the filter's steps, it is a quarter of KNOWN_VELOCITY


class Doubt(NamedTuple):
    kind: EventKind
    detail: str


# These say nothing against the poses before them.
BREAKS = (EventKind.STALE, EventKind.JUMP)
GAP = Doubt(EventKind.STALE, "it is being checked after a gap")
_SLIDES = Doubt(EventKind.RUNAWAY, "its velocity does not fit the aircraft's")


class Course(NamedTuple):
    """Where the odometry last was in its own world, and its velocity."""

    stamp: int
    p_WS: Vector
    v_W: Vector


class Comeback(NamedTuple):
    """`worlds` all fit for now, and the first is taken. Later motion may favour another."""

    worlds: Sequence[World]
    fit: Fit
    proven: bool
    """Whether it needs no trial: it has not failed, and the coast vouches for its velocity."""
    bump: bool


class Hold:
    def __init__(self, doubt: Doubt, bank: FilterBank, spec: OdometrySpec, course: Course) -> None:
        self.doubt, self.course = doubt, course
        self.broken, self.broken_at = Break.NONE, NEVER
        self.accusation: Accusation | None = None
        self._cleared: Accusation | None = None
        self.speed_lost = 0.0
        """By the odometry, between the start of a failed test's coast and the alarm."""
        self.fit: Fit | None = None
        """Of the newest poses."""
        self.is_back = False
        """Whether there has been a fit since the last gap or step."""
        self._bank, self._spec, self._since = bank, spec, course.stamp
        self._window: deque[HeldPose] = deque()
        self._suspicion: tuple[int, Accusation] | None = None
        self._unheard_s: float | None = None
        self._steps, self.has_failed, self._guided = 0, False, False

    def explain(self, doubt: Doubt) -> None:
        """The first cause is the one reported, unless it was a gap, or a jump that goes on."""
        if self.doubt == GAP or (self.doubt.kind is EventKind.JUMP and doubt is _SLIDES):
            self.doubt = doubt

    def accuse(self, accusation: Accusation | None) -> None:
        """After a failed test, which always brings a trial. None clears it."""
        if accusation and self._cleared and accusation.kind is self._cleared.kind:
            # It has failed on trial, by a miss that includes all that it had strayed before.
            accusation = accusation._replace(size=min(accusation.size, self._cleared.size))
        self.accusation, self.has_failed = accusation, True

    def accusation_after_a_gap(self) -> Accusation | None:
        return self._suspicion[1] if self._suspicion else self.accusation

    def interrupt(self, broken: Break, stamp: int, unheard_s: float | None = 0.0) -> None:
        """A new baseline begins. See `Fit` for `unheard_s`; with None, it cannot be a restart."""
        if broken is Break.GAP:
            # Or a slide would pass just by falling silent until the coast is vague.
            self._confirm_suspicion()
        self._window.clear()
        self.is_back &= broken is Break.NONE
        self.broken, self._unheard_s, self.fit = max(self.broken, broken), unheard_s, None
        if broken is Break.STEP:
            self._steps, self.broken_at = self._steps + 1, stamp

    def note_guided(self, metres: float, placed: bool) -> None:
        """Another source has corrected the coast. If it has `placed` it, a miss is a jump."""
        if metres > SMALL_CORRECTION and not (placed and self._guided):
            # It would pass for a velocity. A place settles the coast at once; a standstill, slowly.
            self._window.clear()
        self._guided, self.broken = True, max(self.broken, Break.GAP if placed else Break.NONE)

    def consider(self, pose: HeldPose, worlds: Sequence[World], grounded: bool) -> Comeback | None:
        """`worlds` are the present one and its rivals. `grounded` is at rest on the ground."""
        if (fit := self._add(pose, worlds[0])) is None:
            return None
        long, spec, broken = fit.seconds * SECOND >= LONG_BASELINE, self._spec, self.broken
        if spec.fixed_world and self._steps > 1 and pose.stamp - self.broken_at < LONG_BASELINE:
            # It may have stepped back from another body, however far the coast has drifted.
            broken = Break.GAP
        found = explanations(fit, worlds, broken, spec)
        if spec.fixed_world and not (found or grounded) and broken is not Break.NONE:
            return None
        world = found[0] if found else self._astray(fit, worlds[0])
        misfit = fit.misfit(world)
        slides, bump = fit.slides(misfit), long and self._bumped(fit, misfit)
        fits = (bump or not slides) and fit.passes(misfit)[1] and self._plausible(fit, world)

        if self.accusation:
            shown = fit.misfit(worlds[0])._replace(velocity=misfit.velocity)
            # Over a shorter time, one step would pass for a great speed.
            if 2 * fit.seconds * SECOND >= LONG_BASELINE:
                self.accusation = self.accusation.seen_again(shown, fit.sigmas)
            independent = self._guided or not self.accusation.by_witness
            disproved = long and independent and self.accusation.disproved(shown, fit.sigmas)
            if not (fits and (disproved or bump or world in worlds[1:] or (long and grounded))):
                return None
            self.accusation, self._cleared = None, self.accusation
            if not (disproved or bump or world in worlds[1:]) and not all(fit.matches(misfit, 1)):
                # Rest shows that it is right now, but not that it is still where it was.
                return Comeback([self._astray(fit, world)], fit, True, False)
        elif not fits:
            if slides and (start := fit.coast_that_fits(misfit)) and self._was_misled(start):
                self._bank.fall_back(start)
                self.interrupt(Break.NONE, pose.stamp, None)
            elif slides:
                self._suspect(misfit, fit)
            return None
        self._suspicion = None
        if bump:
            return Comeback(worlds[:1], fit, True, bump)
        far = math.hypot(*fit.misfit(worlds[0]).position) > NEAR_MISS * spec.max_step
        if not (found or (far and not spec.fixed_world) or grounded):
            return None
        off = math.hypot(*misfit.velocity) > math.hypot(model.SUSPECT_SPEED, fit.velocity_noise)
        proven = grounded or not (self.has_failed or off)
        return Comeback(found or [world], fit, proven, bump)

    def blames_the_odometry(self, world: World, stamp: int) -> bool:
        """Whether it is accused, and it is not the coast that may be wrong, after a bump."""
        if self.fit:
            return bool(self.accusation) and not self._bumped(self.fit, self.fit.misfit(world))
        too_soon = stamp - self._since < 3 * BASELINE and self._unseen_bump(stamp) > KNOWN_VELOCITY
        return bool(self.accusation) and not too_soon

    def _was_misled(self, since: int) -> bool:
        """Whether the filters may have learnt from a bad guide, or a fault that made it restart."""
        guided = self._guided and since > self._since - 2 * model.COAST_PERIOD
        return guided or self.broken is Break.RESTART

    def _suspect(self, misfit: Misfit, fit: Fit) -> None:
        """A jump may take a few poses, so a wrong velocity must last to become an accusation."""
        stamp, direction = fit.last.stamp, vector(misfit.velocity / math.hypot(*misfit.velocity))
        since = self._suspicion[0] if self._suspicion else stamp
        accusation = Accusation(_SLIDES.kind, direction, 0.0).seen_again(misfit, fit.sigmas)
        self._suspicion = since, accusation
        if stamp - since >= LONG_BASELINE - BASELINE:
            self._confirm_suspicion()

    def _confirm_suspicion(self) -> None:
        if self._suspicion:
            self.accusation = self._suspicion[1]
            self.explain(_SLIDES)
            self._suspicion = None

    def _add(self, pose: HeldPose, world: World) -> Fit | None:
        """None until there are enough poses for a velocity."""
        window = self._window
        if len(window) > 1 and self._jumps(pose):
            self.interrupt(Break.STEP, pose.stamp)
        window.append(pose)
        baseline = LONG_BASELINE if self.accusation else BASELINE
        while len(window) > 1 and pose.stamp - window[1].stamp >= baseline:
            window.popleft()
        recent = self.fit and pose.stamp - self.fit.last.stamp < model.FILTER_PERIOD // 3
        if pose.stamp - window[0].stamp < BASELINE or recent:
            return None
        self.fit = fit = Fit(self._bank, world, window[0], pose, self._since)
        self.is_back = True
        unheard_s, self._unheard_s, start = self._unheard_s, None, fit.first.X_WS.p
        (then, p, v), self.course = self.course, Course(pose.stamp, pose.X_WS.p, fit.velocity())
        if unheard_s is None or self._spec.fixed_world:
            return fit
        # An odometry that slides through its origin has not restarted.
        ahead = add_scaled(p, v, (fit.first.stamp - then) / SECOND)
        # Nor has one that stands there, and only turns, with no gap for a restart.
        near = max(norm(start), self._spec.max_step / 4 * (self.broken is Break.STEP))
        goes_on = min(math.dist(start, ahead), math.dist(start, p)) < near
        if not goes_on and restarted(fit, world, unheard_s):
            self.broken, self.broken_at = Break.RESTART, pose.stamp
            self.accusation, self._suspicion, self.has_failed = None, None, False
        return fit

    def _astray(self, fit: Fit, world: World) -> World:
        """Off the coast with no step or gap to show for it. It can feed L, but is not in M."""
        turned = not fit.passes(fit.misfit(world))[1]
        return fit.joined(world, self._spec.level, turned).adrift(fit.last.stamp)

    def _jumps(self, pose: HeldPose) -> bool:
        """A step, as seen without a filter: the odometry leaves its own path."""
        first, last = self._window[-2], self._window[-1]
        seconds = (pose.stamp - last.stamp) / SECOND
        v = scale(sub(last.X_WS.p, first.X_WS.p), SECOND / max(last.stamp - first.stamp, 1))
        shift = math.dist(pose.X_WS.p, add_scaled(last.X_WS.p, v, seconds))
        blur = GATE * max(pose.blur[0], last.blur[0]) + norm(v) * seconds * bool(last.blur[0])
        return shift > self._spec.max_step + blur + 2 * reach(seconds)

    def _plausible(self, fit: Fit, world: World) -> bool:
        """Whether it is neither too fast nor frozen, and turns as the gyro does."""
        then, now = (
            pose.expected[fit.judge].R @ world.place(pose.X_WS).R.inverse()
            for pose in (fit.first, fit.last)
        )
        noise = GATE * math.hypot(fit.judge.tremor.sigma, fit.first.blur[1], fit.last.blur[1])
        steady = not fit.judge.predictor or then.angle_to(now) <= MAX_ANGLE_STEP / 2 + noise
        return steady and norm(fit.velocity()) <= self._spec.max_speed and not fit.may_be_frozen()

    def _bumped(self, fit: Fit, misfit: Misfit) -> bool:
        """Whether it has stopped dead, as the aircraft may have between two of an IMU's samples."""
        stopped = norm(fit.velocity()) < KNOWN_VELOCITY / 2
        unseen = self._unseen_bump(fit.last.stamp)
        return stopped and KNOWN_VELOCITY < math.hypot(*misfit.velocity) < unseen

    def _unseen_bump(self, stamp: int) -> float:
        """The speed that such a stop may have taken away just before the alarm."""
        imu, soon = self._bank.most_certain().imu, stamp - self._since < 2 * LONG_BASELINE
        if not (imu and soon and self.accusation and self.broken is Break.NONE):
            return 0.0
        interval = imu.track.longest_interval(self._since - SECOND, self._since)
        unseen = model.BUMP_SPEED * min(interval / model.BUMP_TIME, 1.0)
        # In closed loop a runaway stands still too, but it has had no speed to lose.
        return min(unseen, 2 * self.speed_lost)
