"""`check` and `replay` on autopilots' own logs."""

import json
import re

import numpy as np
import pytest
from scipy.spatial.transform import Rotation as Scipy

from support import DATA, needs_data
from support.cli import cli, summary
from support.logs import DELAY_S, TO_FRD, TO_NED, WRITERS, flown, write_bin, write_ulg
from vins_mission_tf.offline.logs.reading import MAX_BYTES

both = pytest.mark.parametrize("suffix", WRITERS)


def judge(path):
    result = cli("check", path, "--json")
    verdict = json.loads(result.out)
    assert result.code == (not verdict["ok"])
    return [finding["kind"] for finding in verdict["findings"]], verdict


def write(folder, log, suffix="bin"):
    return WRITERS[suffix](folder / f"flight.{suffix}", log)


def with_vision(change):
    rows = flown().vision.copy()
    change(rows, rows[:, 0])
    return flown().but(vision=rows)


def without(rows, *spans):
    return rows[~np.any([(a < rows[:, 0]) & (rows[:, 0] < b) for a, b in spans], axis=0)]


@both
def test_a_healthy_log_is_a_go_and_replays_to_the_flown_path(tmp_path, suffix):
    path = write(tmp_path, flown(), suffix)
    found, verdict = judge(path)
    assert (found, verdict["autopilot_follows"]) == ([], True)
    assert verdict["time_offset"] == pytest.approx(-DELAY_S, abs=0.005)
    assert (verdict["log"]["rate_hz"], verdict["log"]["stalls"]) == (20, 0)
    assert cli("replay", path, "--out", tmp_path / "out").code == 0
    ours = np.loadtxt(tmp_path / "out/trajectory.tum")
    true = TO_NED.apply(flown().vision[-len(ours) :, 1:4])
    assert ours[:, 3] == pytest.approx(true[:, 2], abs=0.02)
    assert np.hypot(*ours[:, 1:3].T) == pytest.approx(np.hypot(*true[:, :2].T), abs=0.03)


def runaway(rows, t):
    rows[:, 1] += 1.5 * np.maximum(t - 9, 0) ** 2


def jump(rows, t):
    rows[t > 9, 2] += 2


def enu_positions(rows, t):
    rows[:, 1:4] = TO_NED.apply(rows[:, 1:4])


def looking_down(rows, t):
    turn = Scipy.from_euler("y", -30, degrees=True)
    rows[:, 4:8] = (Scipy.from_quat(rows[:, 4:8]) * turn).as_quat()


def inverse(rows, t):
    rows[:, 4:7] *= -1


def all_enu(rows, t):
    enu_positions(rows, t)
    rows[:, 4:8] = (TO_NED * Scipy.from_quat(rows[:, 4:8]) * TO_FRD).as_quat()


def late(rows, t):
    rows[:, 0] += 0.2


