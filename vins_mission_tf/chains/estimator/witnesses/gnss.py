"""The GNSS receiver's velocity. Near buildings it is wrong and does not say so."""

import cmath

from ....samples import SECOND
from ...history import attitude_near
from ...sensing.sensors import Sensors
from .statement import Leg, Quantity, Statement, level
from .witness import Model, Witness


class Gnss(Witness):
    name, quantity = "GNSS", Quantity.SIDEWAYS_VELOCITY
    # The coefficient turns O into ENU. An autopilot without a compass gives no hint of it.
    model = Model(
        prior=(1.0,), sigmas=(1.0,), walks=(0.01,), margins=(0.2,), least_change=0.8, window=4
    )

    def __init__(self, sensors: Sensors) -> None:
        super().__init__()
        self._receiver, self._attitudes = sensors.gnss, sensors.attitudes

    @property
    def present(self) -> bool:
        return self._receiver.fixes.expected

    def observe(self, leg: Leg, now: int) -> Statement | str:
        port, velocities = self._receiver.fixes, self._receiver.velocities
        heard = velocities.between(leg.start, leg.end) or velocities.between(
            leg.end - 2 * SECOND, leg.end
        )
        if not heard:
            return "it has no good fix" if port.heard_within(2 * SECOND, now) else port.silence(now)
        R_AB = attitude_near(self._attitudes, (leg.start + leg.end) // 2)
        if R_AB and not self._records:
            self._coefficients[0] = cmath.rect(1, (R_AB @ leg.R_OB.inverse()).turn_about_z())
        return Statement(sum(complex(*one.velocity) for one in heard) / len(heard), (level(leg.v),))
