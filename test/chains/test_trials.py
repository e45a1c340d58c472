"""The trial table, in a quick form. bench/trials.py flies it at length."""

import pytest

from support import needs_data, real_runs
from support.trial_pairs import PAIRS
from support.trial_rows import ROWS
from support.trials import ESTIMATORS, SEQUENCES, NotApplicable


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)
def test_in_simulation(row):
    assert [row.failures(row.fly(seed)) for seed in (0, 1)] == [[], []]


@pytest.mark.parametrize(
    ("name", "seed"), [("Steps of 0.12 m each 0.25 s", 38), ("A bump between 50 Hz samples", 10)]
)
def test_the_hardest_seeds(name, seed):
    """One filter learns the steps as a velocity. The bump's change of speed is just 3 sigmas."""
    (row,) = (row for row in ROWS if row.name == name)
    assert row.failures(row.fly(seed)) == []


@pytest.mark.parametrize("row", PAIRS, ids=lambda row: row.name)
def test_faults_in_pairs(row):
    assert row.failures(row.fly(0)) == []


@needs_data
def test_in_real_runs():
    failures = {}
    for index, row in enumerate(ROWS):
        try:
            outcome = row.fly(index, (SEQUENCES[index % 2], ESTIMATORS[index % 3]))
        except NotApplicable:
            continue
        failures[row.name] = row.failures(outcome)
    assert len(failures) > 20
    assert not any(failures.values()), failures


@needs_data
@pytest.mark.parametrize(
    "run", [("MH_03", "orb_slam2"), ("V1_02", "vins_mono"), ("V2_01", "cppt")], ids="-".join
)
def test_the_hardest_healthy_runs_keep_their_pose(run):
    result = real_runs.fly(*run)
    assert (result.share >= 0.97, result.losses, result.excess <= 0.5) == (True, 0, True)
