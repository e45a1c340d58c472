"""The GNSS receiver's velocity. Near buildings it is wrong and does not say so."""

from statistics import fmean

import numpy as np

from ....samples import SECOND
from ...history import attitude_near
from ...sensing.sensors import Sensors
from .statement import Leg, Quantity, Statement, level
from .witness import Model, Witness


class Gnss(Witness):
    name, quantity = "GNSS", Quantity.SIDEWAYS_VELOCITY
    # The first turns O into ENU. The second is the receiver's delay in seconds, turned likewise.
    model = Model(
        prior=(1.0, 0.0),
        sigmas=(0.2, 0.3),
        walks=(0.01, 0.003),
        margins=(0.15, 0.05),
        least_change=0.8,
        window=4,
    )

    def __init__(self, sensors: Sensors) -> None:
        super().__init__()
        self._receiver, self._attitudes = sensors.gnss, sensors.attitudes
        self._headed = False

    @property
    def present(self) -> bool:
        return self._receiver.fixes.expected

    def overrule(self) -> None:
        """It may be our north that is wrong, so that is learnt anew."""
        super().overrule()
        self._P = np.eye(2) * np.square((1.0, self.model.sigmas[1])).astype(complex)

    def observe(self, leg: Leg, now: int) -> Statement | str:
        port, velocities = self._receiver.fixes, self._receiver.velocities
        heard = velocities.between(leg.start, leg.end) or velocities.between(
            leg.end - 2 * SECOND, leg.end
        )
        if not heard:
            return "it has no good fix" if port.heard_within(2 * SECOND, now) else port.silence(now)
        middle = (leg.start + leg.end) // 2
        if not self._headed and (R_AB := attitude_near(self._attitudes, middle)):
            # The autopilot's heading is a good start, if it has a compass.
            yaw, self._headed = (R_AB @ leg.R_OB.inverse()).turn_about_z(), True
            self._coefficients = np.array((np.exp(1j * yaw), 0.0))
        later_s = fmean(one.stamp - middle for one in heard) / SECOND
        velocity = sum(complex(*one.velocity) for one in heard) / len(heard)
        return Statement(velocity, (level(leg.v) + level(leg.a) * later_s, level(leg.a)))
