"""Saves the frames for the next process, and takes them over from the last one."""

from collections.abc import Callable

from ...clocks import MAX_PAUSE
from ...geometry import Pose
from ...geometry.vector import ZERO
from ...ports import StampedInput
from ...samples import SECOND, EventKind, Level, Odometry
from ..autopilot import Autopilot
from ..chain import Chain
from ..estimator import Monitor, Source
from ..estimator.continuity import misfit
from ..history import attitude_near
from ..sensing.sensors import Sensors
from .frames import Frames, FrameState, LocalFrame, MissionFrameInfo
from .latch import Latcher
from .loop_closure import LoopClosure
from .snapshot import LastPose, Snapshot

# An older state tells nothing of the present flight.
MAX_STATE_AGE = 600 * SECOND
# A fresh monitor knows the velocity after three poses at 10 Hz.
BASELINE = 3 * SECOND // 20


class Handover:
    """While a state is `pending`, it has the odometry to itself and nothing may be latched."""

    def __init__(
        self,
        chain: Chain,
        sensors: Sensors,
        odometry: StampedInput[Odometry],
        frames: Frames,
        latcher: Latcher,
        autopilot: Autopilot,
        closure: LoopClosure,
    ) -> None:
        self._chain, self._sensors, self._odometry = chain, sensors, odometry
        self._frames, self._latcher = frames, latcher
        self._autopilot, self._closure = autopilot, closure
        self.pending: Snapshot | None = None
        self._needs_proof = True
        self._monitor: Monitor | None = None

    def save(self, monitor: Monitor | None, now: int, landed: bool = False) -> None:
        """Without a monitor, the next process learns that there was no pose to carry on."""
        frames = self._frames.state()
        if self.pending or not (frames.mission.frame_count or frames.local.reset_count):
            return
        last, stamp = None, self._odometry.stamp
        if monitor and frames.X_MO:
            stamp, (X_OB, v_O, _) = monitor.stamp, monitor.motion
            R_AB = attitude_near(self._sensors.attitudes, stamp)
            variances = monitor.position_variance, monitor.heading_variance
            agreed = self._autopilot.finding(now).following.agrees
            last = LastPose(monitor.X_OW, X_OB, v_O, R_AB, *variances, agreed)
        maybe_flying = not landed and self._sensors.arming.armed(now) is not False
        stamp -= self._odometry.clock.offset
        ever_armed, X_PM = self._latcher.ever_armed, self._closure.X_PM
        self._chain.save(Snapshot(stamp, maybe_flying, ever_armed, frames, last, X_PM).to_json())

    def restore(self, snapshot: Snapshot) -> None:
        self.pending = snapshot

    def adopt(self, X_MW: Pose, mission: MissionFrameInfo, ever_armed: bool) -> None:
        """Takes a frame that is known to hold for the odometry's present world."""
        frames = FrameState(mission, LocalFrame(), X_MO=Pose())
        last = LastPose(X_MW, Pose(), ZERO, None, 0.0, 0.0, autopilot_agreed=False)
        self.pending = Snapshot(0, False, ever_armed, frames, last, Pose())
        self._needs_proof = False

    def follow(
        self, pose: Source, new_monitor: Callable[[Pose], Monitor], now: int
    ) -> Monitor | None:
        """Takes each pose while a state is pending. Returns a monitor once the frames hold."""
        saved, monitor = self.pending, self._monitor
        assert saved
        outage = pose.stamp - self._odometry.clock.offset - saved.stamp
        if self._needs_proof and not 0 < outage < MAX_STATE_AGE:
            self.pending = None
            return None
        if saved.last is None:
            self._give_up(saved, "there was no pose when the node stopped", now)
        elif self._needs_proof and outage > MAX_PAUSE:
            self._give_up(saved, f"it is {outage / SECOND:.0f} s old", now)
        elif monitor is None or monitor.doubt or monitor.lost:
            self._monitor = new_monitor(saved.last.X_OW)
        elif monitor.update(pose, self._odometry, now) and pose.stamp - monitor.started >= BASELINE:
            return self._decide(saved, saved.last, outage, monitor, pose, now)
        return None

    def _decide(
        self, saved: Snapshot, last: LastPose, outage: int, monitor: Monitor, pose: Source, now: int
    ) -> Monitor | None:
        if self._needs_proof:
            R_AB = None
            if self._sensors.attitude.topic:
                R_AB = attitude_near(self._sensors.attitudes, pose.stamp)
                if R_AB is None:
                    return None
            X_LO, X_LB = saved.frames.X_LO, self._autopilot.own_pose(pose.stamp)
            X_OB_autopilot = X_LO.inverse() @ X_LB if X_LO and X_LB else None
            if reason := misfit(last, outage, monitor, pose, R_AB, X_OB_autopilot):
                self._give_up(saved, reason, now)
                return None
        self.pending = self._monitor = None
        self._frames.restore(saved.frames)
        self._latcher.resume(saved.ever_armed)
        self._closure.begin_frame(saved.X_PM)
        monitor.begin_frame(last.position_variance, last.heading_variance)
        return monitor

    def _give_up(self, saved: Snapshot, reason: str, now: int) -> None:
        """The counts go on, so that scripts and the autopilot see the next frame as a new one."""
        self.pending = self._monitor = None
        self._frames.restore(FrameState(saved.frames.mission, saved.frames.local))
        if saved.maybe_flying:
            self._latcher.recall_flight()
            detail = f"the frame from before the restart is not used: {reason}"
            self._chain.report(now, Level.WARN, EventKind.WARNING, detail)
