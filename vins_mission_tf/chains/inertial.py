"""An IMU, integrated once, so that the motion between any two stamps costs one subtraction."""

from typing import NamedTuple

from ..geometry import Rotation, Vector
from ..geometry.vector import ZERO, add, add_scaled
from ..samples import SECOND
from .history import SPAN, History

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

    def __init__(self, span: int = SPAN) -> None:
        self._states: History[Inertial] = History(span)

    def add(self, stamp: int, rate_B: Vector, force_B: Vector) -> Inertial:
        last = self._states.last
        dt = (stamp - last.stamp) / SECOND if last else 0.0
        if last and 0.0 < dt <= MAX_GAP and stamp - last.run < MAX_RUN:
            # The trapezoidal rule, written out because this runs for every sample.
            _, run, R_FB, (vx, vy, vz), (px, py, pz), rate0, (ax, ay, az) = last
            h = dt / 2
            R_FB @= Rotation.from_rate(add(rate0, rate_B), h)
            fx, fy, fz = force_F = R_FB.apply(force_B)
            ux, uy, uz = v_F = vx + h * (ax + fx), vy + h * (ay + fy), vz + h * (az + fz)
            p_F = px + h * (vx + ux), py + h * (vy + uy), pz + h * (vz + uz)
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
