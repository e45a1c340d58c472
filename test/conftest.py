import pytest
from hypothesis import HealthCheck, settings

from vins_mission_tf.offline.simulation import Flight, simulate

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """The folder of a healthy simulated flight."""
    folder = tmp_path_factory.mktemp("flight")
    simulate(Flight(seed=2, duration=10), folder)
    return folder
