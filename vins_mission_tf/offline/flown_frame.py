"""Replays a recording that begins after the latch in the mission frame that was flown."""

import math
from enum import Enum
from struct import Struct
from typing import Any, NamedTuple

from .. import wire
from ..chains.alignment import AlignmentChain
from ..chains.mission.frames import MissionFrameInfo
from ..geometry import Pose, Rotation, Vector
from ..geometry.vector import ZERO, vector
from ..ports import Input
from ..samples import SECOND, MissionFrame, Odometry
from ..vr_samples import TfLinks
from ..wire import preamble
from .bags import Recording
from .host import Receiver, ReplayHost
from .peek import first_samples, peek

POSE_TOPIC, COUNT_TOPIC, STATIC_TF_TOPIC = "mission/odometry", "mission/frame_count", "/tf_static"
FRAME_TOPIC = "mission/frame"
COUNT_TYPE, COUNT = "std_msgs/msg/UInt32", Struct("<4xI")
# A recorder finds its topics one after the other, so their first messages are this far apart.
DISCOVERY_NS = 2 * SECOND
# Each publisher of /tf_static sends one message when the recorder subscribes.
MAX_STATIC_PUBLISHERS = 200
# A latch that we ask for comes later than the flown one. For this long, poses are not compared.
RELATCH_NS = SECOND
MAX_UNMATCHED = 200  # poses that wait for the other side's pose of the same stamp


class FrameSource(Enum):
    FLOWN = "flown"
    LATCHED_IN_RECORDING = "latched_in_recording"
    UNKNOWN = "unknown"


class FlownFrame(NamedTuple):
    """What a recording tells of its frame. `X_MW` is None unless the source is `FLOWN`."""

    source: FrameSource
    detail: str
    X_MW: Pose | None = None
    info: MissionFrameInfo = MissionFrameInfo()


def start_in_flown_frame(chain: AlignmentChain, recording: Recording) -> FlownFrame:
    """Call before the chain has any input."""
    frame = _read_frame(chain, recording)
    if frame.X_MW:
        # The frame must not follow the aircraft to a new resting place, unless the flown one did.
        chain.start_in(frame.X_MW, frame.info, ever_armed=True)
    return frame


def own_frame(reason: str) -> FlownFrame:
    detail = f"The replay makes its own frame, and cannot know whether it was flown: {reason}."
    return FlownFrame(FrameSource.UNKNOWN, detail)


def _read_frame(chain: AlignmentChain, recording: Recording) -> FlownFrame:
    settings = chain.settings
    topics = [settings.resolve(t) for t in (POSE_TOPIC, FRAME_TOPIC, COUNT_TOPIC, STATIC_TF_TOPIC)]
    if missing := [topic for topic in topics if topic not in recording.topics]:
        return own_frame(f"the recording lacks {', '.join(missing)}")
    pose_topic, frame_topic, count_topic, _ = topics
    frames = first_samples(recording, frame_topic, MissionFrame)
    poses = first_samples(recording, pose_topic, Odometry)
    if not (frames and poses):
        return own_frame("the recording has no pose of ours")
    (frame, _), (pose, _) = frames[0], poses[0]
    if frame.latched >= recording.start:
        detail = "The frame was latched during the recording."
        return FlownFrame(FrameSource.LATCHED_IN_RECORDING, detail)
    # /tf_static keeps its last message, even after the frame is lost.
    if pose.stamp - recording.start > DISCOVERY_NS:
        return own_frame("the aircraft had no pose when the recording began")
    links = _static_links(recording, settings.mission_frame)
    X_MW, X_MN = (links.get(settings.frame(n)) for n in (settings.tf.world, settings.tf.north))
    counts = (_count(raw) for _, _, raw in recording.messages([count_topic]))
    count = next(counts, None) if recording.topics[count_topic] == COUNT_TYPE else None
    if X_MW is None or count is None:
        return own_frame(f"{count_topic if X_MW else STATIC_TF_TOPIC} does not hold the frame")
    heading = X_MN.R.yaw() % math.tau if X_MN else None
    info = MissionFrameInfo(count, frame.latched, heading, Pose(settings.origin.xyz or ZERO))
    detail = "The recording begins after the latch, and is replayed in the frame that was flown."
    return FlownFrame(FrameSource.FLOWN, detail, X_MW, info)


