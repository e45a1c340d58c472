"""Whether the autopilot followed the feed, by the nodes' own test."""

from collections import Counter
from collections.abc import Callable

from ...chains import autopilot
from ...chains.autopilot import Following
from ...chains.autopilot.autopilot import COMPARISON_PERIOD
from ...chains.autopilot.following import WINDOW, FollowingWatch
from ...chains.chain import TICK, Chain, Every
from ...chains.history import History, pose_at
from ...chains.sensing.autopilot_input import autopilot_input
from ...clocks import ComputerClock, TopicClock
from ...geometry.vector import scale, sub
from ...ports import StampedInput
from ...samples import SECOND, AutopilotPose, Level, Status
from ...settings import Settings
from ...settings.link import AutopilotLink
from ..bags import Recording
from ..host import ReplayHost
from .findings import Finding, Kind
from .verdict import Measured

FAULTS = {
    Following.NOT_FUSING: Kind.AUTOPILOT_POSITION,
    Following.HEIGHT: Kind.AUTOPILOT_HEIGHT,
    Following.YAW: Kind.AUTOPILOT_YAW,
    Following.LATENCY: Kind.AUTOPILOT_LATENCY,
}
# The fed poses this long before and after a stamp give its velocity.
VELOCITY_STEP_NS = SECOND // 10


class FollowingTally:
    """Adds up for how long each of a chain's answers held."""

    def __init__(self, answer: Callable[[int], autopilot.Finding]) -> None:
        self._answer = answer
        self._durations_ns: Counter[Following] = Counter()
        self._advice: dict[Following, str] = {}
        self._last = Following.UNCHECKED

    def tick(self, now: int) -> None:
        self._last, advice = self._answer(now)
        self._durations_ns[self._last] += TICK
        self._advice[self._last] = advice

    def finding(self) -> Finding | None:
        """A fault that ends within one window is the autopilot settling on a new feed."""
        for following, duration_ns in self._durations_ns.most_common():
            if following in FAULTS and (duration_ns > WINDOW or following is self._last):
                fix = "change that on the autopilot, and record again with the feed running"
                return Finding(FAULTS[following], self._advice[following], fix)
        return None

    def follows(self) -> Measured[bool]:
        if self.finding() or self._durations_ns[Following.FOLLOWS]:
            return Measured(not self.finding())
        if self._durations_ns[Following.UNPROVEN]:
            return Measured(why_not=f"it {Following.UNPROVEN.value}")
        too_short = "it needs some seconds of the feed, and of autopilot.pose_topic"
        return Measured(why_not=self._advice.get(Following.NO_POSE, too_short))


class _RecordedFeed(Chain):
    """Compares the recorded feed with the autopilot's pose. Both are in the autopilot's frame."""

    def __init__(self, settings: Settings, feed_topic: str) -> None:
        super().__init__("check", settings)
        self.watch = FollowingWatch()
        self._fed: History[AutopilotPose] = History()
        self._theirs: History[AutopilotPose] = History()
        self._timer = Every(COMPARISON_PERIOD)
        clock, kind = ComputerClock(), AutopilotPose
        self.add_input(
            StampedInput(
                "autopilot.feed_topic", feed_topic, kind, self._on_fed, clock=TopicClock(clock)
            )
        )
        name, topic = "autopilot.pose_topic", AutopilotLink.from_settings(settings).pose_topic
        self.add_input(autopilot_input(settings, name, topic, kind, self._on_theirs, {}, clock))

    def _on_theirs(self, pose: AutopilotPose, now: int) -> None:
        self._theirs.add(pose)

    def _on_fed(self, pose: AutopilotPose, now: int) -> None:
        self._fed.add(pose)
        # A second later, both streams have surely passed this stamp.
        stamp = pose.stamp - SECOND
        if not self._timer.due(stamp):
            return
        before, ours, after = (pose_at(self._fed, stamp + k * VELOCITY_STEP_NS) for k in (-1, 0, 1))
        if before and ours and after and (theirs := pose_at(self._theirs, stamp)):
            velocity = scale(sub(after.p, before.p), SECOND / (2 * VELOCITY_STEP_NS))
            self.watch.compare(stamp, ours, velocity, theirs)

    def status(self, now: int) -> Status:
        return Status(Level.OK, "")


def recorded_following(recording: Recording, settings: Settings) -> FollowingTally | None:
    """None if the recording does not hold what this aircraft was fed."""
    topic = settings.resolve(AutopilotLink.from_settings(settings).feed_topic)
    if topic not in recording.topics:
        return None
    chain = _RecordedFeed(settings, topic)
    host, tally = ReplayHost([chain]), FollowingTally(lambda now: chain.watch.finding)
    host.each_tick.append(tally.tick)
    receivers = host.receivers(recording)
    host.run(recording.messages(receivers), receivers)
    return tally
