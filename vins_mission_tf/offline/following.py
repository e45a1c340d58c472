"""What the autopilot made of the feed: whether it followed, and whether it jumped."""

import math
from collections import Counter, deque
from typing import NamedTuple

from .. import wire
from ..chains.alignment import AlignmentChain
from ..chains.autopilot import Finding, Following
from ..chains.autopilot.autopilot import COMPARISON_PERIOD
from ..chains.autopilot.following import WINDOW, FollowingWatch
from ..chains.chain import TICK, Every
from ..chains.history import History, pose_at
from ..clocks import ComputerClock, TopicClock
from ..geometry import Pose
from ..geometry.vector import ZERO, norm, scale, sub
from ..ports import StampedInput
from ..samples import SECOND, Attitude, AutopilotPose
from ..settings.link import AutopilotLink
from .bags import Recording
from .envelope import Envelope
from .host import Receiver, ReplayHost

FAULTS = (Following.NOT_FUSING, Following.HEIGHT, Following.YAW, Following.LATENCY)
# The fed poses this long before and after a stamp give its velocity.
VELOCITY_STEP_NS = SECOND // 10
# An autopilot that is further from the feed than this, and than a late one would be, has left it.
MAX_DISTANCE, MAX_LAG_S = 1.0, 0.25  # m, s
# Estimators correct themselves by less than these.
MIN_JUMP, MIN_HEADING_JUMP = 1.0, math.radians(10)  # m, rad


class Incident(NamedTuple):
    time_ns: int
    text: str


class _Step(NamedTuple):
    duration_ns: int
    metres: float
    radians: float


class _Jumps:
    """A jump is a step that is much larger than the motion just before and after it."""

    def __init__(self) -> None:
        self._last: AutopilotPose | None = None
        self._steps: deque[_Step] = deque(maxlen=3)

    def add(self, new: AutopilotPose | None) -> tuple[float, float]:
        """The metres and radians of a jump up to the pose before this one; else zeros."""
        last, self._last = self._last, new
        if not (last and new and new.stamp > last.stamp):
            return 0.0, 0.0
        turn = abs((new.pose.R @ last.pose.R.inverse()).turn_about_z())
        self._steps.append(_Step(new.stamp - last.stamp, math.dist(new.pose.p, last.pose.p), turn))
        if len(self._steps) < 3 or self._steps[1].duration_ns > SECOND // 2:
            return 0.0, 0.0
        before, step, after = self._steps
        longer = max(step.duration_ns / min(before.duration_ns, after.duration_ns), 1.0)
        moved = step.metres > MIN_JUMP + longer * max(before.metres, after.metres)
        turned = step.radians > MIN_HEADING_JUMP + longer * max(before.radians, after.radians)
        return moved * step.metres, turned * step.radians


class AutopilotWatch:
    """The recorded feed is judged if there is one. Otherwise the replay's own stands in for it."""

    def __init__(self, chain: AlignmentChain, host: ReplayHost) -> None:
        self._chain, self._host = chain, host
        self.feed_is_recorded = False
        self.jumps: list[Incident] = []
        """Those while armed."""
        self.departure: Incident | None = None
        """The furthest that it got from the feed while armed, if that is too far."""
        self.plot = Envelope([f"{who} {axis}" for who in ("feed", "autopilot") for axis in "xyz"])
        self.durations_ns: Counter[Following] = Counter()
        self.advice: dict[Following, str] = {}
        self._last, self._furthest = Following.UNCHECKED, 0.0
        self._fed: History[AutopilotPose] = History()
        self._theirs: History[AutopilotPose] = History()
        self._attitude: Attitude | None = None
        self._position_jumps, self._heading_jumps = _Jumps(), _Jumps()
        self._watch, self._timer = FollowingWatch(), Every(COMPARISON_PERIOD)
        port = host.tap("autopilot.pose_topic", self._theirs.add)
        self._clock = port.clock.computer if isinstance(port, StampedInput) else ComputerClock()
        host.tap("attitude.topic", self._on_attitude)
        host.each_tick.append(self._tick)

    def connect_feed(self, recording: Recording, receivers: dict[str, list[Receiver]]) -> None:
        settings = self._chain.settings
        topic = settings.resolve(AutopilotLink.from_settings(settings).feed_topic)
        self.feed_is_recorded = recording.topics.get(topic) in wire.DECODERS[AutopilotPose]
        if self.feed_is_recorded:
            port = StampedInput(
                "", topic, AutopilotPose, self._on_fed, clock=TopicClock(self._clock)
            )
            receivers[topic].append(wire.receiver(port, recording.topics[topic]))
        elif output := next((port for port in self._chain.outputs if port.topic == topic), None):
            self._host.listen(
                output,
                lambda s: self._on_fed(
                    AutopilotPose(s.stamp + self._clock.offset, s.pose), self._host.now
                ),
            )

    def _on_attitude(self, attitude: Attitude) -> None:
        self._attitude = attitude

    def _on_fed(self, pose: AutopilotPose, now: int) -> None:
        self._fed.add(pose)
        # A second later, both streams have surely passed this stamp.
        stamp = pose.stamp - SECOND
        if not self._timer.due(stamp):
            return
        before, ours, after = (pose_at(self._fed, stamp + k * VELOCITY_STEP_NS) for k in (-1, 0, 1))
        if not (before and ours and after and (theirs := pose_at(self._theirs, stamp))):
            return
        velocity = scale(sub(after.p, before.p), SECOND / (2 * VELOCITY_STEP_NS))
        if self.feed_is_recorded:
            self._watch.compare(stamp, ours, velocity, theirs)
        then, distance = stamp - self._clock.offset, math.dist(ours.p, theirs.p)
        self.plot.add(then / SECOND, *ours.p, *theirs.p)
        limit = max(self._furthest, MAX_DISTANCE + MAX_LAG_S * norm(velocity))
        if distance > limit and self._chain.armed(now):
            self._furthest = distance
            self.departure = Incident(then, f"the autopilot was {distance:.1f} m from the feed")

    def _tick(self, now: int) -> None:
        own = not self.feed_is_recorded
        self._last, advice = self._chain.autopilot_finding(now) if own else self._watch.finding
        self.durations_ns[self._last] += TICK
        self.advice[self._last] = advice
        attitude = self._attitude and AutopilotPose(
            self._attitude.stamp, Pose(ZERO, self._attitude.R_AB)
        )
        metres, _ = self._position_jumps.add(self._theirs.last)
        _, radians = self._heading_jumps.add(attitude)
        if (metres or radians) and self._chain.armed(now):
            what, size = (
                ("position", f"{metres:.1f} m")
                if metres
                else ("heading", f"{math.degrees(radians):.0f}°")
            )
            self.jumps.append(Incident(now, f"the autopilot's {what} jumped by {size}"))

    def fault(self) -> Finding | None:
        """One that ends within a window is the autopilot settling on a new feed."""
        for following, duration_ns in self.durations_ns.most_common():
            if following in FAULTS and (duration_ns > WINDOW or following is self._last):
                return Finding(following, self.advice[following])
        return None
