"""What `replay` and `check` both observe while the position chain runs on a recording."""

from collections.abc import Iterator, Sequence

from ..chains.alignment import AlignmentChain
from ..events import Event, EventKind
from ..samples import SECOND
from .bags import Recording
from .bound import BoundWatch
from .coverage import Coverage
from .following import AutopilotWatch, Incident
from .host import ReplayHost

# The alarms that say that the odometry is wrong and not just away, in a pilot's words.
ALARMS: dict[str, str] = {
    EventKind.JUMP: "jumped",
    EventKind.RUNAWAY: "ran away",
    EventKind.ROTATION: "turned as the aircraft did not",
    EventKind.FROZEN: "froze",
    EventKind.DRIFT: "drifted",
    EventKind.UNSURE: "said that it was lost",
}
OUTAGES: dict[str, str] = {EventKind.STALE: "fell silent", EventKind.LATE: "came too late"}


class Watch:
    """`receivers` are those to run the host with."""

    def __init__(self, chain: AlignmentChain, host: ReplayHost, recording: Recording) -> None:
        self.chain, self.host, self._start = chain, host, recording.start
        self.coverage, self.bound = Coverage(chain), BoundWatch(chain)
        host.each_tick += [self.coverage.tick, self.bound.tick]
        self.autopilot = AutopilotWatch(chain, host)
        self.receivers = host.receivers(recording)
        self.autopilot.connect_feed(recording, self.receivers)

    def seconds(self, time_ns: int) -> float:
        return (time_ns - self._start) / SECOND

    def dated(self, incidents: Sequence[Incident]) -> str:
        """The first of them with its time, or ""."""
        if not incidents:
            return ""
        more = f", and {len(incidents) - 1} more like it" if incidents[1:] else ""
        return f"at {self.seconds(incidents[0].time_ns):.1f} s {incidents[0].text}{more}"

    def departure(self) -> str:
        return self.dated([self.autopilot.departure] if self.autopilot.departure else [])

    def alarms_while_armed(self) -> list[Event]:
        """In a recording that is never armed, all of them."""
        spans = self.coverage.armed_spans_ns
        alarms = (event for event in self.host.events if event.kind in ALARMS)
        return [e for e in alarms if not spans or any(a <= e.stamp <= b for a, b in spans)]

    def faults_seen(self) -> Iterator[str]:
        """The user should know of these even where the pose came back in time."""
        for kind in (EventKind.STALE, *ALARMS):
            if seen := [event for event in self.host.events if event.kind == kind]:
                more = f", and {len(seen) - 1} more times" if seen[1:] else ""
                yield f"{kind}: {seen[0].detail} (at {self.seconds(seen[0].stamp):.1f} s{more})"

    def story(self) -> str:
        """The worst time without a pose, for a pilot; or "" if no alarm began it."""
        gaps = self.coverage.gaps
        judged = [gap for gap in gaps if gap.armed or not self.coverage.armed_spans_ns]
        for gap in sorted(judged, key=lambda gap: (gap.pose_came_back, -gap.length_ns)):
            # An alarm may follow a silence, and then says more.
            within = [
                e for e in self.host.events if -SECOND < e.stamp - gap.start_ns <= gap.length_ns
            ]
            for words in (ALARMS, OUTAGES):
                if event := next((event for event in within if event.kind in words), None):
                    length = f"for {gap.length_ns / SECOND:.1f} s"
                    return (
                        f"at {self.seconds(event.stamp):.1f} s the odometry {words[event.kind]}, "
                        f"and the aircraft had no position {length}"
                    )
        return ""
