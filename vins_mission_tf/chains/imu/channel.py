"""One IMU, from its front end to its topic."""

import math

from ...clocks import ComputerClock
from ...geometry import Rotation
from ...geometry.conventions import GRAVITY
from ...geometry.vector import ZERO, add, scale, sub
from ...ports import Output
from ...samples import SECOND, Arrow, Twist
from ..chain import Chain
from ..history import MAX_ATTITUDE_GAP
from ..sensing import MAX_GAP, ImuFrontEnd, Inertial
from .compass import Compass
from .lever import Lever

# The autopilot's attitude is read this often. In between, the gyro carries it on.
ATTITUDE_PERIOD = SECOND // 25
ARROW_SCALE = 0.25  # m per m/s²
COLOURS = {"flight_imu": (1.0, 0.6, 0.0), "camera_imu": (0.2, 0.7, 1.0)}


class Channel:
    def __init__(
        self, chain: Chain, imu: ImuFrontEnd, compass: Compass, clock: ComputerClock
    ) -> None:
        settings, (p_BI, R_BI) = chain.settings, imu.spec.X_BI
        self.imu, self._compass, self._clock = imu, compass, clock
        chain.add_input(imu.input)
        imu.listeners.append(chain.guarded(self._on_sample))
        imu.wake_for(chain.name, True)
        self._level = settings.acceleration.frame == "level"
        frame = settings.frame(settings.tf.base_level) if self._level else settings.mission_frame
        topic = f"mission/{imu.spec.name}/acceleration"
        self.output: Output[Twist] = chain.add_output(
            Output(topic, "geometry_msgs/msg/AccelStamped", (frame,))
        )
        self._R_IB = R_BI.inverse()
        self._lever = None if p_BI == ZERO else Lever(self._R_IB.apply(p_BI))
        self._stamp = 0
        self.published = 0
        """The stamp of the last sample that could be turned into the output's frame."""
        self._R_KF, self._refreshed, self._run = Rotation(), 0, 0
        self._R_MF: Rotation | None = None

    def tune(self) -> None:
        """Fits the lever arm's smoothing to the IMU's present noise."""
        dt = self.imu.input.period / SECOND
        if self._lever and dt and (block := self.imu.block):
            self._lever.tune(
                block.rate_noise / math.sqrt(dt), block.force_noise / math.sqrt(dt), dt
            )

    def _on_sample(self, state: Inertial, now: int) -> None:
        stamp, imu = state.stamp, self.imu
        error_I = imu.force_bias
        if self._lever:
            dt = stamp - self._stamp
            swing = self._lever.acceleration(state.rate, dt / SECOND if 0 < dt < MAX_GAP else 0.0)
            error_I = add(error_I, swing)
        self._stamp = stamp
        fresh = 0 <= stamp - self._refreshed < ATTITUDE_PERIOD and state.run == self._run
        if not (fresh or self._refresh_attitude(state)):
            return
        if R_F := self._R_HF(state) if self._level else self._R_MF:
            self.published = stamp
            if stamp != imu.clipped_stamp:
                force_F = sub(state.force_F, state.R_FI.apply(error_I))
                acceleration = add(R_F.apply(force_F), GRAVITY)
                self.output.send(Twist(stamp - self._clock.offset, acceleration, ZERO))

    def _refresh_attitude(self, state: Inertial) -> bool:
        """Places the gyro's frame F by the newest attitude. False if there is none to use."""
        attitude = self._compass.at(state.stamp, self.imu)
        if attitude is None or state.stamp - attitude.stamp > MAX_ATTITUDE_GAP:
            return False
        then = self.imu.track.at(attitude.stamp)
        if then is None or then.run != state.run:
            return False
        self._refreshed, self._run = state.stamp, state.run
        self._R_KF = attitude.R_AB @ (then.R_FI @ self._R_IB).inverse()
        R_MK = self._compass.R_MK
        self._R_MF = R_MK and R_MK @ self._R_KF
        return True

    def arrow(self, now: int) -> list[Arrow]:
        """The acceleration of the last tenth of a second, in H; or nothing."""
        imu, end = self.imu, self.imu.track.last
        if not (end and end.stamp == self.published and imu.input.heard_within(MAX_GAP, now)):
            return []
        start = imu.track.at(end.stamp - SECOND // 10)
        if start is None or start.run != end.run:
            return []
        force_F = sub(scale(sub(end.v_F, start.v_F), 10.0), end.R_FI.apply(imu.force_bias))
        a_H = add(self._R_HF(end).apply(force_F), GRAVITY)
        return [Arrow(imu.spec.name, scale(a_H, ARROW_SCALE), COLOURS[imu.spec.name])]

    def _R_HF(self, state: Inertial) -> Rotation:
        return Rotation.from_yaw(-(self._R_KF @ state.R_FI @ self._R_IB).yaw()) @ self._R_KF
