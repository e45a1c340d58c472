"""The order of questions, from the streams to the frames to a rehearsal of the flight."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from ...chains.alignment import AlignmentChain
from ...chains.imu import ImuChain
from ...chains.sensors import UNRELATED
from ...samples import SECOND, Level
from ...settings import Rig, Settings
from ...settings.calibration import Calibration
from ..bags import Recording
from ..host import ReplayHost
from ..peek import match_recorder_clock
from ..progress import with_progress
from . import streams
from .case import Case
from .evidence import Evidence
from .findings import Finding
from .series import Series, read_series
from .suspects import AT_THE_SOURCE, diagnose, mount_angles
from .twist import twist_mistake

MAX_OFFSET_ERROR = 0.015
HOW_TO_MOVE = (
    "rest for 3 s, then roll, pitch and yaw the aircraft by hand, each by ±30° about once a "
    "second, for 20 s, with the camera facing something textured"
)


@dataclass
class Verdict:
    """`settings` and `calibration` are corrected; `unfixed` is what that cannot put right."""

    settings: Settings
    calibration: Calibration
    findings: list[Finding] = field(default_factory=list)
    unfixed: list[Finding] = field(default_factory=list)
    mount_rpy_deg: tuple[float, ...] | None = None
    mount_sigma_deg: float | None = None
    time_offset: float | None = None
    time_offset_sigma: float | None = None
    latency: float | None = None

    def add(self, finding: Finding | None, changes: Mapping[str, object] | None = None) -> None:
        if finding:
            self.findings.append(finding)
            if changes is None:
                self.unfixed.append(finding)
            self.settings = self.settings.changed(changes or {})


def check(recording: Recording, settings: Settings) -> Verdict:
    rig = Rig.from_settings(settings)
    if not settings.attitude.topic:
        raise settings.error("attitude.topic", "is needed: check compares the rest with it")
    match_recorder_clock(recording, settings)
    verdict = Verdict(settings, rig.calibration)
    series = _usable(read_series(recording, settings, rig), verdict)
    if series is None:
        return verdict
    for finding in streams.slow(series):
        verdict.add(finding)
    if "vins" not in series:
        for finding in _rehearse(recording, verdict):
            verdict.add(finding)
        return verdict

    verdict.add(growing := streams.growing_latency(series["vins"]))
    evidence = Evidence(series)
    if evidence.enough and not growing:
        _frames(recording, series, evidence, verdict)
    if not (evidence.enough or verdict.findings):
        detail = "the odometry and the attitude overlap too briefly to compare them"
        verdict.add(Finding("too_little_motion", detail, HOW_TO_MOVE))
    if not verdict.unfixed:
        for finding in _rehearse(recording, verdict):
            verdict.add(finding)
    return verdict


def _usable(series: dict[str, Series], verdict: Verdict) -> dict[str, Series] | None:
    """Without the IMUs that are absent or useless; None if a stream that is needed is useless."""
    for name in [name for name in series if not name.endswith("_imu")]:
        verdict.add(streams.unreadable(name, series[name]))
    if verdict.findings:
        return None
    for name in [name for name in series if name.endswith("_imu")]:
        imu = series.pop(name)
        if imu.port.accepted or imu.port.drops:
            finding = streams.unreadable(name, imu) or streams.unusable_imu(
                name, imu, series["attitude"]
            )
            if finding and finding.kind == "unrelated_clocks":
                verdict.add(finding, {"autopilot.stamps": "receipt"})
                return None
            verdict.add(finding, {f"{name}.topic": ""})
            if not finding:
                series[name] = imu
    return series


def _frames(
    recording: Recording, series: Mapping[str, Series], evidence: Evidence, verdict: Verdict
) -> None:
    settings = verdict.settings

    def read_as(value: str | None, flipped: str, topic: str) -> bool:
        px4 = recording.topics.get(settings.resolve(topic), "").startswith("px4_msgs")
        return value == flipped if value else px4 or topic.endswith("ap/imu/experimental/data")

    ned = read_as(settings.attitude.convention, "ned_frd", settings.attitude.topic)
    frd = read_as(settings.flight_imu.axes, "frd", settings.flight_imu.topic)
    findings, case = diagnose(Case(evidence, settings, verdict.calibration), ned, frd)
    timing = case.timing()
    if timing:
        # With the offset known, the sensors are compared again at the right instants.
        evidence.offset, verdict.time_offset_sigma = timing
        verdict.time_offset = round(evidence.offset, 4)
        findings, case = diagnose(Case(evidence, settings, verdict.calibration), ned, frd)

    unrelated = abs(evidence.offset - case.rig.time_offset) > UNRELATED / SECOND
    if unrelated:
        _clock(case, series["vins"], verdict, "unrelated_clocks")
    for finding in findings:
        verdict.add(finding, None if finding.fix.startswith(AT_THE_SOURCE) else {})
    verdict.settings, verdict.calibration = verdict.settings.changed(case.changes), case.calibration
    for finding in _unexplained(case):
        verdict.add(finding)
    if case.mount:
        verdict.mount_rpy_deg = mount_angles(case.mount[0])
        verdict.mount_sigma_deg = math.degrees(case.mount[1])
    if not unrelated:
        _clock(case, series["vins"], verdict, "time_offset")

    twist = twist_mistake(series["vins"], case.rig.X_SB.R, settings.vins.twist_in)
    if twist and not case.repaired:
        name, _, axes = twist.fix.partition(": ")
        verdict.add(twist, {name: axes} if twist.kind == "twist_frame" else None)
    _latency(series, case, verdict)
    if case.odometry.rigid and (case.odometry.sigma is None or not timing):
        what = "the mount" if case.odometry.sigma is None else "the time offset"
        how = "turns about one axis only, or too gently" if case.odometry.moves else "hardly turns"
        detail = f"the aircraft {how}, which cannot show {what}"
        verdict.add(Finding("too_little_motion", detail, HOW_TO_MOVE))


def _clock(case: Case, odometry: Series, verdict: Verdict, kind: str) -> None:
    offset, claimed = verdict.time_offset, case.rig.time_offset
    topic = odometry.port.topic
    if offset is None and kind == "unrelated_clocks":
        detail = f"{topic} and the attitude are on clocks {abs(case.evidence.offset):.3g} s apart"
        verdict.add(Finding(kind, detail, "synchronise them, or set autopilot.stamps: receipt"))
    elif offset is not None and abs(offset - claimed) > MAX_OFFSET_ERROR:
        detail = f"the stamps of {topic} need a time offset of {offset:.3f} s, not {claimed:g} s"
        fix = f"vins.time_offset: {offset:.4f}"
        if kind == "unrelated_clocks":
            detail = f"unrelated clocks: {detail}"
            fix += " (for this recording only; synchronise the clocks before you fly)"
        verdict.add(Finding(kind, detail, fix), {"vins.time_offset": offset})


def _latency(series: Mapping[str, Series], case: Case, verdict: Verdict) -> None:
    odometry, link = series["vins"], series["attitude"].delay()
    offset = case.rig.time_offset if verdict.time_offset is None else verdict.time_offset
    latency = float(np.median(odometry.receipt - odometry.t)) - offset
    # Where the autopilot has a clock of its own, the attitude tells the time.
    latency -= link if abs(link) > UNRELATED / SECOND else 0.0
    if abs(latency) < 10 * UNRELATED / SECOND:
        verdict.latency = round(latency, 4)
        if latency > case.settings.guard.max_age:
            detail = f"the odometry's latency is {latency:.2f} s, over guard.max_age"
            verdict.add(Finding("high_latency", detail, "lighten VINS's load, or the computer's"))


def _unexplained(case: Case) -> Iterator[Finding]:
    fit = case.odometry
    if not fit.rigid:
        detail = (
            f"no mount makes the odometry turn as the attitude does: it turns {fit.scale:.2g} "
            f"times as far, and {fit.noise / fit.motion:.0%} of the turning is left unexplained"
        )
        yield Finding("sensors_disagree", detail, "check that both are sound, and on one body")
    elif case.symptoms:
        detail = "; ".join(case.symptoms.values())
        yield Finding("mount", detail, f"check mount.rpy_deg; to have it measured, {HOW_TO_MOVE}")


def _rehearse(recording: Recording, verdict: Verdict) -> Iterator[Finding]:
    """Runs the real chain with the corrected settings."""
    settings = verdict.settings.changed({"latch.trigger": "auto", "autopilot.armed_topic": ""})
    rig = Rig.from_settings(settings, verdict.calibration)
    chain = AlignmentChain(settings, rig) if settings.vins.topic else ImuChain(settings, rig)
    host = ReplayHost([chain])
    receivers = host.receivers(recording)
    messages = recording.messages(receivers)
    host.run(with_progress(messages, "rehearsal", recording.start, recording.end), receivers)
    problem = chain.shortfall(host.now)
    if not problem:
        return
    if not settings.vins.topic:
        yield Finding("imu_axes", problem, "change the parameter that is named")
    elif problem.startswith("no latch") and all(e.level < Level.ERROR for e in host.events):
        detail = f"the aircraft never rests, and a latch in motion would tilt the frame ({problem})"
        yield Finding("no_rest", detail, "let it stand for 3 s after VINS has started")
    else:
        yield Finding("odometry_fault", problem, "see the report of `replay`; check VINS's health")
