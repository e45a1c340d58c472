"""`carla convert` to TUM files."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation as Scipy

from support import DATA, needs_data
from support.cli import cli, replay, summary

HEADER = "VehicleName\tTimeStamp\tPOS_X\tPOS_Y\tPOS_Z\tQ_W\tQ_X\tQ_Y\tQ_Z\tImageFile\n"
RECORD = (
    HEADER + "Drone1\t1700000000000\t1.5\t2\t-3\t0.8\t0\t0\t0.6\ta;b;c;d;e;f.png\n"
    "Drone1\t1700000000050\t1.5e-05\t2\t-3\t0.6\t0\t0.8\t0\t\n"
)
ROWS = [(1700000000, 1.5, 2, -3, 0, 0, 0.6, 0.8), (1700000000.05, 1.5e-5, 2, -3, 0, 0.8, 0, 0.6)]


def to_tum(folder, content, *arguments):
    (folder / "in").write_text(content if isinstance(content, str) else json.dumps(content))
    result = cli("carla", "convert", folder / "in", "--out", folder / "out.tum", *arguments)
    assert (folder / "out.tum").exists() == (result.code == 0)
    return result.err if result.code else np.loadtxt(folder / "out.tum", ndmin=2)


@needs_data
@pytest.mark.parametrize("frame", ["ros", "airsim"])
def test_golden_vectors_from_both_kinds_of_file(tmp_path, frame):
    vectors = json.loads((DATA / "carla/golden_vectors.json").read_text())["vectors"]
    recording = {"delta_time": 0.05, "frames": [{"transform": v["carla"]} for v in vectors]}
    record = HEADER
    for n, ned in enumerate(vector["airsim"] for vector in vectors):
        cells = ["Car", 50 * n, *ned["position"], *np.roll(ned["quat_xyzw"], 1), "a.png\n"]
        record += "\t".join(map(str, cells))
    for content in (recording, record):
        rows = to_tum(tmp_path, content, "--frame", frame)
        assert_allclose(rows[:, 0], np.arange(5) * 0.05)
        for row, vector in zip(rows, vectors, strict=True):
            assert_allclose(row[1:4], vector[frame]["position"], atol=1e-6)
            assert abs(row[4:] @ vector[frame]["quat_xyzw"]) == pytest.approx(1)


def test_carlas_own_frame_needs_no_offset_and_frames_may_be_missing(tmp_path):
    frames = [{"frame": n, "transform": {"x": 1, "y": 2, "z": 3, "yaw": 90}} for n in (7, 8, 11)]
    arguments = ("--frame", "carla", "--period", 0.1, "--start", 100)
    rows = to_tum(tmp_path, {"map": "Town03", "frames": frames}, *arguments)
    assert_allclose(rows, [(t, 1, 2, 3, 0, 0, 0.5**0.5, 0.5**0.5) for t in (100, 100.1, 100.4)])


@pytest.mark.parametrize(
    "text",
    [
        RECORD,
        "\ufeffFlight 3\r\n\r\n" + RECORD.replace("\n", "\r\n") + "\t" * 9,
        RECORD.replace("VehicleName\t", "").replace("Drone1\t", ""),
        RECORD.replace(";", " ").replace("\t", ";").replace(".", ","),
        RECORD + "Drone1\t1700000000100\t1\t2\t3\t0.6\t0\t0\t0.7",
        RECORD + RECORD.splitlines(keepends=True)[-1],
        RECORD.rstrip("\n"),
    ],
    ids=["plain", "windows", "old", "decimal commas", "cut", "paused", "trimmed"],
)
def test_airsims_record_as_it_is_found(tmp_path, text):
    assert_allclose(to_tum(tmp_path, text, "--frame", "airsim"), ROWS, atol=1e-6, rtol=0)


def test_one_vehicle_of_several(tmp_path):
    both = RECORD + "Car\t1700000000000\t9\t9\t9\t1\t0\t0\t0\t\n"
    assert "choose a --vehicle; it holds Drone1, Car" in to_tum(tmp_path, both)
    rows = to_tum(tmp_path, both, "--vehicle", "Drone1", "--frame", "airsim")
    assert_allclose(rows, ROWS, atol=1e-6, rtol=0)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (RECORD.replace("\t1.5\t", "\tnan\t"), "line 2"),
        (RECORD.replace("\t0.8\t0\t0\t", "\t8\t0\t0\t"), "a unit quaternion"),
        (RECORD.replace("1700000000050", "1700000000.05"), "line 3: expected a TimeStamp in whole"),
        (RECORD.replace("Q_W", "Yaw"), "has no Q_W"),
        (RECORD.replace("1700000000050", "1.7E+12"), "times repeat"),
        (HEADER, "neither JSON nor airsim_rec.txt"),
        ({"frames": [{"transform": {"x": 1, "y": 2, "z": 3}}]}, "--period"),
        (
            {"delta_time": 1, "frames": [{"frame": 1, "transform": dict.fromkeys("xyz", 1)}] * 2},
            "rise",
        ),
        (
            {"map": "Town03", "delta_time": 1, "frames": [{"airsim_ned": dict.fromkeys("xyz", 1)}]},
            "the offset is for Town10HD",
        ),
    ],
    ids=lambda value: value[-20:] if isinstance(value, str) else "json",
)
def test_what_gives_no_trajectory_is_named(tmp_path, content, message):
    assert message in to_tum(tmp_path, content)


def test_the_recording_is_never_replaced_by_its_trajectory(tmp_path):
    (file := tmp_path / "airsim_rec.txt").write_text(RECORD)
    assert (cli("carla", "convert", file, "--out", file).code, file.read_text()) == (2, RECORD)


def test_a_converted_recording_is_the_truth_of_a_replay(tmp_path, simulated):
    truth = np.loadtxt(simulated / "truth.csv", delimiter=",", skiprows=1)
    angles = Scipy.from_quat(truth[:, 4:8]).as_euler("xyz", degrees=True)
    carla = np.hstack([truth[:, 1:4], angles]) * (1, -1, 1, 1, -1, -1)
    keys = ("x", "y", "z", "roll", "pitch", "yaw")
    frames = [{"transform": dict(zip(keys, row, strict=True))} for row in carla.tolist()]
    period = (truth[-1, 0] - truth[0, 0]) / (len(truth) - 1)
    to_tum(tmp_path, {"delta_time": period, "frames": frames}, "--start", truth[0, 0])
    assert replay(simulated, tmp_path / "result", "--truth", tmp_path / "out.tum").code == 0
    figures = summary(tmp_path / "result")["truth"]
    assert (figures["path_length"] > 1, figures["rmse"] < 0.05) == (True, True)
