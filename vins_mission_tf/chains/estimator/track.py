"""One odometry's state machine, in a frame of its own, O, which jumps and restarts do not move.

    FOLLOWED ── a gap, a step or a failed test ──▶ HELD ── one explanation fits ──▶ ON TRIAL
        ▲                                            ▲                                │  │
        │                                            └──── it fails, or breaks ───────┘  │
        └─────────────────────────── the trial is over ──────────────────────────────────┘

A track begins on trial. After a crash it begins held.
"""

from collections.abc import Callable, Sequence

from ...events import EventKind
from ...geometry import Pose
from ...samples import NEVER
from ..sensing.activity import Activity
from ..sensing.odometry import OdometrySource, Reading
from ..sensing.sensors import Sensors
from . import model
from .bank import Alarm, FilterBank, Observation
from .explanations import Break
from .fit import HeldPose
from .follower import Follower, Report
from .hold import GAP, Comeback, Course, Doubt, Hold
from .jury import Jury
from .parking import Parking
from .predictor import Reference
from .steps import blur
from .symptoms import FROZEN, charge, moves, speed_lost
from .trial import Trial, take_back
from .witnesses import Witness
from .world import World

# The odometry may step back into one of its last few worlds.
MAX_WORLDS = 6


class Track:
    def __init__(
        self,
        source: OdometrySource,
        sensors: Sensors,
        activity: Activity,
        witnesses: Sequence[Witness],
        world: World,
        first: Reading,
        report: Report,
    ) -> None:
        self.source, self._sensors, self._activity, self._report = source, sensors, activity, report
        spec, pose = source.spec, Observation(first.stamp, world.place(first.X_WS))
        self.worlds = [world]
        """The present one, and then its rivals."""
        self.bank = FilterBank(sensors, spec.level, spec.max_step, pose)
        self.follower = Follower(self.bank, spec, pose, report)
        self.jury, self._parking = Jury(witnesses, activity), Parking(activity)
        self.state: Hold | Trial | None = Trial.first(first.stamp, self.worlds)
        """None is FOLLOWED."""
        self.proven = False
        """Whether it has passed its first trial."""
        self.guide: Callable[[int], Reference | None] = lambda stamp: None
        """Where another source has the aircraft, for the coast."""
        self.followed_since = self.trusted_until = first.stamp
        """The second is where the last doubt began."""
        self.alarmed_at = self.broken_at = NEVER
        """The stamps of the last alarm that stopped its poses, and of its last jump."""
        self._previous, self._heard, self._published = first, first.stamp, world

    def update(self, pose: Reading, now: int) -> bool:
        """Whether the pose may be published. The follower's `motion` then holds it."""
        previous, self._previous = self._previous, pose
        if not self._is_news(pose, previous, now):
            return False
        if not isinstance(self.state, Hold):
            self._follow(pose, previous, now)
        elif comeback := self._consider(self.state, pose, now):
            self._take_back(self.state, comeback, now)
        followed = self.follower.last.stamp == pose.stamp
        if followed and isinstance(self.state, Trial):
            self._judge_trial(self.state, now)
        return followed and self.state is None

    def tick(self, behind: int, now: int) -> None:
        """Keeps the filters up with the IMUs. No pose older than `behind` can still come."""
        if behind > self._heard:
            hold = self.hold(GAP)
            # A hole in the IMUs is crossed in one step, by the attitudes at its two ends.
            if not (self._activity.has_imu(now) and self._sensors.unheard_s(behind, behind + 1)):
                self._coast(hold, behind, now)
        elif not isinstance(self.state, Hold) and (alarm := self.bank.follow(now, not self.state)):
            self._fail(alarm)

    def note_rest(self, now: int) -> None:
        """Call when the activity has been judged anew."""
        if self._activity.resting:
            self.bank.note_rest()
        if self.state is None:
            self._parking.note(self.follower.last, now)

    def hold(self, doubt: Doubt) -> Hold:
        """The one way into HELD. A trial that fails is undone."""
        state = self.state
        if isinstance(state, Trial) and state.stands(doubt):
            state = None
        elif isinstance(state, Trial):
            self.bank.fall_back(state.start)
            self.worlds, state = state.worlds, state.hold
        if state is None:
            self.trusted_until = self.follower.last.stamp
            state = Hold(doubt, self.bank, self.source.spec, self.course())
        state.explain(doubt)
        self.state = state
        return state

    def disown_guide(self, since: int) -> None:
        """What has guided the coast from then on was wrong."""
        if isinstance(self.state, Hold) and since > self.trusted_until:
            self.bank.fall_back(since)
            self.state.interrupt(Break.NONE, self._heard, None)

    def begin_frame(self) -> Pose:
        """Takes the newest pose at its word, as a new track would. Returns `X_OW`."""
        self.worlds = [World(self.X_OW(), self.source.spec.X_SB, anchor=self.worlds[0].anchor)]
        self._published = self.worlds[0]
        return self._published.X_OW

    def X_OW(self) -> Pose:
        """As it would be if the pose that has just been followed were of the usual body."""
        return self.follower.motion.X @ (self._previous.X_WS @ self.source.spec.X_SB).inverse()

    def course(self) -> Course:
        (X_OB, v, _), X_WO = self.follower.motion, self.worlds[0].X_OW.inverse()
        X_WS = X_WO @ X_OB @ self.source.spec.X_SB.inverse()
        return Course(self.follower.last.stamp, X_WS.p, X_WO.R.apply(v))

    def _is_news(self, pose: Reading, previous: Reading, now: int) -> bool:
        """A pose that repeats or disowns itself is as good as none. Notes the gap before it."""
        silence, gap = pose.stamp - self._heard, self.source.max_gap
        if pose.unsure:
            self.hold(Doubt(EventKind.UNSURE, pose.unsure))
        frozen = pose.X_WS == previous.X_WS and (
            self._sensors.shaken(now)
            or moves(self.bank, self.follower, self.state, self.trusted_until, pose.stamp)
        )
        if frozen and silence > gap:
            self.hold(FROZEN)
        if silence <= 0 or pose.unsure or frozen:
            return False
        self._heard = pose.stamp
        if isinstance(self.state, Hold):
            broken = silence > gap or bool(previous.unsure)
        else:
            # Links that stamp on arrival stall all the time. A pose that goes on shows it was that.
            broken = pose.stamp - self.follower.last.stamp > gap and not (
                pose.staleness and self.follower.is_continued_by(self._observe(pose))
            )
        if broken:
            unheard_s = self._sensors.unheard_s(pose.stamp - silence, pose.stamp)
            self.hold(GAP).interrupt(Break.GAP, pose.stamp, unheard_s)
        # After a pause, the filters may have coasted past poses that were waiting in a queue.
        return all(pose.stamp >= filter.stamp for filter in self.bank.filters)

    def _observe(self, pose: Reading) -> Observation:
        stamp, X_WS, staleness, _ = pose
        sigmas = blur(self.bank.most_certain(), stamp, staleness) if staleness else (0.0, 0.0)
        return Observation(stamp, self.worlds[0].place(X_WS), sigmas)

    def _follow(self, pose: Reading, previous: Reading, now: int) -> None:
        follower, jury = self.follower, self.jury
        new = self._observe(pose)
        elsewhere = (world.place(pose.X_WS) for world in self.worlds[1:])
        # On trial no IMU is outvoted: the other may have learnt the fault as it was taken back.
        alarm = follower.follow(new, elsewhere, not self.state, now)
        taken = follower.last.stamp == pose.stamp
        if (taken or (alarm and follower.slides)) and not self.source.spec.fixed_world:
            alarm = self._parking.drift(new, now) or alarm
        if taken and not alarm and jury.due(pose.stamp):
            alarm = jury.review(self.bank, pose.stamp, follower.motion, now)
        if alarm and alarm.kind is EventKind.JUMP:
            hold = self.hold(Doubt(alarm.kind, alarm.detail))
            hold.interrupt(Break.STEP, previous.stamp)
            for held in (previous, pose):
                if comeback := self._consider(hold, held, now):
                    self._take_back(hold, comeback, now)
        elif alarm:
            self._fail(alarm)

    def _fail(self, alarm: Alarm) -> None:
        stamp, (doubt, accusation) = self._heard, charge(alarm, self.source, self._heard)
        followed, hold = self.state is None, self.hold(doubt)
        if followed:
            self.bank.fall_back(alarm.start)
            self.alarmed_at, self.trusted_until = stamp, alarm.start
        hold.interrupt(Break.STEP if alarm.kind is EventKind.DRIFT else Break.NONE, stamp, None)
        hold.accuse(accusation)
        # A bump can pass an IMU by, but not a witness.
        hold.speed_lost = 0.0 if alarm.witness else speed_lost(self.source, alarm.start, stamp)
        if alarm.witness:
            self.jury.mend(self.bank, stamp, self.follower.motion, alarm)

    def _coast(self, hold: Hold, stamp: int, now: int) -> None:
        parked = self._parking.reference(now)
        # An odometry that is back, and not accused, is as likely to be right as the guide.
        guide = self.guide if hold.accusation or not hold.is_back else lambda _: None
        standing = self._parking.standstill(stamp, now) if hold.accusation else None
        if corrections := self.bank.coast(stamp, now, lambda at: parked or guide(at) or standing):
            hold.note_guided(max(corrections), placed=bool(parked or guide(stamp)))

    def _consider(self, hold: Hold, pose: Reading, now: int) -> Comeback | None:
        self._coast(hold, pose.stamp, now)
        if hold.accusation and hold.fit:
            claimed = hold.fit.motion_in(self.worlds[0])
            if self.jury.withdraws(self.bank, pose.stamp, claimed, now):
                hold.accuse(None)
                hold.interrupt(Break.NONE, pose.stamp, None)
        expected = {filter: filter.expect(pose.stamp).motion.X for filter in self.bank.filters}
        grounded = self._activity.resting and self._activity.on_ground(now)
        held = HeldPose(pose.stamp, pose.X_WS, self._observe(pose).blur, expected)
        comeback = hold.consider(held, self.worlds, grounded)
        if hold.accusation and hold.broken is Break.STEP:
            # It was no jump, but a runaway that was too quick for the filters.
            self.alarmed_at = max(self.alarmed_at, self.trusted_until)
        self.broken_at = max(self.broken_at, hold.broken_at)
        return comeback

    def _take_back(self, hold: Hold, comeback: Comeback, now: int) -> None:
        world, last = comeback.worlds[0], comeback.fit.last
        # A trial with no IMU would see nothing.
        needed = not comeback.proven and self._activity.has_imu(now)
        self.state = Trial(last.stamp, model.TRIAL * needed, hold.doubt, self.worlds, hold)
        self.worlds = list(dict.fromkeys([*comeback.worlds, *self.worlds]))[:MAX_WORLDS]
        self.follower.resume(take_back(self.bank, self.state.worlds[0], comeback))
        if world.anchor != self.state.worlds[0].anchor:
            self.jury.forget()

    def _judge_trial(self, trial: Trial, now: int) -> None:
        stamp = self.follower.last.stamp
        if not trial.is_over(stamp, self.bank, self._activity.resting):
            return
        if alarm := trial.objection(self.bank, self._activity.resting):
            self._fail(alarm)
            return
        self.state, self.followed_since, self.proven = None, trial.start, True
        before, self._published = self._published, self.worlds[0]
        if self._published != before:
            self.broken_at = trial.start
            if self._published.anchor == before.anchor:
                size = self._published.describe_change(before, self._previous.X_WS)
                detail = f"the odometry jumped {size}; the frame carries on"
                self._report(EventKind.RESET, detail, now)
