"""Whether an IMU reads gravity and turning in the right units, by the nodes' own rules."""

import numpy as np

from ...chains.sensing import ImuSpec
from ...chains.sensing.trust import Defect, ImuProblem, force_problem, rate_problem
from ...geometry import Array
from ...geometry.conventions import G
from ...geometry.vector import UP, scale
from .. import quaternions as quat
from .findings import Finding, Kind
from .series import Series, Source

KINDS = {
    Defect.GRAVITY_REMOVED: Kind.GRAVITY_REMOVED,
    Defect.FORCE_UNITS: Kind.IMU_UNITS,
    Defect.RATE_UNITS: Kind.IMU_UNITS,
    Defect.AXES: Kind.IMU_AXES,
}


def wrong_units(spec: ImuSpec, imu: Series, attitude: Series) -> Finding | None:
    """Only the sizes of the readings are judged, because the axes are not known to be right yet."""
    force = _force_when_stillest(imu)
    problem = _force_problem(spec, force)
    if problem and Source(spec.name) is Source.CAMERA_IMU:
        units, factor = ("g", G) if spec.force_unit == 1.0 else ("m/s2", 1 / G)
        if not _force_problem(spec, force * factor):
            detail = f"{spec.topic} reads gravity as {force / spec.force_unit:.3g}, so in {units}"
            return Finding.of_settings(Kind.IMU_UNITS, detail, {"camera_imu.units": units})
    turn_rates = quat.increments(attitude.values[:-1], attitude.values[1:]).T / np.diff(attitude.t)
    by_gyro, by_attitude = _brisk(imu.values[:, :3]), _brisk(turn_rates.T)
    problem = problem or rate_problem(spec, scale(UP, by_gyro), scale(UP, by_attitude))
    return problem and refused(Source(spec.name), problem)


def refused(imu: Source, problem: ImuProblem) -> Finding:
    return turned_off(imu, Finding(KINDS[problem.defect], problem.text, "correct that"))


def turned_off(imu: Source, finding: Finding) -> Finding:
    """An IMU is optional, so doing without it fixes any finding about it."""
    fix = f'{finding.fix}; or set {imu.topic_parameter}: ""'
    return finding._replace(fix=fix, changes={imu.topic_parameter: ""})


def _force_problem(spec: ImuSpec, force: float) -> ImuProblem | None:
    return force_problem(spec, scale(UP, force), UP, resting=False)


def _force_when_stillest(imu: Series) -> float:
    """The size of the mean force in the second in which the force varies least."""
    forces, count = imu.values[:, 3:], len(imu.t)
    seconds = np.array_split(forces, max(count // max(round(imu.rate_hz()), 2), 1))
    stillest = min(seconds, key=lambda second: second.var(axis=0).sum())
    return float(np.linalg.norm(stillest.mean(axis=0)))


def _brisk(rates: Array) -> float:
    """The rate of turn that a tenth of the samples exceed."""
    return float(np.percentile(np.linalg.norm(rates, axis=1), 90))
