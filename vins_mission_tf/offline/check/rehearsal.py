"""The last step: the nodes' own code runs on the recording, with the corrected parameters."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import takewhile

import numpy as np

from ...chains.alignment import AlignmentChain
from ...chains.autopilot import Following
from ...chains.imu import ImuChain
from ...chains.mission.state import State
from ...chains.sensing.sensors import Sensors
from ...events import EventKind, Level
from ...samples import Arming
from ...settings import Settings
from ...settings.link import AutopilotLink
from .. import quaternions as quat
from ..bags import Recording
from ..flown_frame import start_in_flown_frame
from ..host import Receiver, ReplayHost
from ..peek import first_samples
from ..progress import with_progress
from ..watch import Watch
from .findings import Finding, Kind
from .imu_units import refused
from .link import ImuWatch, blind_monitor
from .series import Series, Source
from .verdict import Measured, Verdict

# After any other finding that no parameter can fix, a rehearsal would only show its consequences.
REHEARSABLE = {Kind.LOW_RATE, Kind.TOO_LITTLE_MOTION}
# The odometry may end this long before the aircraft stands: a hand or the ground hides its view.
SET_DOWN_S = 2.0
MAX_STANDING_TURN = math.radians(2)  # an autopilot's attitude drifts a little, even at rest
FOLLOWING = {
    Following.NOT_FUSING: Kind.AUTOPILOT_POSITION,
    Following.HEIGHT: Kind.AUTOPILOT_HEIGHT,
    Following.YAW: Kind.AUTOPILOT_YAW,
    Following.LATENCY: Kind.AUTOPILOT_LATENCY,
}


def rehearse(
    recording: Recording, verdict: Verdict, series: Mapping[Source, Series] | None
) -> Verdict:
    """The verdict with what the rehearsal adds. `series` is None if there is no odometry."""
    if not {finding.kind for finding in verdict.unfixed} <= REHEARSABLE:
        return verdict
    if verdict.settings.vins.topic:
        return _with_odometry(recording, verdict, series)
    # Without an odometry, a finding has just turned off an IMU, which may have been the only one.
    return verdict if verdict.findings else _imus_only(recording, verdict)


def _imus_only(recording: Recording, verdict: Verdict) -> Verdict:
    settings = _rehearsal_settings(recording, verdict.settings)
    sensors = Sensors(settings, verdict.rig)
    chain = ImuChain(settings, verdict.rig, sensors)
    host = ReplayHost([chain])
    result = _play(recording, host, host.receivers(recording), sensors, verdict, None)
    if not result.findings and (problem := chain.shortfall(host.now)):
        result.add(Finding(Kind.BAD_MESSAGES, problem, "change the parameter that is named"))
    return result


def _with_odometry(
    recording: Recording, verdict: Verdict, series: Mapping[Source, Series] | None
) -> Verdict:
    settings = _rehearsal_settings(recording, verdict.settings)
    sensors = Sensors(settings, verdict.rig)
    chain = AlignmentChain(settings, verdict.rig, sensors)
    host = ReplayHost([chain])
    # Otherwise the latch is rehearsed too: the recorded frame may be that of an older file.
    if _begins_armed(recording, settings) and not _has_fixes(verdict):
        start_in_flown_frame(chain, recording)
    watch = Watch(chain, host, recording)
    result = _play(recording, host, watch.receivers, sensors, verdict, _odometry_stopped_at(series))
    note_bound(result, watch)
    if sensors.imus and not result.measured.imus:
        unseen: Measured[float] = Measured(why_not="no IMU is recorded")
        result.measured = replace(result.measured, smallest_runaway=unseen)
    smallest = result.measured.smallest_runaway.value
    result.add(blind_monitor(smallest, result.measured.imus), _missing_pose(watch, verdict))
    why_not = _why_not_followed(watch, result)
    result.add(*_autopilot_findings(watch, feed_is_known=not why_not))
    follows = Measured[bool](why_not=why_not) if why_not else _follows(watch)
    result.measured = replace(result.measured, autopilot_follows=follows)
    result.note(*watch.faults_seen())
    return result


def note_bound(verdict: Verdict, watch: Watch) -> None:
    bound = watch.bound.bound()
    size = max(bound).acceleration if bound else None
    smallest = Measured(size, why_not="it needs some seconds of poses after the latch")
    verdict.measured = replace(verdict.measured, smallest_runaway=smallest, bound=bound)


def _begins_armed(recording: Recording, settings: Settings) -> bool:
    topic = settings.resolve(AutopilotLink.from_settings(settings).armed_topic)
    return any(state.armed for state, _ in first_samples(recording, topic, Arming)[:1])


def _has_fixes(verdict: Verdict) -> bool:
    return verdict.findings != verdict.unfixed


def _why_not_followed(watch: Watch, verdict: Verdict) -> str:
    """The rehearsal's feed stands in for one not recorded, unless the autopilot was fed another."""
    if watch.autopilot.feed_is_recorded:
        return ""
    if verdict.settings.autopilot.feed == "none":
        return "autopilot.feed is none"
    return "fix the findings, and record again" if _has_fixes(verdict) else ""


