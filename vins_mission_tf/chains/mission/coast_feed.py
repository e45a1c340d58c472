"""After an alarm, feeds our coast for a moment, to mend the velocity that the autopilot learnt.

Never for plain silence, where this would only put off its failsafe.
"""

from ...geometry import Pose, covariance
from ...geometry.vector import ZERO, add, norm, scale, sub
from ...samples import NEVER, nanoseconds
from ...settings import Settings
from ...settings.link import AutopilotLink
from ..autopilot import Autopilot
from ..estimator import Estimator, Hold
from ..estimator.kalman import POSITION
from ..estimator.model import MAX_BRIDGE_ERROR, SUSPECT_SPEED
from ..sensing.sensors import Sensors
from .estimate import RATE_SIGMA, Estimate
from .frames import Frames


class CoastFeed:
    def __init__(
        self,
        settings: Settings,
        sensors: Sensors,
        estimator: Estimator,
        frames: Frames,
        autopilot: Autopilot,
    ) -> None:
        self._sensors, self._estimator = sensors, estimator
        self._frames, self._autopilot, floor = frames, autopilot, settings.covariance
        self._length = nanoseconds(AutopilotLink.from_settings(settings).coast_time_s)
        self._pose_floor = covariance.diagonal(floor.position, floor.orientation)
        self._twist_floor = covariance.diagonal(floor.velocity, RATE_SIGMA)
        self._alarm, self._kept_off = NEVER, ZERO

    def tick(self, now: int) -> None:
        """Call while no pose is published."""
        choice, X_LO = self._estimator.choice, self._frames.X_LO
        if not (choice and X_LO and isinstance(hold := choice.track.state, Hold)):
            return
        track, filter = choice.track, choice.track.bank.most_certain()
        # It is as late as the odometry, since ArduPilot takes the delay from a parameter.
        stamp = self._sensors.newest_stamp(now) - max(track.source.lateness.age, 0)
        if not 0 < stamp - track.alarmed_at <= self._length or self._estimator.late:
            return
        (X_TB, v, rate), variance, _ = filter.expect(stamp)
        sharp = filter.predictor and variance < SUSPECT_SPEED**2
        if not (sharp and hold.blames_the_odometry(track.worlds[0], stamp)):
            return
        X_LT = X_LO @ choice.X_OT if choice.X_OT else X_LO
        p, R = X_LT @ X_TB
        if self._alarm != track.alarmed_at:
            # An autopilot refuses a large step, and with it the velocity that it needs.
            step, self._alarm = sub(self._frames.local.p_LB, p), track.alarmed_at
            self._kept_off = scale(step, max(1 - MAX_BRIDGE_ERROR / (norm(step) or 1), 0.0))
        unsure = min(float(filter.kalman.variances[0, POSITION].max()), MAX_BRIDGE_ERROR**2)
        estimate = Estimate(
            stamp,
            Pose(add(p, self._kept_off), R),
            X_LT.R.apply(v),
            rate,
            covariance.widened(self._pose_floor, unsure, 0.0),
            covariance.widened(self._twist_floor, variance, 0.0),
            measured=True,
        )
        self._autopilot.offer(estimate, X_LO, track.follower.velocity_limit(), now)
