"""What only MAVROS offers: the autopilot's parameters and rates, and texts to the pilot."""

from typing import Any

from ...ports import Client, Input
from ...samples import SECOND, Fix
from ..chain import Chain, Every
from ..sensing.sensors import Sensors
from .parameters import NAMES, Audit, audit
from .pilot import Pilot
from .rates import Rates

READING_PERIOD = 3 * SECOND
# The types in rcl_interfaces/ParameterValue. MAVROS leaves a name that it lacks unset.
_FIELDS = {1: "bool_value", 2: "integer_value", 3: "double_value"}


class Mavros:
    """Nothing here waits for it, and no rate is changed while the aircraft is armed."""

    def __init__(self, chain: Chain, root: str, sensors: Sensors) -> None:
        self._settings, self._sensors = chain.settings, sensors
        self.pilot, self._rates = Pilot(chain, root), None
        if chain.settings.autopilot.request_rates:
            self._rates = Rates(chain, root, lambda: audit(self._values, self._settings).autopilot)
        self._client = chain.add_client(
            Client(f"{root}/param/get_parameters", "rcl_interfaces/srv/GetParameters")
        )
        if chain.settings.autopilot.feed == "mavros":
            topic = f"{root}/global_position/raw/fix"
            chain.add_input(Input("GNSS", topic, Fix, self._on_fix, urgent=False, optional=True))
        self._timer, self._has_fix = Every(READING_PERIOD), False
        self._values: dict[str, float] = {}
        self._names = NAMES
        self._boot: tuple[bool, int] | None = None

    def _on_fix(self, fix: Fix, now: int) -> None:
        self._has_fix |= fix.place is not None

    def tick(self, now: int) -> None:
        arming = self._sensors.arming
        armed = arming.armed(now)
        connected = armed is not None or not arming.expected
        if self._boot != (boot := (connected, self._sensors.reboots)):
            self._boot, self._names, self._values, self._has_fix = boot, NAMES, {}, False
            if self._rates:
                self._rates.start_over()
        if self._rates:
            self._rates.tick(connected and not armed, self._sensors.clock.steady(now))
        if connected and self._timer.due(now) and self._client.ready():
            names = self._names
            self._client.call({"names": names}, lambda reply, _: self._on_values(names, reply))

    def _on_values(self, names: list[str], reply: Any) -> None:
        """MAVROS answers from its own copy, which it takes some seconds to fetch."""
        if reply is None:
            return
        pairs = zip(names, reply.values, strict=False)
        values = {n: float(getattr(v, _FIELDS[v.type])) for n, v in pairs if v.type in _FIELDS}
        # It logs each name that it lacks, so once its copy is whole we ask only for the others.
        whole = values.keys() == self._values.keys() and audit(values, self._settings).complete
        self._values, self._names = values, list(values) if whole else NAMES

    def audit(self, latency: float | None) -> Audit:
        return audit(self._values, self._settings, latency, self._has_fix)
