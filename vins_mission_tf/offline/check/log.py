"""The verdict on an autopilot's log. It is about that flight: what did no harm is only a note."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...chains.alignment import AlignmentChain
from ...chains.autopilot.following import MAX_OFFSET
from ...chains.autopilot.parameters import audit
from ...samples import SECOND
from ...settings import Rig, Settings
from ..bags import Recording
from ..following import Incident
from ..host import ReplayHost
from ..logs import VISION, Log
from ..logs.log import STAMP
from ..progress import with_progress
from ..watch import ALARMS, Watch
from .case import Case
from .check import damage, measured_mount, unexplained
from .clocks import MAX_OFFSET_ERROR_S
from .evidence import Evidence
from .findings import Finding, Kind
from .log_flight import SEE_REPORT, STALL_S, LoggedFlight
from .mounts import rpy_deg
from .placement import Placement
from .rehearsal import note_bound
from .series import read_series
from .streams import MIN_MESSAGES
from .suspects import MIN_EFFECT, diagnose, vision_suspects
from .verdict import Measured, Measurements, Verdict

# The parameters that choose the source of the position, and that hold the vision's delay.
SOURCES = {"EKF2_EV_CTRL", "EKF2_GPS_CTRL", "EKF2_AID_MASK", "VISO_TYPE", "EK3_SRC1_POSXY"}
DELAY = {"px4": "EKF2_EV_DELAY", "ardupilot": "VISO_DELAY_MS"}
ON_ARRIVAL_S = 0.005  # poses that are this young on arrival were stamped then
# An alarm this soon after a hole in the log, or a stall of the link, may be due to that.
AFTER_HOLE_S = 0.5


def check_log(log: Log, recording: Recording, settings: Settings) -> Verdict:
    log_check = LogCheck(log, recording, settings)
    chain = AlignmentChain(log_check.settings)
    watch = Watch(chain, ReplayHost([chain]), recording)
    messages = recording.messages(watch.receivers)
    watch.host.run(
        with_progress(messages, "check", recording.start, recording.end), watch.receivers
    )
    return log_check.conclude(watch)


class LogCheck:
    """Measures the vision. Run the position chain with `settings`, and then `conclude`."""

    def __init__(self, log: Log, recording: Recording, settings: Settings) -> None:
        if not log.estimate and settings.vins.topic != VISION:
            raise recording.error("holds neither vision nor the autopilot's own position")
        self.log, self._flight, self.settings = log, LoggedFlight(log), settings
        self._recording = recording
        unlogged = Measurements.none("it needs more of the vision than the log holds")
        rig = Rig.from_settings(settings)
        self._verdict = verdict = Verdict(settings, rig.calibration, (), measured=unlogged)
        verdict.add(*self._flight.link_findings())
        if settings.vins.topic == VISION:
            self._measure(recording, rig)

    def _measure(self, recording: Recording, rig: Rig) -> None:
        log, verdict, settings = self.log, self._verdict, self.settings
        if np.median(log.vision.t - log.vision.values[:, STAMP]) < ON_ARRIVAL_S:
            self.settings = settings.changed({"vins.time_offset": -log.delay})
        series = read_series(recording, settings, rig)
        if min(len(one.t) for one in series.values()) < MIN_MESSAGES:
            return
        if not (evidence := Evidence(series)).enough:
            return
        stalls = any(finding.kind is Kind.STALLS for finding in verdict.findings)
        case = Case(evidence, settings, rig.calibration)
        if stalls and not case.odometry.rigid:
            verdict.measured = Measurements.none("the vision's stalls hide it")
            return
        offset: Measured[float] = Measured(why_not="the aircraft turns too gently")
        if timing := diagnose(case, vision_suspects)[1].timing():
            offset = Measured(round(timing[0], 4) + 0.0, round(timing[1], 4))
            self.settings = settings.changed({"vins.time_offset": offset.value})
            case = replace(case, evidence=Evidence(series, timing[0]))
        findings, case = diagnose(case, vision_suspects)
        verdict.add(*self._axes_findings(findings, case))
        verdict.add(self._delay_finding(-timing[0]) if timing else None)
        self.settings = self.settings.changed(case.changes)
        verdict.measured = Measurements(measured_mount(case), time_offset_s=offset)
        if not (case.repaired or case.symptoms):
            self._place(Placement(case, case.imus))

    def _axes_findings(self, suspected: list[Finding], case: Case) -> Iterator[Finding]:
        for kind, detail, fix, changes in suspected:
            if changes is None or not case.mount:
                yield Finding(kind, detail, fix)
                continue
            R = case.mount[0]
            detail = f"the vision's axes are {math.degrees(R.angle()):.0f}° from the aircraft's"
            fix = f"send the aircraft's own pose; its sensor has mount.rpy_deg {list(rpy_deg(R))}"
            if R.angle() > MIN_EFFECT:
                yield Finding(Kind.MOUNT, detail, fix)
            else:
                self._verdict.note(f"{detail}; {fix}")
        if not case.odometry.rigid:
            yield from unexplained(case)

    def _delay_finding(self, delay_s: float) -> Finding | None:
        error_s, name = abs(delay_s - self.log.delay), DELAY[self.log.autopilot]
        error = error_s * self._flight.top_speed() if self.log.estimate else math.inf
        detail = (
            f"the autopilot took the vision to be {self.log.delay * 1000:.0f} ms older than its "
            f"stamps, but it is {delay_s * 1000:.0f} ms. At its speed that is {error:.2f} m"
        )
        fix = f"set {name} to {max(delay_s, 0) * 1000:.0f}"
        if error > MAX_OFFSET and error_s > MAX_OFFSET_ERROR_S:
            return Finding(Kind.TIME_OFFSET, detail, fix)
        self._verdict.note(f"{detail}; {fix}" if error_s > MAX_OFFSET_ERROR_S else "")
        return None

    def _place(self, placement: Placement) -> None:
        verdict = self._verdict
        for finding in placement.findings():
            if finding.kind is not Kind.LEVER_ARM:
                verdict.add(finding)
            elif placement.mount:
                place = list(placement.mount.best_guess())
                verdict.note(f"the vision is of a point {place} m forward, left and up of the IMU")
        xyz, scale = placement.measured_xyz(), placement.measured_scale()
        verdict.measured = replace(verdict.measured, mount_xyz=xyz, scale=scale)

    def conclude(self, watch: Watch) -> Verdict:
        verdict, flight = self._verdict, self._flight
        wrong = self._wrong_parameters()
        # Wrong axes set off our alarms too, which then say nothing new.
        explained = {finding.kind for finding in verdict.findings} - {Kind.TIME_OFFSET, Kind.STALLS}
        if flight.has_vision and not explained and (alarm := self._alarm(watch)):
            verdict.findings.insert(0, alarm)
        sources = [advice for name, advice in wrong.items() if name in SOURCES]
        fusion = list(flight.fusion_findings(". ".join(sources), set_up_for_vision=not sources))
        verdict.add(*fusion)
        jumps = watch.dated(watch.autopilot.jumps)
        if jumps and flight.has_vision:
            verdict.add(Finding(Kind.AUTOPILOT_JUMP, jumps, SEE_REPORT))
        else:
            verdict.note(jumps)
        verdict.add(flight.crash(), *damage(self._recording))
        verdict.note(*flight.notes(), *(f"our guard: {one}" for one in watch.faults_seen()))
        verdict.note(f"to fly on our feed: {'. '.join(wrong.values())}" if wrong else "")
        note_bound(verdict, watch)
        follows: Measured[bool] = Measured(why_not="the log shows no vision in use")
        verdict.measured = replace(
            verdict.measured,
            autopilot_follows=Measured(not fusion) if fusion or flight.fused else follows,
            log={**flight.figures(), "odometry": self.settings.vins.topic, "parameters": wrong},
        )
        return verdict

    def _wrong_parameters(self) -> dict[str, str]:
        offset_s = self._verdict.measured.time_offset_s.value
        latency = None if offset_s is None else max(-offset_s, 0.0)
        return audit(self.log.parameters, self.settings, latency, bool(self.log.gnss)).wrong

    def _is_after_a_hole(self, time_ns: int) -> bool:
        t, holes, resumed = time_ns / SECOND, self.log.holes(), self._flight.stalls.sum(axis=1)
        first, last = np.append(holes[:, 0], resumed - STALL_S / 2), np.append(holes[:, 1], resumed)
        return bool(((first <= t) & (t <= last + AFTER_HOLE_S)).any())

    def _alarm(self, watch: Watch) -> Finding | None:
        """The autopilot had no guard, so a fault that ours would have bridged counts too."""
        what = "vision" if self.settings.vins.topic == VISION else "autopilot's position"
        if alarms := [
            one for one in watch.alarms_while_armed() if not self._is_after_a_hole(one.stamp)
        ]:
            incidents = [Incident(one.stamp, f"the {what} {ALARMS[one.kind]}") for one in alarms]
            detail = f"{watch.dated(incidents)}. Our guard would have caught it then"
            return Finding(Kind.ODOMETRY_FAULT, detail, SEE_REPORT)
        stalls = any(finding.kind is Kind.STALLS for finding in self._verdict.findings)
        if not stalls and (problems := watch.coverage.problems(self._is_after_a_hole)):
            return Finding(Kind.ODOMETRY_FAULT, f"with our guard: {problems[0]}", SEE_REPORT)
        return None