def _autopilot_findings(watch: Watch, feed_is_known: bool) -> Iterator[Finding]:
    see_log = "run check on the autopilot's own log"
    if feed_is_known and (fault := watch.autopilot.fault()):
        fix = "change that on the autopilot, and record again with the feed running"
        yield Finding(FOLLOWING[fault.following], fault.advice, fix)
    elif feed_is_known and watch.departure():
        yield Finding(Kind.AUTOPILOT_POSITION, watch.departure(), see_log)
    if jumps := watch.dated(watch.autopilot.jumps):
        yield Finding(Kind.AUTOPILOT_JUMP, jumps, see_log)


def _follows(watch: Watch) -> Measured[bool]:
    autopilot = watch.autopilot
    if autopilot.fault() or autopilot.departure:
        return Measured(False)
    if autopilot.durations_ns[Following.FOLLOWS]:
        return Measured(True)
    if autopilot.durations_ns[Following.UNPROVEN]:
        return Measured(why_not=f"it {Following.UNPROVEN.value}")
    too_short = "it needs some seconds of the feed, and of autopilot.pose_topic"
    return Measured(why_not=autopilot.advice.get(Following.NO_POSE, too_short))


def _rehearsal_settings(recording: Recording, settings: Settings) -> Settings:
    """A recording holds no service calls, and need not hold the arming."""
    changes = {"latch.trigger": "auto"} if settings.latch.trigger == "service" else {}
    armed_topic = settings.autopilot.armed_topic
    if armed_topic and settings.resolve(armed_topic) not in recording.topics:
        changes["autopilot.armed_topic"] = ""
    return settings.changed(changes)


def _play(
    recording: Recording,
    host: ReplayHost,
    receivers: dict[str, list[Receiver]],
    sensors: Sensors,
    verdict: Verdict,
    end: int | None,
) -> Verdict:
    """Plays up to the receipt time `end`. Returns the verdict with what the IMUs showed."""
    watches = []
    for imu in sensors.imus:
        if imu.input.topic in receivers:
            watches.append(watch := ImuWatch(imu))
            receivers[imu.input.topic].append(watch.after_message)
            host.each_tick.append(watch.tick)
    messages = recording.messages(receivers)
    if end:
        messages = takewhile(lambda message: message[1] <= end, messages)
    host.run(with_progress(messages, "rehearsal", recording.start, recording.end), receivers)

    links = tuple(link for watch in watches if (link := watch.link()))
    measured = replace(verdict.measured, imus=links)
    result = replace(verdict, findings=list(verdict.findings), measured=measured)
    result.add(*(refused(Source(i.spec.name), i.problem) for i in sensors.imus if i.problem))
    return result


def _missing_pose(watch: Watch, earlier: Verdict) -> Finding | None:
    """`replay`'s problems, as a finding."""
    host, coverage = watch.host, watch.coverage
    if not (problem := "; ".join(coverage.problems())):
        return None
    if any(gap.armed and gap.state is State.WAITING for gap in coverage.gaps):
        fix = "start to record before arming, and arm only once mission/ready is true"
        return Finding(Kind.ARMED_WITHOUT_POSE, problem, fix)
    failed = any(event.level is Level.ERROR for event in host.events)
    if earlier.unfixed and not failed:
        return None  # The earlier findings explain it.
    if not failed and not any(event.kind is EventKind.LATCH for event in host.events):
        detail = f"the aircraft never rests, and a latch in motion would tilt the frame ({problem})"
        return Finding(Kind.NO_REST, detail, "let it stand for 3 s after the odometry has started")
    return Finding(Kind.ODOMETRY_FAULT, problem, "see the report of `replay`; check the odometry")


def _odometry_stopped_at(series: Mapping[Source, Series] | None) -> int | None:
    """Its last receipt time, if the aircraft stands from then on. That is no fault."""
    if series is None:
        return None
    odometry, attitude = series[Source.ODOMETRY], series[Source.ATTITUDE]
    q = attitude.values[attitude.receipt > odometry.receipt[-1] + SET_DOWN_S]
    turns = np.linalg.norm(quat.increments(q[:1], q), axis=1)
    return odometry.port.receipt if len(q) and turns.max() < MAX_STANDING_TURN else None
