"""Sends each chosen pose on: to the mission's topics while M holds, and to the autopilot."""

from collections.abc import Sequence

from ...geometry import Pose
from ...settings import Rig
from ..autopilot import Autopilot
from ..chain import Chain
from ..estimator import Choice, Estimator
from ..history import attitude_at
from ..sensing.activity import Activity
from ..sensing.odometry import OdometrySource
from ..sensing.sensors import Sensors
from .attitude_watch import AttitudeWatch
from .coast_feed import CoastFeed
from .estimate import Describer
from .frames import Frames
from .loop_closure import LoopClosure
from .outputs import Outputs
from .prediction import Prediction


class Publisher:
    def __init__(
        self,
        chain: Chain,
        rig: Rig,
        sensors: Sensors,
        sources: Sequence[OdometrySource],
        activity: Activity,
        estimator: Estimator,
        frames: Frames,
        autopilot: Autopilot,
    ) -> None:
        self._sensors, self._activity, self._estimator = sensors, activity, estimator
        self._frames, self._autopilot = frames, autopilot
        self._describers = {s: Describer(s.spec, chain.settings.covariance) for s in sources}
        self._outputs = Outputs(chain, rig, frames)
        self._prediction = Prediction(chain, sensors, self._outputs.fast)
        self._coast_feed = CoastFeed(chain.settings, sensors, estimator, frames, autopilot)
        self.closure = LoopClosure(chain, rig, sensors)
        self.attitude_watch = AttitudeWatch()

    def begin_frame(self, latched: bool) -> None:
        """M is new if it is `latched`, and otherwise taken over from an earlier process."""
        if latched:
            self.closure.begin_frame(Pose())
        self.attitude_watch = AttitudeWatch()
        self._prediction.stop()
        self._outputs.begin_frame()

    def publish(self, choice: Choice, now: int) -> None:
        track, frames, offset = choice.track, self._frames, self._sensors.clock.offset
        if (X_FO := frames.X_MO or frames.X_LO) is None:
            return
        estimate = self._describers[track.source].estimate(choice, X_FO)
        if frames.X_MO:
            outgoing = estimate._replace(stamp=estimate.stamp - offset) if offset else estimate
            X_PM = self.closure.update(estimate.stamp, estimate.X, self._X_OW())
            self._outputs.publish(outgoing, X_PM)
        self._autopilot.offer(estimate, X_FO, track.follower.velocity_limit(), now)
        if frames.X_MO:
            self._prediction.restart(
                estimate, track, X_FO @ choice.X_OT if choice.X_OT else X_FO, now
            )
            self._outputs.update_static_frames(estimate.stamp - offset, X_FO, self._X_OW())

    def publish_frame(self, choice: Choice) -> None:
        """A few times a second: what the acceleration chain needs, and the static frames."""
        if X_MO := self._frames.X_MO:
            R_MB, steady = X_MO.R @ choice.X_OB.R, choice.track.follower.last.stamp
            stamp = steady - self._sensors.clock.offset
            self._outputs.update_static_frames(stamp, X_MO, self._X_OW())
            self._outputs.publish_heading(stamp, R_MB, self._activity.resting)
            if R_AB := attitude_at(self._sensors.attitudes, steady):
                self.attitude_watch.compare(R_MB, R_AB)

    def predict(self, ready: bool, now: int) -> None:
        """The fast odometry stops as soon as the pose that it rests on is doubted."""
        track = self._estimator.in_use
        self._prediction.choose_imu(track if ready and track and not track.state else None, now)

    def tick(self, ready: bool, now: int) -> None:
        self.predict(ready, now)
        self._outputs.trail.publish(now)
        if not ready:
            self._coast_feed.tick(now)

    def warnings(self, now: int) -> dict[str, str]:
        twists = {f"{s.spec.section} twist": one.warning for s, one in self._describers.items()}
        return twists | {
            "attitude": self.attitude_watch.warning,
            "loop closure": self.closure.warning(now),
        }

    def _X_OW(self) -> Pose:
        first = self._estimator.first
        return first.worlds[0].X_OW if first else Pose()
