"""How much of the time armed had a pose, and why the rest had none."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from ..chains.alignment import AlignmentChain
from ..chains.mission.state import State
from ..clocks import MAX_PAUSE
from ..events import Level, Status
from ..samples import SECOND

MAX_GAP_NS = 2 * SECOND  # an autopilot dead-reckons through a shorter one
# Short gaps are a problem too, once they add up to a long one and to this part of the time armed.
MAX_PART_WITHOUT_POSE = 0.05
# Arming is reported up to a second late. By then the motors shake the aircraft, and "not at rest"
# hides the real reason for a missing pose. So the reason is taken from this long before.
PAD_MEMORY_NS = 3 * SECOND // 2
# In a recording that begins in flight, the replay may need this long to find its first pose.
START_UP_NS = 10 * SECOND
MAX_GAPS = 10_000  # keeps the memory bounded
MAX_PROBLEMS = 5


@dataclass
class Gap:
    """A time without a pose. A gap also ends, and the next begins, at arming and at disarming."""

    start_ns: int
    end_ns: int
    state: State
    reason: str
    armed: bool
    from_the_pad: bool = False
    """The aircraft was armed when it already had no pose."""
    pose_came_back: bool = False
    autopilot_was_off: bool = False

    @property
    def length_ns(self) -> int:
        return self.end_ns - self.start_ns


class Coverage:
    """Looks at the alignment chain's state on each tick of a replay."""

    def __init__(self, chain: AlignmentChain) -> None:
        self._chain = chain
        self.gaps: list[Gap] = []
        self.armed_spans_ns: list[list[int]] = []
        self._armed_ns = self._without_pose_ns = self._start_ns = self._last_ns = 0
        self._armed = self._seen_disarmed = False
        self._gap: Gap | None = None
        self._on_the_pad: deque[tuple[int, Status]] = deque()

    def tick(self, now: int) -> None:
        armed, state = self._chain.armed(now), self._chain.state
        self._count_time(now)
        if armed and not self._armed and len(self.armed_spans_ns) < MAX_GAPS:
            self.armed_spans_ns.append([now, now])
        self._armed = bool(armed)
        self._seen_disarmed |= armed is False
        if state is not State.READY:
            self._note_gap(state, now).autopilot_was_off |= armed is None
        elif self._gap:
            self._gap.pose_came_back = True
            self._gap = None
            self._on_the_pad.clear()

    def _count_time(self, now: int) -> None:
        """A step of the clock counts as no time."""
        elapsed = now - self._last_ns if 0 < now - self._last_ns <= MAX_PAUSE else 0
        self._start_ns, self._last_ns = self._start_ns or now, now
        if self._gap:
            self._gap.end_ns += elapsed
        if self._armed:
            self.armed_spans_ns[-1][1] = now
            self._armed_ns += elapsed
            self._without_pose_ns += elapsed if self._gap else 0

    def _note_gap(self, state: State, now: int) -> Gap:
        gap = self._gap
        if gap is None or gap.armed != self._armed:
            from_the_pad = gap is not None and self._armed and self._seen_disarmed
            status = self._reason_on_the_pad() if from_the_pad else self._chain.status(now)
            gap = self._gap = Gap(now, now, state, status.message, self._armed, from_the_pad)
            self._on_the_pad.clear()
            if len(self.gaps) < MAX_GAPS:
                self.gaps.append(gap)
        elif not gap.from_the_pad and (
            state is State.WAITING or state not in (gap.state, State.LOST)
        ):
            # A loss keeps the reason of the fault that led to it.
            gap.reason = self._chain.status(now).message
        gap.state = state
        if not self._armed:
            self._on_the_pad.append((now, self._chain.status(now)))
            while abs(now - self._on_the_pad[0][0]) > PAD_MEMORY_NS:
                self._on_the_pad.popleft()
        return gap

    def _reason_on_the_pad(self) -> Status:
        statuses = [status for _, status in self._on_the_pad]
        return next((s for s in reversed(statuses) if s.level is Level.ERROR), statuses[0])

    def problems(self, is_unseen: Callable[[int], bool] = lambda time_ns: False) -> list[str]:
        """A short gap does not count if the recording is to blame for its start."""
        if not self.armed_spans_ns:
            return self._problems_if_never_armed()
        gaps = [gap for gap in self.gaps if gap.armed and not self._is_start_up(gap)]
        if serious := [gap for gap in gaps if _is_serious(gap)]:
            lines = [self._describe(gap) for gap in serious[:MAX_PROBLEMS]]
            more = len(serious) - MAX_PROBLEMS
            return lines + [f"and {more} more gaps while armed"] * (more > 0)
        gaps = [gap for gap in gaps if not is_unseen(gap.start_ns)]
        total_ns = sum(gap.length_ns for gap in gaps)
        if total_ns > max(MAX_GAP_NS, MAX_PART_WITHOUT_POSE * self._armed_ns):
            return [
                f"no pose for {total_ns / SECOND:.1f} s of the {self._armed_ns / SECOND:.1f} s "
                f"armed, in {len(gaps)} gaps; the longest: "
                + max(gaps, key=lambda gap: gap.length_ns).reason
            ]
        return []

    def _problems_if_never_armed(self) -> list[str]:
        """The whole recording counts, unless its only gaps are battery swaps."""
        gaps = self.gaps[1:]  # The first is the wait for the latch.
        swaps = self._seen_disarmed and all(g.autopilot_was_off and g.pose_came_back for g in gaps)
        problem = "" if gaps and swaps else self._chain.shortfall(self._last_ns)
        return [problem] if problem else []

    def _is_start_up(self, gap: Gap) -> bool:
        """The wait for the first pose of a recording that begins in flight is not the flight's."""
        first = not gap.from_the_pad and gap.state is State.WAITING and gap.pose_came_back
        return first and gap.end_ns - self._start_ns < START_UP_NS

    def _describe(self, gap: Gap) -> str:
        seconds, start = gap.length_ns / SECOND, (gap.start_ns - self._start_ns) / SECOND
        if gap.from_the_pad:
            return (
                f"armed at {start:.1f} s with no pose, and had none for {seconds:.1f} s. "
                f"On the pad it was {gap.reason}"
            )
        if gap.state is State.WAITING and not any(g.pose_came_back for g in self._before(gap)):
            return (
                f"the recording begins armed, so the replay has no pose for {seconds:.1f} s; "
                f"the aircraft may have had one. The replay was {gap.reason}"
            )
        ending = "; then the frame was lost" if gap.state is State.LOST else ""
        return f"no pose for {seconds:.1f} s from {start:.1f} s, while armed ({gap.reason}){ending}"

    def _before(self, gap: Gap) -> list[Gap]:
        return self.gaps[: self.gaps.index(gap)]

    def summary(self) -> dict[str, object] | None:
        """None if the recording never tells whether the aircraft is armed."""
        if not (self.armed_spans_ns or self._seen_disarmed):
            return None
        return {
            "seconds": self._armed_ns / SECOND,
            "seconds_with_pose": (self._armed_ns - self._without_pose_ns) / SECOND,
            "spans": [[start / SECOND, end / SECOND] for start, end in self.armed_spans_ns],
            "gaps": [
                {
                    "t": gap.start_ns / SECOND,
                    "seconds": gap.length_ns / SECOND,
                    "state": gap.state.value,
                    "reason": gap.reason,
                }
                for gap in self.gaps
                if gap.armed
            ],
        }


def _is_serious(gap: Gap) -> bool:
    """Only a short gap in flight is harmless, and only if the pose comes back in its frame."""
    fatal = gap.state in (State.WAITING, State.LOST, State.LATE)
    return fatal or gap.from_the_pad or gap.length_ns > MAX_GAP_NS or _ends_in_doubt(gap)


def _ends_in_doubt(gap: Gap) -> bool:
    return gap.state is State.DOUBTED and not gap.pose_came_back
