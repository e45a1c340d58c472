"""Files of every release still open.

Each folder holds a release's parameter files, the rigs that it made of them, and its replay of
`simulate --duration 1.3`. The bag is gzipped and the 5 MB report is left out.
`recorder-N` holds a file of the flight recorder in format N, cut short by a kill.
Never regenerate them.
"""

import gzip
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from support import real
from support.cli import cli, replay, summary
from vins_mission_tf import wire
from vins_mission_tf.chains.aircraft import mission_chains
from vins_mission_tf.events import EventKind
from vins_mission_tf.offline.bags import open_bag
from vins_mission_tf.settings import Rig, load_settings

RELEASES = sorted(Path(__file__).parent.glob("*.*.*[0-9]"))
RIGS = {
    f"{release.name}/config/{name}": rig
    for release in RELEASES
    for name, rig in json.loads((release / "rigs.json").read_text()).items()
}


@pytest.mark.parametrize("name", RIGS)
def test_a_parameter_file_means_what_it_meant(name):
    settings, then = load_settings(Path(__file__).parent / name), RIGS[name]
    rig = Rig.from_settings(settings)
    assert_allclose(rig.X_SB.matrix()[:3].ravel(), then["X_SB"], atol=1e-8)
    assert (rig.gravity_aligned, rig.time_offset) == (then["gravity_aligned"], then["time_offset"])
    inputs = {port.topic for chain in mission_chains(settings) for port in chain.inputs}
    assert inputs >= set(then["inputs"])


def test_each_kind_of_event_keeps_its_name():
    kinds = json.loads((Path(__file__).parent / "0.2.0/event_kinds.json").read_text())
    assert set(kinds) <= {kind.value for kind in EventKind}


@pytest.mark.parametrize("file", sorted(Path(__file__).parent.glob("recorder-*/*.mcap")))
def test_a_recorded_flight_is_replayed_with_nothing_else(file, tmp_path):
    assert cli("replay", file, "--out", tmp_path).code == 0
    assert summary(tmp_path)["frame"]["max_difference"] < 0.01
    assert len(real.table(tmp_path / "odometry.csv")) > 20


@pytest.fixture(params=RELEASES, ids=lambda release: release.name)
def release(request):
    return request.param


@pytest.fixture
def old_output(tmp_path, release):
    out = shutil.copytree(release / "replay", tmp_path / "out")
    packed = out / "bag/bag.db3.gz"
    packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))
    packed.unlink()
    (out / "report.html").write_text("")
    return out


def test_its_bag_opens(old_output):
    with open_bag(old_output / "bag") as bag:
        poses = [
            wire.decode.odometry(raw).pose for _, _, raw in bag.messages(["/mission/odometry"])
        ]
        frames = [wire.decode.mission_frame(raw) for _, _, raw in bag.messages(["/mission/frame"])]
    rows = real.table(old_output / "odometry.csv")
    assert_allclose([pose.p + pose.R for pose in poses], rows[:, 1:8], atol=1e-6)
    assert frames[0].latched / 1e9 == summary(old_output)["latches"][0]["t"]


def shape(value):
    """Every path of keys in some JSON, with the type of its value."""
    if isinstance(value, list):
        return {("[]", *path) for item in value for path in shape(item)}
    if isinstance(value, dict):
        return {(key, *path) for key, item in value.items() for path in shape(item)}
    return {(type(value),)}


def test_its_output_is_replaced_by_files_that_its_readers_can_read(tmp_path, release, old_output):
    then = release / "replay"
    cli("simulate", "--out", tmp_path / "in", "--duration", 1.3)
    assert replay(tmp_path / "in", old_output, "--truth", then / "trajectory.tum").code == 0
    assert summary(old_output)["version"] == summary(then)["version"] == 1
    # The simulated flight shows its arming now, and did not then.
    assert shape(summary(old_output)) >= shape(summary(then)) - {("armed", type(None))}
    for file in then.glob("*.csv"):
        assert (old_output / file.name).read_text().split()[0] == file.read_text().split()[0]
    assert np.loadtxt(old_output / "trajectory.tum").shape[1] == 8
    assert summary(old_output)["truth"]["max"] < 0.01
