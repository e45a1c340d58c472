"""What the status and a replay say of the witnesses and the backup."""

import re

import pytest

from support.cli import cli, replay, summary
from support.witnessed import Witnessed
from vins_mission_tf.events import Level
from vins_mission_tf.offline.simulation import links, manoeuvres
from vins_mission_tf.offline.simulation.sensors import (
    ATTITUDE,
    BACKUP,
    FLIGHT_IMU,
    ODOMETRY,
    PRESSURE,
    WITNESSES,
)

BARE = (FLIGHT_IMU, ATTITUDE, ODOMETRY)


def circling(*witnesses, **options):
    flight = Witnessed(0, (*BARE, *witnesses), after=5)
    return flight.fly(manoeuvre=manoeuvres.circle(2.0, 5.0), **options)


def bound(status, way):
    """Metres in 10 s, and the witness."""
    pattern = r"([\d.]+) m in 10 s \(([\d.]+) m/s²\), set by (.+)"
    metres, acceleration, witness = re.fullmatch(pattern, status.values[f"{way} bound"]).groups()
    assert float(metres) == pytest.approx(float(acceleration) * 10**2 / 2, abs=0.3)
    return float(metres), witness


def test_each_witness_is_named_and_the_sharpest_sets_the_bound():
    alone, helped = circling(drag=0.0).run().run.status(), circling(*WITNESSES).run().run.status()
    assert (alone.level, helped.level) == (Level.OK, Level.OK)
    assert not {"the barometer", "GNSS", "odometry in use"} & set(alone.values)
    for name in ("rotor drag", "the barometer", "GNSS", f"{BACKUP}'s height"):
        assert helped.values[name] == "agrees", name
    assert helped.values["odometry in use"] == ODOMETRY
    for way, quantity in (("sideways", "velocity"), ("vertical", "height")):
        (wide, imu), (narrow, witness) = bound(alone, way), bound(helped, way)
        assert (imu, witness) == ("the IMU", f"{BACKUP}'s {quantity}")
        assert narrow < wide


def test_a_witness_that_falls_silent_is_blind_and_sets_no_bound():
    status = circling(PRESSURE).put(PRESSURE, links.holes(99)).run().run.status()
    assert status.values["the barometer"].startswith("blind")
    assert bound(status, "vertical")[1] == "the IMU"


@pytest.mark.parametrize(
    ("dead", "in_use", "words"),
    [(ODOMETRY, BACKUP, "on the backup"), (BACKUP, ODOMETRY, "no backup")],
)
def test_the_odometry_in_use_is_named_and_so_is_the_dead_one(dead, in_use, words):
    status = circling(BACKUP).put(dead, links.holes(99)).run().run.status()
    assert (status.level, status.values["odometry in use"]) == (Level.WARN, in_use)
    assert re.match(f"ready: .*{words}.*: {dead} has been silent", status.message)


def test_a_bad_backup_in_wind_is_a_warning_and_no_failure(tmp_path):
    flight, out = tmp_path / "flight", tmp_path / "out"
    options = "--wind", 4, "--witnesses", "--fault", "bad-backup", "--duration", 12
    assert cli("simulate", "--out", flight, *options).code == 0
    result = replay(flight, out)
    assert (result.code, summary(out)["armed"]["gaps"]) == (0, [])
    assert "no backup: runaway" in result.out
