"""One IMU, from its samples to its topic."""

from collections.abc import Callable

from ...geometry import Rotation
from ...geometry.conventions import GRAVITY
from ...geometry.vector import ZERO, add, scale, sub
from ...ports import Output
from ...samples import SECOND, Arrow, Attitude, Imu, Twist
from ..chain import Chain
from ..history import MAX_ATTITUDE_GAP
from ..inertial import Inertial, InertialTrack
from ..sensors import ImuSpec
from .bias import Bias, Window
from .compass import Compass
from .lever import Lever

FIRST_LOOK, WINDOW = SECOND // 4, SECOND
MIN_SAMPLES = 4
ARROW_SCALE = 0.25
COLOURS = {"flight_imu": (1.0, 0.6, 0.0), "camera_imu": (0.2, 0.7, 1.0)}


class Channel:
    def __init__(
        self,
        chain: Chain,
        spec: ImuSpec,
        compass: Compass,
        resting: Callable[[int, int], bool | None],
    ) -> None:
        settings = chain.settings
        self.spec = spec
        self.input = chain.add_input(spec.plausible_input(settings, self._on_sample))
        self._level = settings.acceleration.frame == "level"
        frame = settings.frame(settings.tf.base_level if self._level else settings.tf.mission)
        self.output: Output[Twist] = chain.add_output(
            Output(f"mission/{spec.name}/acceleration", "geometry_msgs/msg/AccelStamped", (frame,))
        )
        self._compass, self._resting = compass, resting
        self._R_BI = None if Rotation() == spec.X_BI.R else spec.X_BI.R
        self._lever = None if spec.X_BI.p == ZERO else Lever(spec.X_BI.p)
        self._track = InertialTrack(2 * MAX_ATTITUDE_GAP)
        self._stamp = 0
        self.latest: Twist | None = None
        self.forget()

    def forget(self) -> None:
        self.bias = Bias(self.spec)
        self._rows: list[float] = []
        self._window_start = self._next_look = 0
        self._attitude: Attitude | None = None
        self._R_KF, self._run = Rotation(), 0
        self._R_MF: Rotation | None = None

    def _on_sample(self, sample: Imu, now: int) -> None:
        stamp, rate, force = sample
        if not self._rows or not 0 < stamp - self._stamp < WINDOW:
            self._rows, self._window_start, self._next_look = [], stamp, stamp + FIRST_LOOK
        self._rows += rate + force
        bias = self.bias
        if self._R_BI:
            rate, force = self._R_BI.apply(rate), self._R_BI.apply(force)
        rate, force = sub(rate, bias.rate_B), sub(force, bias.force_B)
        if self._lever:
            dt = stamp - self._stamp
            swing = self._lever.acceleration(rate, dt / SECOND if 0 < dt < FIRST_LOOK else 0.0)
            force = sub(force, swing)
        self._stamp = stamp
        state = self._track.add(stamp, rate, force)
        if bias.admitted:
            self._publish(state)
        if stamp >= self._next_look:
            self._look(stamp)

    def _publish(self, state: Inertial) -> None:
        stamp = state.stamp
        attitude = self._compass.at(stamp, self._track)
        if attitude is None or stamp - attitude.stamp > MAX_ATTITUDE_GAP:
            return
        if attitude is not self._attitude or state.run != self._run:
            # The gyro carries the attitude from its own stamp to each sample's.
            then = self._track.at(attitude.stamp)
            if then is None or then.run != state.run:
                return
            self._attitude, self._run = attitude, state.run
            self._R_KF, R_MK = attitude.R_AB @ then.R_FB.inverse(), self._compass.R_MK
            self._R_MF = R_MK and R_MK @ self._R_KF
        if R_F := self._R_HF(state) if self._level else self._R_MF:
            self.latest = Twist(stamp, add(R_F.apply(state.force_F), GRAVITY), ZERO)
            self.output.send(self.latest)

    def arrow(self, now: int) -> list[Arrow]:
        """The acceleration of the last tenth of a second, in H; or nothing."""
        end, start = self._track.at(self._stamp), self._track.at(self._stamp - SECOND // 10)
        fresh = self.latest and self.latest.stamp == self._stamp
        if not (fresh and self.input.heard_within(FIRST_LOOK, now) and end and start):
            return []
        if start.run != end.run:
            return []
        force_F = scale(sub(end.v_F, start.v_F), 10.0)
        a_H = add(self._R_HF(end).apply(force_F), GRAVITY)
        return [Arrow(self.spec.name, scale(a_H, ARROW_SCALE), COLOURS[self.spec.name])]

    def _R_HF(self, state: Inertial) -> Rotation:
        return Rotation.from_yaw(-(self._R_KF @ state.R_FB).yaw()) @ self._R_KF

    def _look(self, stamp: int) -> None:
        start, count = self._window_start, len(self._rows) // 6
        whole = stamp - start >= WINDOW
        attitudes = self._compass.raw.between(start, stamp)
        if attitudes and count >= MIN_SAMPLES:
            window = Window.of(self._rows, stamp - start, attitudes, self.spec.X_BI.R)
            self.bias.examine(window, self._resting(start, stamp), whole)
            if self._lever:
                self._lever.tune(window.rate_noise, window.force_noise, window.dt)
        if whole:
            self._rows, self._window_start = self._rows[-6:], stamp
        hurry = not self.bias.admitted
        self._next_look = stamp + FIRST_LOOK if hurry else self._window_start + WINDOW
