"""Tells the pilot, by status text on the ground station, what becomes of the pose."""

from ...events import Event, Level
from ...ports import Output
from ...samples import SECOND
from ..chain import Chain
from ..verdict import Verdict

MAX_CHARACTERS = 49  # of MAVLink's STATUSTEXT, as MAVROS fills it
# A ground station reads each text aloud. So a few may follow each other, and then one a period.
BURST, PERIOD = 5, 10 * SECOND
# A warning must have been gone for this long before it is told again.
QUIET_TIME = 30 * SECOND


class Pilot:
    """A text that must wait is not queued: what holds when its turn comes is told."""

    def __init__(self, chain: Chain, root: str) -> None:
        self._output: Output[Event] = chain.add_output(
            Output(f"{root}/statustext/send", "mavros_msgs/msg/StatusText", optional=True)
        )
        self._ready: bool | None = None
        """As last told."""
        self._warned: dict[str, int] = {}
        self._busy_until = 0

    def update(self, verdict: Verdict, now: int, steady: int) -> None:
        self._warned = {
            cause: steady if cause in verdict.warnings else held
            for cause, held in self._warned.items()
            if steady - held < QUIET_TIME
        }
        news = [cause for cause in verdict.warnings if cause not in self._warned]
        if self._ready and not verdict.ready:
            cause = verdict.reason.split(": ", 1)[-1]  # without the state's name
            self._ready, level, text = False, Level.ERROR, f"Pose stopped: {cause}"
        elif self._busy_until - steady > (BURST - 2) * PERIOD:
            return  # The last place of a burst is kept for a stop.
        elif verdict.ready and not self._ready:
            level, text = Level.OK, "Pose is ready" if self._ready is None else "Pose is back"
            self._ready = True
        elif verdict.ready and news:
            self._warned[news[0]] = steady
            level, text = Level.WARN, f"Pose: {verdict.warnings[news[0]]}"
        else:
            return
        self._busy_until = max(self._busy_until, steady) + PERIOD
        self._output.send(Event(now, level, "", _brief(text)))


def _brief(text: str) -> str:
    """The first clause, in ASCII, cut between two words."""
    text = text.partition(";")[0].replace(" the ", " ").replace("²", "2").replace("°", " deg")
    text = text.encode("ascii", "ignore").decode()
    return text if len(text) <= MAX_CHARACTERS else text[: MAX_CHARACTERS + 1].rpartition(" ")[0]
