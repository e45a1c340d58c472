"""The barometer's height."""

from statistics import fmean

from ....geometry.conventions import G
from ....geometry.vector import dot
from ....samples import SECOND
from ...sensing.sensors import Sensors
from .statement import Leg, Quantity, Statement
from .witness import Model, Witness

# Up to 0.7 m above the ground, the rotors' wash makes it read metres low.
WASH = 0.8  # m


class Barometer(Witness):
    name, quantity = "the barometer", Quantity.HEIGHT
    # The second is the share of the dynamic pressure that reaches the sensor.
    model = Model(
        prior=(1.0, 0.0),
        sigmas=(0.0, 0.4),
        walks=(0.0, 0.01),
        margins=(0.1, 0.8),
        least_change=3.0,
        window=2,
    )
    utmost = 5.0  # m: real ones wander by 4.5 m in 20 s outdoors

    def __init__(self, sensors: Sensors) -> None:
        super().__init__()
        self._barometer = sensors.barometer

    @property
    def present(self) -> bool:
        return self._barometer.input.expected

    def observe(self, leg: Leg, now: int) -> Statement | str:
        port, heights = self._barometer.input, self._barometer.heights
        # PX4 streams it at 1 Hz unless asked for more.
        heard = heights.between(leg.start, leg.end) or heights.between(leg.end - SECOND, leg.end)
        if not heard:
            return port.silence(now)
        if not leg.flying or leg.clearance < WASH:
            # A step of pressure meanwhile would look like a wrong climb.
            self.forget()
            return "the rotors' wash near the ground spoils it"
        return Statement(fmean(one.metres for one in heard), (leg.z, dot(leg.v, leg.v) / (2 * G)))
