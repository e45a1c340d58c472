"""What an odometry's own poses add to an alarm: a freeze, a constant z, or a dead stop."""

from ...events import EventKind
from ...geometry.vector import norm
from ..sensing.front_end import MAX_TURN_AT_REST
from ..sensing.odometry import OdometrySource
from .accusation import Accusation
from .bank import Alarm, FilterBank
from .follower import Follower
from .hold import Doubt, Hold
from .model import COAST_PERIOD, KNOWN_VELOCITY
from .trial import Trial

FROZEN = Doubt(EventKind.FROZEN, "it repeats one pose while the aircraft moves")
# A miss is in height if this share of it is vertical.
VERTICAL = 0.9


def moves(
    bank: FilterBank, follower: Follower, state: Hold | Trial | None, trusted_until: int, stamp: int
) -> bool:
    """Whether the aircraft moves, so that a pose that repeats exactly cannot be true."""
    filter = bank.most_certain()
    if state and (state.doubt == FROZEN or filter.last_hole > trusted_until):
        # After a hole nothing knows the velocity.
        return state.doubt == FROZEN
    (_, R), v, _ = filter.expect(stamp).motion
    turned = not state and R.angle_to(follower.motion.X.R) > MAX_TURN_AT_REST
    return turned or norm(v) > KNOWN_VELOCITY / 2


def charge(alarm: Alarm, source: OdometrySource, stamp: int) -> tuple[Doubt, Accusation | None]:
    """An alarm with no miss, as for too high a speed, leaves nothing to disprove."""
    accusation = Accusation.of(alarm, stamp)
    if source.same_z_since < alarm.start and abs(accusation.direction[2]) > VERTICAL:
        # Its velocity will fit again when the climb ends, so its position must.
        doubt = Doubt(alarm.kind, "its z is constant while the aircraft climbs or sinks")
        return doubt, Accusation.of(alarm._replace(kind=EventKind.FROZEN), stamp)
    return Doubt(alarm.kind, alarm.detail), accusation if accusation.size else None


def speed_lost(source: OdometrySource, start: int, end: int) -> float:
    """The coast that has failed may have begun just after the stop."""
    return max(map(source.speed_at, (start - COAST_PERIOD, start))) - source.speed_at(end)
