"""The autopilot's and the camera's streams. Chains that run in one process share them."""

from collections.abc import Callable
from typing import Any

from ...clocks import ComputerClock
from ...ports import Delivery, Input, Output, StampedInput
from ...samples import SECOND, Arming, Attitude, Landed, MissionFrame
from ...settings import Rig, Settings
from ...settings.link import AutopilotLink
from ...settings.odometry import witness_topics
from ..history import History
from . import MAX_GAP, ImuFrontEnd, RestReport, imu_specs
from .autopilot_input import autopilot_input
from .barometer import Barometer
from .front_end import MAX_TURN_AT_REST
from .gnss import GnssReceiver

FRAME_TOPIC = "mission/frame"
# Autopilots report their arming once a second.
ARMING_EXPIRY = 3 * SECOND
# Stamps of one moment that lie further apart are on different clocks.
UNRELATED = 3 * SECOND
# No autopilot boots faster.
REBOOT_TIME = 2 * SECOND


def attitude_input(
    settings: Settings, handle: Callable[[Attitude, int], None], clock: ComputerClock | None = None
) -> StampedInput[Attitude]:
    topic, options = settings.attitude.topic, {"convention": settings.attitude.convention}
    clock = clock or ComputerClock()
    port = autopilot_input(settings, "attitude.topic", topic, Attitude, handle, options, clock)
    port.required = True
    return port


class ArmedState:
    """Whether the aircraft is armed, as far as `autopilot.armed_topic` tells, and landed."""

    def __init__(self, settings: Settings) -> None:
        topic = AutopilotLink.from_settings(settings).armed_topic
        self._named = bool(settings.autopilot.armed_topic)
        self.input = Input(
            "autopilot.armed_topic",
            topic,
            Arming,
            self._on_arming,
            required=self._named and bool(settings.vins.topic),
            delivery=Delivery.LATCHED,
        )
        self.landed_input = Input(
            "the landed flag",
            witness_topics(settings).landed,
            Landed,
            self._on_landed,
            urgent=False,
            optional=True,
        )
        self._last, self._landed = Arming(None, periodic=False), False

    @property
    def expected(self) -> bool:
        """The link's own topic counts only if it exists. One that the user names always does."""
        return self._named or self.input.subscribed or self.input.accepted > 0

    def _on_arming(self, arming: Arming, now: int) -> None:
        self._last = arming

    def _on_landed(self, flag: Landed, now: int) -> None:
        self._landed = bool(flag.landed)

    def landed(self, now: int) -> bool:
        return self._landed and self.landed_input.heard_within(ARMING_EXPIRY, now)

    def armed(self, now: int) -> bool | None:
        """None where unknown. "Armed" never expires, because silence must not free the frame."""
        armed, periodic, _ = self._last
        expired = periodic and not self.input.heard_within(ARMING_EXPIRY, now)
        return None if expired and not armed else armed


class Sensors:
    """Samples are stamped in `clock`'s steady time."""

    def __init__(self, settings: Settings, rig: Rig) -> None:
        self.clock = ComputerClock()
        self.arming = ArmedState(settings)
        self.attitudes: History[Attitude] = History()
        self.attitude = attitude_input(settings, self._on_attitude, self.clock)
        self.barometer = Barometer(settings, self.clock)
        self.gnss = GnssReceiver(settings, self.clock)
        self.attitude_listeners: list[Callable[[Attitude, int], None]] = []
        self.reboots = 0
        """How often the autopilot seems to have restarted."""
        self._rest = RestReport()
        self.imus = [
            ImuFrontEnd(spec, settings, self.clock, self.attitudes, self._rest)
            for spec in imu_specs(settings, rig)
        ]
        self._attitude_heard = self._autopilot_silent = 0
        self._still_attitude: Attitude | None = None

    @property
    def prompt_inputs(self) -> list[StampedInput[Any]]:
        """These arrive as soon as they are measured."""
        return [*(imu.input for imu in self.imus), self.attitude]

    @property
    def inputs(self) -> list[Input[Any]]:
        """All that the position chain reads, but for the odometry."""
        arming = self.arming.input, self.arming.landed_input
        return [*self.prompt_inputs, *arming, self.barometer.input, *self.gnss.inputs]

    def newest_stamp(self, now: int) -> int:
        """The present, on the clock of the stamps; 0 while no prompt input is heard."""
        return max((p.stamp for p in self.prompt_inputs if p.heard_within(SECOND, now)), default=0)

    def unheard_s(self, start: int, end: int) -> float:
        """The seconds in a gap of an odometry for which no IMU was heard either."""
        runs = [last.run for imu in self.imus if (last := imu.track.last)]
        return max(min(min(runs, default=end), end) - start, 0) / SECOND

    def shaken(self, now: int) -> bool:
        """Whether an IMU feels motors, or other violent motion."""
        heard = (imu for imu in self.imus if imu.input.heard_within(MAX_GAP, now))
        return any(imu.block and not imu.quiet for imu in heard)

    def still_since(self, stamp: int, now: int) -> bool:
        """Whether an IMU, or without one the attitude, has shown no movement from then on."""
        if imus := [imu for imu in self.imus if imu.works(now)]:
            return any(imu.still_since(stamp) for imu in imus)
        still = self._still_attitude
        return bool(still and still.stamp <= stamp and self.attitude.heard_within(MAX_GAP, now))

    def report_rest(self, stamp: int, resting: bool) -> None:
        if not (self._rest.heard or resting):
            # We were started in flight, so what looked like rest was steady acceleration.
            for imu in self.imus:
                imu.forget_force_bias()
        self._rest.update(stamp, resting)

    def tick(self, now: int) -> None:
        steady = self.clock.steady(now)
        flight_imu = (imu.input for imu in self.imus if imu.spec.on_autopilot)
        if not any(port.heard_within(SECOND, now) for port in flight_imu):
            self._autopilot_silent = steady

    def _on_attitude(self, attitude: Attitude, now: int) -> None:
        heard, self._attitude_heard = (
            self._attitude_heard,
            attitude.stamp + self.attitude.clock.delay,
        )
        silence, still = self._attitude_heard - heard, self._still_attitude
        all_silent = heard and silence > REBOOT_TIME and self._autopilot_silent > heard
        if all_silent and not self.arming.armed(now):
            self.reboots += 1
            for imu in self.imus:
                imu.forget()
        if not still or silence > MAX_GAP or attitude.R_AB.angle_to(still.R_AB) > MAX_TURN_AT_REST:
            self._still_attitude = attitude
        self.attitudes.add(attitude)
        for listen in self.attitude_listeners:
            listen(attitude, now)


def frame_output() -> Output[MissionFrame]:
    return Output(FRAME_TOPIC, "std_msgs/msg/String", delivery=Delivery.LATCHED)


def clock_problem(a: StampedInput[Any], b: StampedInput[Any], advice: str) -> str:
    """Names two streams whose stamps are too far apart to be matched."""
    apart = abs(a.stamp - b.stamp) / SECOND
    return f"unrelated clocks: stamps on {a.topic} and {b.topic} are {apart:.3g} s apart; {advice}"
