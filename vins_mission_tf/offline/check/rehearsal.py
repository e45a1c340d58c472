"""The last step: the nodes' own code runs on the recording, with the corrected parameters."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np

from ...chains.alignment import AlignmentChain
from ...chains.imu import ImuChain
from ...chains.mission.state import State
from ...chains.sensing.sensors import Sensors
from ...samples import Arming, Event, EventKind, Level
from ...settings import Settings
from .. import quaternions as quat
from ..bags import Recording
from ..bound import BoundWatch
from ..coverage import FAULTS, Coverage
from ..flown_frame import start_in_flown_frame
from ..host import ReplayHost
from ..peek import peek
from ..progress import with_progress
from .findings import Finding, Kind
from .following import FollowingTally, recorded_following
from .imu_units import refused
from .link import ImuWatch, blind_monitor
from .series import Series, Source
from .verdict import Measured, Verdict

# After any other finding that no parameter can fix, a rehearsal would only show its consequences.
REHEARSABLE = {Kind.DAMAGED_BAG, Kind.LOW_RATE, Kind.TOO_LITTLE_MOTION}
# The odometry may end this long before the aircraft stands: a hand or the ground hides its view.
SET_DOWN_S = 2.0
MAX_STANDING_TURN = math.radians(2)  # an autopilot's attitude drifts a little, even at rest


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
    result = _play(recording, host, sensors, verdict, None)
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
    if _begins_armed(recording, sensors) and not _has_fixes(verdict):
        start_in_flown_frame(chain, recording)
    coverage, watch = Coverage(chain), BoundWatch(chain)
    tally = FollowingTally(chain.autopilot_finding)
    host.each_tick += [coverage.tick, watch.tick, tally.tick]
    result = _play(recording, host, sensors, verdict, _odometry_stopped_at(series))

    bound = watch.bound()
    size = max(bound).acceleration if bound else None
    result.add(blind_monitor(size, result.measured.imus), _missing_pose(host, coverage, verdict))
    follows = _following(recording, result, tally)
    smallest = Measured(size, why_not="it needs some seconds of poses after the latch")
    if sensors.imus and not result.measured.imus:
        smallest = Measured(why_not="no IMU is recorded")
    measured = replace(
        result.measured, smallest_runaway=smallest, bound=bound, autopilot_follows=follows
    )
    notices = (*result.notices, *_faults_seen(host.events))
    return replace(result, measured=measured, notices=notices)


def _begins_armed(recording: Recording, sensors: Sensors) -> bool:
    armed: list[bool | None] = []
    peek(recording, sensors.arming.input.topic, Arming, lambda state, _: armed.append(state.armed))
    return any(armed[:1])


def _has_fixes(verdict: Verdict) -> bool:
    return verdict.findings != verdict.unfixed


def _faults_seen(events: Sequence[Event]) -> Iterator[str]:
    """The user should know of these even where the pose came back in time for a go."""
    for kind in (EventKind.STALE, *FAULTS):
        if seen := [event for event in events if event.kind is kind]:
            more = f" ({len(seen)} times)" if len(seen) > 1 else ""
            yield f"{kind}{more}: {seen[0].detail}"


def _following(recording: Recording, verdict: Verdict, rehearsed: FollowingTally) -> Measured[bool]:
    """Adds its finding to the verdict. The rehearsal's feed stands in for one not recorded."""
    tally = recorded_following(recording, verdict.settings)
    if tally is None:
        if verdict.settings.autopilot.feed == "none":
            return Measured(why_not="autopilot.feed is none")
        if _has_fixes(verdict):
            # The autopilot was fed other poses than those of this rehearsal.
            return Measured(why_not="fix the findings, and record again")
        tally = rehearsed
    verdict.add(tally.finding())
    return tally.follows()


def _rehearsal_settings(recording: Recording, settings: Settings) -> Settings:
    """A recording holds no service calls, and need not hold the arming."""
    changes = {"latch.trigger": "auto"} if settings.latch.trigger == "service" else {}
    armed_topic = settings.autopilot.armed_topic
    if armed_topic and settings.resolve(armed_topic) not in recording.topics:
        changes["autopilot.armed_topic"] = ""
    return settings.changed(changes)


def _play(
    recording: Recording, host: ReplayHost, sensors: Sensors, verdict: Verdict, end: int | None
) -> Verdict:
    """Plays up to the receipt time `end`. Returns the verdict with what the IMUs showed."""
    receivers, watches = host.receivers(recording), []
    for imu in sensors.imus:
        if imu.input.topic in receivers:
            watches.append(watch := ImuWatch(imu))
            receivers[imu.input.topic].append(watch.after_message)
    messages = recording.messages(receivers)
    if end:
        messages = takewhile(lambda message: message[1] <= end, messages)
    host.run(with_progress(messages, "rehearsal", recording.start, recording.end), receivers)

    links = tuple(link for watch in watches if (link := watch.link()))
    measured = replace(verdict.measured, imus=links)
    result = replace(verdict, findings=list(verdict.findings), measured=measured)
    result.add(*(refused(Source(i.spec.name), i.problem) for i in sensors.imus if i.problem))
    return result


def _missing_pose(host: ReplayHost, coverage: Coverage, earlier: Verdict) -> Finding | None:
    """`replay`'s problems, as a finding."""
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
