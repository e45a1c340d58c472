"""How the position's innovations compare with their variances on healthy flights.

In a consistent filter their squared length in sigmas is chi-squared, with a mean of 3. Ours is
well below that, since a drift that lasts for seconds is modelled as white noise. These limits keep
the variances from growing wider still, and from becoming too narrow for the rare large innovation.
"""

import numpy as np
import pytest
from scipy.stats import chi2

from support import needs_data, real_runs
from support.witnessed import Witnessed
from vins_mission_tf.chains.estimator.kalman import Kalman
from vins_mission_tf.offline.simulation import manoeuvres

ONE_IN_A_HUNDRED = chi2.ppf(0.99, 3)


@pytest.fixture
def surprises(monkeypatch):
    values, take_pose = [], Kalman.take_pose

    def watched(kalman, *arguments):
        correction = take_pose(kalman, *arguments)
        values.append(kalman.surprise)
        return correction

    monkeypatch.setattr(Kalman, "take_pose", watched)
    return values


def assert_fit(surprises, least, most):
    settled = np.array(surprises[len(surprises) // 5 :])
    assert len(settled) > 200
    assert least < settled.mean() < most
    assert (settled > ONE_IN_A_HUNDRED).mean() < 0.02


@pytest.mark.parametrize(
    ("manoeuvre", "least"),
    [(manoeuvres.Manoeuvre(), 0.3), (manoeuvres.circle(2.0, 5.0), 0.1)],
    ids=["hover", "circle"],
)
def test_in_simulation(surprises, manoeuvre, least):
    Witnessed(0, after=15).fly(manoeuvre=manoeuvre).run()
    assert_fit(surprises, least, 3)


@needs_data
@pytest.mark.parametrize(("estimator", "least"), [("vins_fusion", 0.1), ("orb_slam2", 0.6)])
def test_in_the_smoothest_and_the_roughest_real_run(surprises, estimator, least):
    real_runs.fly("V1_02", estimator)
    assert_fit(surprises, least, 3)
