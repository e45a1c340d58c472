"""Rotor drag: a multirotor's sideways specific force is about −k times its airspeed."""

import math

from ....geometry.vector import ZERO, add_scaled, dot, scale, sub
from ....samples import SECOND
from ...sensing import ImuFrontEnd
from ...sensing.sensors import Sensors
from .statement import Leg, Quantity, Statement, level
from .witness import LEARNING, MEMORY, Model, Witness

# What has less drag than this is a rover, or is carried.
LEAST_DRAG = 0.05  # 1/s
# Gusts push a multirotor about by less than this.
LEAST_ACCELERATION = 0.2  # m/s²
# Lower than this it may be skidding, or tilting on its legs.
CLEARANCE = 0.4  # m


class Drag(Witness):
    name, quantity = "rotor drag", Quantity.SIDEWAYS_VELOCITY
    # −k is from −0.1 to −0.35 /s. The second is a force that turns with the nose, in m/s².
    model = Model(
        prior=(-0.22, 0.0),
        sigmas=(0.07, 0.3),
        walks=(0.003, 0.01),
        margins=(0.07, 0.1),
        least_change=0.35,
        window=4,
    )

    def __init__(self, sensors: Sensors, max_wind: float) -> None:
        super().__init__()
        self._imus, self.utmost = sensors.imus, max_wind
        self._imu: ImuFrontEnd | None = None
        self._summed = ZERO, 0, 0
        self._pushing = self._accelerating = 0.0
        """The means of force times acceleration, and of its square. Wheels make them equal."""

    def observe(self, leg: Leg, now: int) -> Statement | str:
        if not (self._imu and self._imu.works(now)):
            imu = next((imu for imu in self._imus if imu.works(now)), None)
            if imu is None:
                return "no IMU works"
            if imu is not self._imu and self._imu:
                # It has another bias.
                self.forget()
            self._imu, self._summed = imu, (ZERO, 0, 0)
        imu, (force_sum, samples, until) = self._imu, self._summed
        self._summed = imu.force_sum, imu.samples, leg.end
        self.sees_through_holes = leg.clearance >= CLEARANCE
        if not leg.flying or (leg.has_stood and leg.clearance < CLEARANCE):
            return "the aircraft is not in free flight"
        if until != leg.start or samples == imu.samples:
            return LEARNING
        mean = scale(sub(imu.force_sum, force_sum), 1 / (imu.samples - samples))
        x, y, _ = imu.spec.X_BI.R.apply(mean)
        nose, up = leg.R_OB.apply((1.0, 0.0, 0.0)), leg.R_OB.apply((0.0, 0.0, 1.0))
        in_rotor_plane = add_scaled(leg.v, up, -dot(leg.v, up))
        noise = imu.vibration * math.sqrt(SECOND / (leg.end - leg.start))
        force = level(leg.R_OB.apply((x, y, 0.0)))
        a = level(leg.a)
        # The filter's acceleration has the same vibration in it as the force.
        self._pushing += ((force * a.conjugate()).real - noise**2 - self._pushing) / MEMORY
        self._accelerating += (abs(a) ** 2 - self._accelerating) / MEMORY
        if self._pushing > (self._accelerating + LEAST_ACCELERATION**2) / 2:
            return "this vehicle accelerates without leaning"
        return Statement(force, (level(in_rotor_plane), level(nose)), noise)

    def hear(self, leg: Leg, now: int) -> bool:
        heard = super().hear(leg, now)
        if heard and -self._coefficients[0].real < LEAST_DRAG:
            self.blind = "this vehicle shows no rotor drag"
        return heard
