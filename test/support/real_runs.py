"""Healthy runs of real estimators: how much of each has a pose, and what we add to its error."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation as Scipy

from support import DATA
from support.real import interpolate, table
from support.run import Run
from support.trials import real_streams
from vins_mission_tf.offline.simulation.sensors import FLIGHT_IMU
from vins_mission_tf.settings import load_settings


class HealthyRun(NamedTuple):
    share: float
    losses: int
    excess: float
    """The most by which our error over some 2 s is above the estimator's over the same 2 s."""
    ratio: float
    events: list


def errors_over_2_s(times, poses, truth):
    """Each displacement is compared in the aircraft's own axes at its start."""
    ends = np.minimum(np.searchsorted(times, times + 2), len(times) - 1)
    p, R = np.array([X.p for X in poses]), Scipy.from_quat([X.R for X in poses])
    true_p = interpolate(times, truth[:, 0], truth[:, 1:4])
    true_R = Scipy.from_quat(
        truth[np.minimum(np.searchsorted(truth[:, 0], times), len(truth) - 1), 4:8]
    )
    moved = R.inv().apply(p[ends] - p) - true_R.inv().apply(true_p[ends] - true_p)
    return np.linalg.norm(moved, axis=1) * ((times >= truth[0, 0]) & (times[ends] <= truth[-1, 0]))


def fly(sequence, estimator, every=1):
    """`every` thins the IMU, as MAVLink does."""
    folder, lists = DATA / "runs" / sequence, real_streams(sequence)
    lists = lists | {FLIGHT_IMU: lists[FLIGHT_IMU][::every]}
    run = Run(
        load_settings(folder / f"{estimator}.yaml", {"latch.trigger": "at_once"}), "alignment_node"
    )
    chain, ratios = run.chains["alignment_node"], []
    run.host.each_tick.append(lambda _: ratios.append(chain.test_ratio() or 0.0))
    run.feed({port.topic: lists[port.topic] for port in run.host.inputs if port.topic in lists})

    own = {sample.stamp: sample.pose for _, sample in lists[f"/{estimator}"]}
    ours, truth = run.sent["odometry"], table(folder / "truth.csv")
    times = np.array([sample.stamp for sample in ours]) / 1e9
    error = errors_over_2_s(times, [sample.pose for sample in ours], truth)
    own_error = errors_over_2_s(times, [own[sample.stamp] for sample in ours], truth)
    silences = np.diff([*times, max(own) / 1e9])
    return HealthyRun(
        share=1 - silences[silences > 0.24].sum() / silences.sum(),
        losses=len(run.events("lost")),
        excess=(error - own_error).max(),
        ratio=max(ratios),
        events=[
            f"{e.stamp / 1e9 - times[0]:.1f} s {e.kind}: {e.detail}"
            for e in run.host.events
            if e.kind != "waiting"
        ],
    )
