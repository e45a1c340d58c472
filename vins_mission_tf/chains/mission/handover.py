"""Saves the frames and the tracks for the next process, and takes them over from the last one."""

from collections.abc import Mapping
from typing import NamedTuple

from ...clocks import MAX_PAUSE
from ...events import EventKind, Level
from ...geometry import Pose
from ...geometry.vector import ZERO, scale, sub
from ...samples import SECOND
from ..autopilot import Autopilot
from ..chain import Chain, Every
from ..estimator import Estimator
from ..estimator.estimator import Guide, SavedEstimator
from ..estimator.model import FILTER_PERIOD, FORCE_BIAS, GATE, MAX_DRIFT
from ..estimator.predictor import UNKNOWN, Motion, Reference
from ..sensing.odometry import OdometrySource
from ..sensing.sensors import Sensors
from ..stored import typed
from .frames import Frames, FrameState, LocalFrame, MissionFrameInfo
from .latch import Latcher
from .loop_closure import LoopClosure

VERSION = 2
# An older state tells nothing of the present flight.
MAX_STATE_AGE = 600 * SECOND


class Snapshot(NamedTuple):
    """`stamp` is the odometry's own, and `X_PM` the loop closures' correction."""

    stamp: int
    maybe_flying: bool
    ever_armed: bool
    autopilot_agreed: bool
    frames: FrameState
    estimator: SavedEstimator | None
    X_PM: Pose
    clocks: list[tuple[int, int]]
    """For each input with a clock of its own: the steps that were taken out, and its delay."""


class Handover:
    def __init__(
        self,
        chain: Chain,
        sensors: Sensors,
        source: OdometrySource,
        estimator: Estimator,
        frames: Frames,
        latcher: Latcher,
        autopilot: Autopilot,
        closure: LoopClosure,
    ) -> None:
        self._chain, self._sensors, self._source = chain, sensors, source
        self._estimator, self._frames, self._latcher = estimator, frames, latcher
        self._autopilot, self._closure = autopilot, closure
        self._timer, self._news = Every(SECOND // 4), object()
        self._clocks = [port.clock for port in (source.input, *sensors.prompt_inputs)]
        self._unread: Snapshot | None = None
        self._unsettled: Snapshot | None = None

    def keep_up(self, now: int) -> None:
        """Saves four times a second, and at once when a track is held, accused or moved."""
        track = self._estimator.first
        news = track and (track.state is None, track.alarmed_at, track.worlds[0])
        if self._timer.due(now) or news != self._news:
            self._news = news
            self.save(now)

    def save(self, now: int, landed: bool = False) -> None:
        """If the aircraft has `landed`, the next process gets only the counts."""
        frames, track = self._frames.state(), self._estimator.first
        if self._unread or not (frames.mission.frame_count or frames.local.reset_count):
            return
        port, pending = self._source.input, self._unsettled
        snapshot = Snapshot(
            max(port.stamp, self._sensors.newest_stamp(now) - SECOND) - port.clock.offset,
            not landed and self._sensors.arming.armed(now) is not False,
            pending.ever_armed if pending else self._latcher.ever_armed,
            self._autopilot.finding(now).following.agrees and not (track and track.state),
            FrameState(frames.mission, frames.local) if landed else frames,
            None if landed else self._estimator.save(),
            self._closure.X_PM,
            [(clock.offset - clock.computer.offset, clock.delay) for clock in self._clocks],
        )
        self._chain.save({"version": VERSION, "snapshot": snapshot})

    def restore(self, state: Mapping[str, object]) -> None:
        """The counts always go on, so that scripts and the autopilot see a new frame as new."""
        if state["version"] != VERSION:
            raise ValueError(f"its version is {state['version']}, and not {VERSION}")
        self._unread = saved = typed(Snapshot, state["snapshot"])
        self._frames.restore(FrameState(saved.frames.mission, saved.frames.local))
        for clock, (offset, delay) in zip(self._clocks, saved.clocks, strict=True):
            clock.resume(offset, delay)

    def adopt(self, X_MW: Pose, mission: MissionFrameInfo, ever_armed: bool) -> None:
        """Takes a frame that is known to hold for the odometry's present world."""
        frames = FrameState(mission, LocalFrame(), kept=(0, Pose()))
        self._unsettled = Snapshot(0, False, ever_armed, False, frames, None, Pose(), [])
        self._frames.restore(frames)
        self._estimator.adopt(X_MW)

    def take_over(self, stamp: int, now: int) -> bool:
        """Call with the newest stamp. False while poses must wait for the autopilot's attitude."""
        if (saved := self._unread) is None:
            return True
        attitude = self._sensors.attitude
        if not stamp or (attitude.topic and not attitude.accepted):
            return False
        self._unread, outage = None, stamp - self._source.input.clock.offset - saved.stamp
        if not -SECOND < outage < MAX_STATE_AGE:
            return True
        if saved.maybe_flying:
            self._latcher.recall_flight()
        if saved.estimator:
            self._estimator.restore(saved.estimator, self._guide(saved, stamp, outage))
        if outage > MAX_PAUSE:
            # The odometry may have restarted meanwhile, and got anywhere.
            self._warn(saved, f"it is {outage / SECOND:.0f} s old", now)
        elif self._estimator.first:
            self._frames.restore(saved.frames)
            self._closure.begin_frame(saved.X_PM)
            self._unsettled = saved
        return True

    def settle(self, now: int) -> bool:
        """Call once the frames have taken a pose. True if the saved M has just come into force."""
        saved, self._unsettled = self._unsettled, None
        if saved and self._frames.X_MO:
            self._latcher.resume(saved.ever_armed)
        elif saved and saved.frames.kept:
            self._warn(saved, "the odometry is in a new world, which could not be joined", now)
        return bool(saved and self._frames.X_MO)

    def _warn(self, saved: Snapshot, reason: str, now: int) -> None:
        if saved.maybe_flying:
            detail = f"the frame from before the restart is not used: {reason}"
            self._chain.report(now, Level.WARN, EventKind.WARNING, detail)

    def _guide(self, saved: Snapshot, resumed: int, outage: int) -> Guide:
        """The autopilot's IMU has carried our last pose through the outage."""
        X_LO, seconds = saved.frames.X_LO, (outage + FILTER_PERIOD) / SECOND

        def guide(stamp: int) -> Reference | None:
            if not (X_LO and saved.autopilot_agreed and abs(stamp - resumed) < SECOND // 2):
                return None
            before, after = map(self._autopilot.own_pose, (stamp - FILTER_PERIOD, stamp))
            if not (before and after):
                return None
            X_OL, v_L = X_LO.inverse(), scale(sub(after.p, before.p), SECOND / FILTER_PERIOD)
            motion = Motion(X_OL @ after, X_OL.R.apply(v_L), ZERO)
            # Its attitude has been counted already.
            error = (2 * MAX_DRIFT + FORCE_BIAS * seconds**2 / 2) / GATE
            return Reference(motion, error, UNKNOWN, FORCE_BIAS * (1 + seconds))

        return guide