FAULTS = {
    "runaway": (
        lambda: with_vision(runaway),
        "odometry_fault",
        r"at (9|10)\.\d s the vision ran away",
    ),
    "jump": (lambda: with_vision(jump), "odometry_fault", r"at 9\.\d s the vision jumped"),
    "stall": (
        lambda: flown().but(vision=without(flown().vision, (8, 10))),
        "stalls",
        r"for 2\.\d s from [78]\.\d s",
    ),
    "stop": (
        lambda: flown().but(vision=without(flown().vision, (12, 99))),
        "stalls",
        r"for [34]\.\d s from 1[12]\.\d s",
    ),
    "slow": (lambda: flown().but(vision=flown().vision[::4]), "low_rate", r"5\.0 Hz"),
    "positions in ENU": (lambda: with_vision(enu_positions), "position_axes", r"send \(y, x, -z\)"),
    "mount": (lambda: with_vision(looking_down), "mount", r"30° .* \[-?0\.\d+, (29\.9|30\.0)"),
    "ENU": (lambda: with_vision(all_enu), "ned_frd", "is in ENU"),
    "inverse": (lambda: with_vision(inverse), "inverse_rotation", "in the vision"),
    "delay": (lambda: with_vision(late), "time_offset", r"set VISO_DELAY_MS to 2[56]\d"),
    "unused": (
        lambda: flown().but(parameters={"EK3_SRC1_POSXY": 3}),
        "not_fused",
        "EK3_SRC1_POSXY is 3; set it to 6",
    ),
    "none": (
        lambda: flown().but(vision=flown().vision[:0], fused=False),
        "not_fused",
        "is set up for vision",
    ),
    "rejected": (lambda: flown().but(test_ratio=2), "rejected", "disbelieved"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_each_fault_is_named_first(tmp_path, name):
    make, kind, words = FAULTS[name]
    found, verdict = judge(write(tmp_path, make()))
    assert found == [kind]
    assert re.search(words, "{detail}; {fix}".format(**verdict["findings"][0]))


@both
def test_replay_gives_the_verdict_of_check_in_a_pilots_words(tmp_path, suffix):
    path = write(tmp_path, with_vision(runaway), suffix)
    assert cli("replay", path, "--out", tmp_path / "out").code == 1
    found = summary(tmp_path / "out")
    assert re.match(r"At (9|10)\.\d s the vision ran away", found["headline"])
    assert found["problems"][0].startswith(judge(path)[1]["findings"][0]["detail"])


def test_a_runaway_is_named_before_the_silence_that_follows_it(tmp_path):
    log = with_vision(runaway)
    assert judge(write(tmp_path, log.but(vision=without(log.vision, (11, 99)))))[0] == [
        "odometry_fault",
        "stalls",
    ]


def test_the_loggers_own_holes_are_not_the_visions(tmp_path):
    log, holes = flown(), ((5, 5.7), (8, 8.7), (11, 11.7))
    rows = {name: without(getattr(log, name), *holes) for name in ("imu", "estimate", "vision")}
    found, verdict = judge(write(tmp_path, log.but(**rows), "ulg"))
    assert (found, verdict["log"]["stalls"]) == ([], 0)
    assert not any("silent" in notice for notice in verdict["notices"])


def test_a_log_without_the_poses_is_judged_by_its_estimator_and_names_the_setting(tmp_path):
    unlogged = flown().but(vision=flown().vision[:0], parameters={"SDLOG_PROFILE": 129})
    found, verdict = judge(write(tmp_path, unlogged, "ulg"))
    assert (found, "set SDLOG_PROFILE to 3" in verdict["notices"][0]) == ([], True)
    assert judge(write(tmp_path, unlogged.but(test_ratio=2), "ulg"))[0] == ["rejected"]


def test_parameters_that_did_no_harm_are_listed_and_pass(tmp_path):
    found, verdict = judge(write(tmp_path, flown().but(parameters={"EKF2_HGT_REF": 0}), "ulg"))
    assert (found, list(verdict["log"]["parameters"])) == ([], ["EKF2_HGT_REF", "EKF2_EV_DELAY"])


@both
def test_a_log_that_is_cut_short_gives_what_it_has(tmp_path, suffix):
    path = write(tmp_path, flown(), suffix)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * 0.6) | 1])
    found, verdict = judge(path)
    assert (found, any("ends while armed" in note for note in verdict["notices"])) == ([], True)
    assert verdict["log"]["judged_s"] == pytest.approx(0.6 * 16 - 2, abs=0.3)


@both
def test_a_tail_of_zeros_is_damage_and_the_libraries_keep_quiet(tmp_path, capfd, suffix):
    with write(tmp_path, flown().but(parameters={"VISO_POS_X": np.nan}), suffix).open("ab") as file:
        file.write(bytes(20_000))
    assert (judge(file.name)[0], capfd.readouterr()) == (["damaged_bag"], ("", ""))


@both
@pytest.mark.parametrize("size", [0, 5, 300, MAX_BYTES + 1])
def test_an_empty_or_huge_log_is_refused_in_one_line(tmp_path, suffix, size):
    with write(tmp_path, flown(), suffix).open("r+b") as file:
        file.truncate(size)
    result = cli("replay", file.name, "--out", tmp_path / "out")
    assert (result.code, result.err.count("\n"), (tmp_path / "out").exists()) == (2, 1, False)
    assert ("the limit is" in result.err) == (size > MAX_BYTES)


@pytest.mark.parametrize("writer", [write_bin, write_ulg])
def test_text_from_a_log_stays_text(tmp_path, writer):
    path = tmp_path / f"flight.{writer.__name__[-3:]}"
    result = cli(
        "replay", writer(path, flown().but(text="<b>\x1b[2J{{7*7}}")), "--out", tmp_path / "out"
    )
    assert "&lt;b&gt;\x1b[2J{{7*7}}" in (tmp_path / "out/report.html").read_text()
    assert "\x1b" not in result.out + result.err


# The first finding of each. Model-labelled, from plots of the raw logs.
REAL = {
    "px4_capture_good.ulg": None,
    "px4_capture_stalls.ulg": "stalls",
    "px4_capture_long_stall.ulg": "stalls",
    "px4_capture_hops.ulg": "stalls",
    "px4_capture_skids.ulg": "stalls",
    "px4_vision_square.ulg": None,
    "px4_vision_slow.ulg": None,
    "px4_vision_room.ulg": None,
    "px4_vision_hover.ulg": None,
    "px4_outdoor_octo_1.ulg": None,
    "px4_outdoor_octo_2.ulg": None,
    "px4_outdoor_wind.ulg": None,
    "ardupilot_outdoor.bin": "crash",
    "ardupilot_sitl.bin": None,
}


@needs_data
@pytest.mark.parametrize("name", REAL)
def test_the_verdict_on_each_real_log(name):
    found, _ = judge(DATA / "logs" / name)
    assert next(iter(found), None) == REAL[name]


@needs_data
def test_the_report_of_a_real_stall(tmp_path):
    assert cli("replay", DATA / "logs/px4_capture_long_stall.ulg", "--out", tmp_path).code == 1
    assert re.search(r"for 4\.5 s from (69|70)\.\d s", summary(tmp_path)["headline"])
