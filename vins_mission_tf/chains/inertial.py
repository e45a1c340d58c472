"""An IMU, integrated once, so that the motion between any two stamps costs one subtraction."""

from typing import NamedTuple

from ..geometry import Rotation, Vector
from ..geometry.vector import ZERO, add_scaled, lerp
from ..samples import SECOND
from .history import History

MAX_GAP = 0.12
# The integrals grow without bound; starting anew every four hours keeps micrometres in them.
MAX_RUN = 4 * 3600 * SECOND


class Inertial(NamedTuple):
    """The aircraft in F, a frame that does not turn and falls freely since the stamp `run`."""

    stamp: int
    run: int
    R_FB: Rotation
    v_F: Vector
    p_F: Vector
    rate_B: Vector
    force_F: Vector


class InertialTrack:
    """Two states can be compared only if they have the same `run`; a gap starts a new one."""

    def __init__(self) -> None:
        self._states: History[Inertial] = History()

    def add(self, stamp: int, rate_B: Vector, force_B: Vector) -> Inertial:
        last = self._states.last
        dt = (stamp - last.stamp) / SECOND if last else 0.0
        if last and 0.0 < dt <= MAX_GAP and stamp - last.run < MAX_RUN:
            _, run, R_FB, v0, p0, rate0, force0 = last
            R_FB @= Rotation.from_rate(lerp(rate0, rate_B, 0.5), dt)
            force_F = R_FB.apply(force_B)
            v_F = add_scaled(v0, lerp(force0, force_F, 0.5), dt)
            p_F = add_scaled(p0, lerp(v0, v_F, 0.5), dt)
            state = Inertial(stamp, run, R_FB, v_F, p_F, rate_B, force_F)
        else:
            state = Inertial(stamp, stamp, Rotation(), ZERO, ZERO, rate_B, force_B)
        self._states.add(state)
        return state

    def at(self, stamp: int) -> Inertial | None:
        """Carried on from the sample before `stamp`."""
        state = self._states.before(stamp)
        if state is None or state.stamp == stamp:
            return state
        then, run, R_FB, v_F, p_F, rate_B, force_F = state
        dt = (stamp - then) / SECOND
        if dt > MAX_GAP:
            return None
        p_F = add_scaled(add_scaled(p_F, v_F, dt), force_F, dt * dt / 2)
        R_FB @= Rotation.from_rate(rate_B, dt)
        return Inertial(stamp, run, R_FB, add_scaled(v_F, force_F, dt), p_F, rate_B, force_F)