def _static_links(recording: Recording, parent: str) -> dict[str, Pose]:
    """The first recorded pose of each child of `parent`."""
    poses: dict[str, Pose] = {}

    def keep(message: TfLinks, now: int) -> None:
        for link in message.links:
            if link.parent == parent:
                pose = Pose(vector(link.row[:3]), Rotation.from_xyzw(*link.row[3:]))
                poses.setdefault(link.child, pose)

    peek(recording, STATIC_TF_TOPIC, TfLinks, keep, count=MAX_STATIC_PUBLISHERS)
    return poses


def _count(raw: bytes) -> int | None:
    return int(COUNT.unpack_from(raw)[0]) if len(raw) >= COUNT.size else None


class FlownPoses:
    """Follows the recorded outputs during a replay, and measures how far ours are from them."""

    def __init__(self, frame: FlownFrame, chain: AlignmentChain, host: ReplayHost) -> None:
        self._frame, self._chain = frame, chain
        self._count = frame.info.frame_count
        self._asked_at_ns = 0
        self._recorded: dict[int, Vector] = {}
        self._replayed: dict[int, Vector] = {}
        self._max_difference: float | None = None
        self._pose_topic, self._count_topic = map(chain.settings.resolve, (POSE_TOPIC, COUNT_TOPIC))
        outputs = {port.topic: port for port in chain.outputs}
        host.listen(outputs[self._count_topic], self._on_replayed_count)
        if frame.source is not FrameSource.UNKNOWN:
            host.listen(outputs[self._pose_topic], self._on_replayed_pose)

    def receivers(self, recording: Recording) -> dict[str, Receiver]:
        """By topic."""
        if self._frame.source is FrameSource.UNKNOWN:
            return {}
        port = Input("", self._pose_topic, Odometry, self._on_recorded_pose)
        receivers = {port.topic: wire.receiver(port, recording.topics[port.topic])}
        # The flight recorder's files hold the calls themselves.
        if self._frame.source is FrameSource.FLOWN and preamble.TOPIC not in recording.topics:
            receivers[self._count_topic] = self._on_recorded_count
        return receivers

    def _on_replayed_count(self, count: int) -> None:
        self._count = count

    def _on_recorded_count(self, raw: bytes, now: int) -> None:
        """The aircraft has latched again. A bag holds no service calls, so we make the call."""
        if (_count(raw) or 0) > self._count:
            self._asked_at_ns = now
            self._chain.services["mission/relatch"](now)

    def _on_recorded_pose(self, sample: Odometry, now: int) -> None:
        self._match(sample, self._recorded, self._replayed)

    def _on_replayed_pose(self, sample: Odometry) -> None:
        self._match(sample, self._replayed, self._recorded)

    def _match(self, sample: Odometry, own: dict[int, Vector], other: dict[int, Vector]) -> None:
        if self._asked_at_ns and abs(sample.stamp - self._asked_at_ns) < RELATCH_NS:
            return
        if (twin := other.pop(sample.stamp, None)) is not None:
            self._max_difference = max(self._max_difference or 0.0, math.dist(twin, sample.pose.p))
            return
        own[sample.stamp] = sample.pose.p
        if len(own) > MAX_UNMATCHED:
            del own[next(iter(own))]

    def summary(self) -> dict[str, Any]:
        detail, difference = self._frame.detail, self._max_difference
        if difference is not None:
            detail += f" The poses are within {difference:.3f} m of the recorded ones."
        return {"source": self._frame.source.value, "detail": detail, "max_difference": difference}
