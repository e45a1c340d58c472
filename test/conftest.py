import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Ubuntu 22.04's pytest does not have the `pythonpath` setting yet.
sys.path[:0] = [str(Path(__file__).parents[1]), str(Path(__file__).parent)]

from support import needs_data
from vins_mission_tf.offline.simulation import Flight, simulate

# `rosdep install` does not bring these, so under `colcon test` a test that imports one skips.
PIP_PACKAGES = {"rosbags", "plotly", "jinja2", "tqdm", "ruamel", "lz4", "backports", "rotorpy"}
PIP_PACKAGES |= {"av", "pyarrow"}

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    about = "run only the first case of each test, and none that reads the real recordings"
    parser.addoption("--sample", action="store_true", help=about)


def pytest_collection_modifyitems(config, items):
    if config.getoption("--sample"):
        first_cases = {}
        for item in items:
            if needs_data.mark not in item.iter_markers():
                first_cases.setdefault(item.nodeid.partition("[")[0], item)
        items[:] = first_cases.values()


def skip_for_a_pip_package(report, error, path):
    error = error if isinstance(error, ModuleNotFoundError) else getattr(error, "__cause__", None)
    if isinstance(error, ModuleNotFoundError) and error.name.partition(".")[0] in PIP_PACKAGES:
        report.outcome = "skipped"
        report.longrepr = (str(path), 0, f"needs {error.name} from pip; scripts/test installs it")


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report(collector):
    report = (yield).get_result()
    if report.failed:
        skip_for_a_pip_package(report, report.call.excinfo.value, collector.fspath)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    if call.excinfo:
        skip_for_a_pip_package(report, call.excinfo.value, item.fspath)


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """The folder of a healthy simulated flight."""
    folder = tmp_path_factory.mktemp("flight")
    simulate(Flight(seed=2, duration=10), folder)
    return folder
