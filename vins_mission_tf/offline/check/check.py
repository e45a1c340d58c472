"""The order of the questions: streams, clocks, rotations, lever arm and scale, and a rehearsal."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from ...chains.sensing import imu_specs
from ...settings import Rig, Settings
from ...settings.sources import PoseOf
from ..bags import Recording
from ..recorder_clock import match_recorder_clock
from . import clocks, streams
from .case import Case
from .conventions import ReadAs
from .evidence import Evidence
from .findings import HOW_TO_MOVE, Finding, Kind
from .imu_units import turned_off, wrong_units
from .mounts import rpy_deg
from .placement import Placement
from .rehearsal import rehearse
from .series import IMUS, Series, Source, read_series
from .suspects import diagnose, rig_suspects
from .twist import twist_mistake
from .verdict import Measured, Measurements, Verdict


def check(recording: Recording, settings: Settings) -> Verdict:
    verdict, case = examine(recording, settings)
    verdict = rehearse(recording, verdict, case.evidence.series if case else None)
    verdict.findings[:0] = damage(recording)
    return verdict


def damage(recording: Recording) -> Iterator[Finding]:
    if recording.damage:
        yield Finding(Kind.DAMAGED_BAG, "; ".join(recording.damage), "record it again")


def examine(recording: Recording, settings: Settings) -> tuple[Verdict, Case | None]:
    """Everything but the rehearsal. Returns the corrected case too, if the frames were compared."""
    rig = Rig.from_settings(settings)
    if not settings.attitude.topic:
        raise settings.error("attitude.topic", "is needed: check compares the rest with it")
    match_recorder_clock(recording, settings)
    verdict = Verdict(settings, rig.calibration, rig.notices)
    series = read_series(recording, settings, rig)
    verdict.add(*(streams.unreadable(name, series[name]) for name in series if name not in IMUS))
    if verdict.findings:
        return verdict, None
    if finding := _autopilot_clock(series, settings, rig):
        verdict.add(finding)
        series = read_series(recording, verdict.settings, rig)
    series = _usable_series(recording, series, verdict)
    verdict.add(*streams.low_rates(series))
    verdict.note(*map(streams.repeats, series.values()))
    if Source.ODOMETRY not in series:
        return replace(verdict, measured=Measurements.none("there is no vins.topic")), None
    if finding := streams.growing_latency(series[Source.ODOMETRY]):
        verdict.add(finding)
        return verdict, None
    evidence = Evidence(series)
    if not evidence.enough:
        if not verdict.findings:
            detail = "the odometry and the attitude overlap too briefly to compare them"
            verdict.add(Finding(Kind.TOO_LITTLE_MOTION, detail, HOW_TO_MOVE))
        return verdict, None
    return _compare_frames(evidence, ReadAs.of(recording, series), verdict)


def _autopilot_clock(
    series: Mapping[Source, Series], settings: Settings, rig: Rig
) -> Finding | None:
    if settings.autopilot.stamps == "receipt":
        return None
    attitude = series[Source.ATTITUDE]
    odometry = series.get(Source.ODOMETRY)
    if odometry and (finding := clocks.autopilot_clock(odometry, attitude, rig.time_offset)):
        return finding
    for name in IMUS:
        imu = series.get(name)
        finding = clocks.imu_clock(imu, attitude) if imu and len(imu.t) else None
        # Stamping on receipt cannot fix the camera's clock.
        if finding and (name == Source.FLIGHT_IMU or abs(attitude.delay_s()) > clocks.UNRELATED_S):
            return Finding.of_settings(finding.kind, finding.detail, clocks.BY_RECEIPT)
    return None


def _usable_series(
    recording: Recording, series: Mapping[Source, Series], verdict: Verdict
) -> dict[Source, Series]:
    """Without the IMUs that are absent or of no use. The reasons are added to the verdict."""
    usable = {source: one for source, one in series.items() if source not in IMUS}
    attitude = series[Source.ATTITUDE]
    for spec in imu_specs(verdict.settings, verdict.rig):
        source = Source(spec.name)
        imu = series[source]
        if not (imu.port.accepted or imu.port.drops):
            continue
        # Units come first, because wrong units make the port drop the largest readings.
        if len(imu.t) >= streams.MIN_MESSAGES and (finding := wrong_units(spec, imu, attitude)):
            verdict.add(finding)
            if source.topic_parameter in (finding.changes or {}):
                continue
            imu = read_series(recording, verdict.settings, verdict.rig)[source]
        if finding := streams.unreadable(source, imu) or clocks.imu_clock(imu, attitude):
            verdict.add(turned_off(source, finding))
        else:
            usable[source] = imu
    return usable


def _compare_frames(evidence: Evidence, read_as: ReadAs, so_far: Verdict) -> tuple[Verdict, Case]:
    first = Case(evidence, so_far.settings, so_far.calibration)
    suspects = partial(rig_suspects, read_as=read_as)
    findings, case = diagnose(first, suspects)
    offset: Measured[float] = Measured(why_not="turn the aircraft to and fro more briskly")
    if timing := case.timing():
        offset = Measured(round(timing[0], 4) + 0.0, round(timing[1], 4))
        # With the offset known, the sensors are compared again at the right instants.
        timed = replace(first, evidence=Evidence(evidence.series, timing[0]))
        findings, case = diagnose(timed, suspects)
    placement = None if case.repaired or case.symptoms else Placement(case, case.imus)
    if placement and placement.displaced and case.rig.pose_of is PoseOf.AIRCRAFT:
        # The pose has the aircraft's axes, but not its origin. `placement` says so itself.
        findings = [one for one in findings if one.kind is not Kind.MOUNT_APPLIED_TWICE]
    verdict = replace(so_far, calibration=case.calibration, findings=list(so_far.findings))
    if unsynchronised := clocks.unsettled_time_sync(case, offset.value):
        offset = Measured(why_not="MAVROS's time sync had not settled")
    verdict.add(
        *findings, *unexplained(case), unsynchronised or clocks.odometry_clock(case, offset.value)
    )
    verdict.add(*(placement.findings() if placement else ()))
    if not case.repaired:
        twist_in = case.settings.vins.twist_in
        verdict.add(twist_mistake(evidence.series[Source.ODOMETRY], case.rig.X_SB.R, twist_in))
    latency = clocks.latency_s(case, offset.value)
    verdict.add(clocks.high_latency(case, latency))
    # If a stream is too slow to show the motion, asking for more motion would mislead.
    if not any(finding.kind is Kind.LOW_RATE for finding in verdict.findings):
        too_little_turning = _too_little_turning(case, timed=timing is not None)
        verdict.add(too_little_turning or (placement.too_little_motion() if placement else None))

    measured = Measurements(measured_mount(case), time_offset_s=offset, latency_s=latency)
    if placement:
        xyz, scale = placement.measured_xyz(), placement.measured_scale()
        measured = replace(measured, mount_xyz=xyz, scale=scale)
    return replace(verdict, measured=measured), case


def measured_mount(case: Case) -> Measured[tuple[float, ...]]:
    if case.mount:
        return Measured(rpy_deg(case.mount[0]), round(math.degrees(case.mount[1]), 2))
    if not case.odometry.rigid:
        return Measured()
    if case.odometry.sigma is None:
        return Measured(why_not="roll, pitch and yaw the aircraft by ±30°, about once a second")
    return Measured(why_not="the pose is the aircraft's, and no camera IMU is recorded")


def unexplained(case: Case) -> Iterator[Finding]:
    fit = case.odometry
    if not fit.rigid:
        detail = (
            f"no mount makes the odometry turn as the attitude does: it turns {fit.scale:.2g} "
            f"times as far, and {fit.noise / fit.motion:.0%} of the turning is left unexplained"
        )
        yield Finding(Kind.SENSORS_DISAGREE, detail, "check that both are sound, and on one body")
    elif case.symptoms:
        fix = f"check mount.rpy_deg; to have it measured, {HOW_TO_MOVE}"
        yield Finding(Kind.MOUNT, "; ".join(case.symptoms), fix)


def _too_little_turning(case: Case, timed: bool) -> Finding | None:
    fit = case.odometry
    if not fit.rigid or (fit.sigma is not None and timed):
        return None
    what = "the mount" if fit.sigma is None else "the time offset"
    how = "turns about one axis only, or too gently" if fit.moves else "hardly turns"
    detail = f"the aircraft {how}, which cannot show {what}"
    return Finding(Kind.TOO_LITTLE_MOTION, detail, HOW_TO_MOVE)
