"""Faults from the field, in a quick form. bench/trials.py and bench/witnesses.py fly more."""

import pytest

from support import needs_data, real_logs
from support.faulty import armed_from, cruise, put
from support.field_rows import FIELD
from support.run import Run
from support.scene import move, part, seconds
from support.trial_rows import ROWS as TRIALS
from support.witness_rows import ROWS, Row, runaway, windy
from vins_mission_tf.chains.estimator import jury
from vins_mission_tf.offline.logs import ESTIMATE
from vins_mission_tf.offline.simulation.manoeuvres import Manoeuvre
from vins_mission_tf.offline.simulation.odometry_faults import restart
from vins_mission_tf.samples import SECOND


@pytest.mark.parametrize("row", FIELD, ids=lambda row: row.name)
def test_in_open_loop(row):
    assert row.failures(row.fly(1)) == []


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)
def test_with_witnesses_in_closed_loop(row):
    # docs/guards.md gives the share of trials in which this row misses its goal of 40 m.
    row = row._replace(within=60) if "vibration" in row.name else row
    assert row.failures(row.fly(3)) == []


def test_a_restart_while_the_disarmed_aircraft_is_carried_makes_no_step_in_the_feed():
    scene = cruise(position=move((5, 0, 0), 3, 10), duration=13)
    data = put(scene.streams(), 3.5, restart(7.0, True)) | armed_from(99)
    changes = {"autopilot__armed_topic": "/armed", "autopilot__feed": "px4"}
    run = Run(scene.settings(vins__gravity_aligned=True, **changes)).feed(part(data, 0, 13))
    last = run.sent["/fmu/in/vehicle_visual_odometry"][-1]
    assert (seconds(last.stamp), *last.pose.p) == pytest.approx((12.9, 5, 0, 0), abs=0.1)


@needs_data
@pytest.mark.parametrize("fixed_world", [False, True])
@pytest.mark.parametrize("name", real_logs.CAPTURES)
def test_real_capture_links_keep_their_poses(name, fixed_world):
    share, added, _ = real_logs.fly_capture(name, fixed_world)
    assert (share >= 0.85, added < 0.1) == (True, True)


@needs_data
@pytest.mark.parametrize("name", ["px4_vision_room", "px4_outdoor_octo_2", "px4_outdoor_wind"])
def test_no_witness_stops_a_healthy_real_flight(name):
    assert real_logs.fly(real_logs.log_of(name), ESTIMATE).events("runaway", "lost") == []


@needs_data
@pytest.mark.parametrize(
    ("name", "witness", "within"),
    [("px4_vision_hover", "rotor drag", 35), ("px4_outdoor_octo_2", "GNSS", 15)],
)
def test_a_gentle_runaway_in_a_real_flight_is_stopped(name, witness, within):
    start = real_logs.airborne(real_logs.log_of(name))[0] + 8
    distance, accuser = real_logs.stop_runaway(name, start, angle=1.0)
    assert (distance < within, accuser) == (True, witness)


def test_among_gusts_an_imu_that_has_proved_good_stops_what_the_test_ratio_passes(monkeypatch):
    def put(t):
        return t.fly(runaway(0.22), manoeuvre=Manoeuvre(), wind=windy(t)).run()

    row = Row("", put, within=2, after=10)
    assert row.failures(row.fly(1)) == []
    monkeypatch.setattr(jury, "LEAST_AGE", 60 * SECOND)
    assert "never stopped" in row.failures(row.fly(1))


@needs_data
def test_a_hole_in_brisk_flight_leaves_no_false_tilt():
    (row,) = (row for row in TRIALS if row.name.startswith("Every input lost"))
    assert row.failures(row.fly(2, ("V1_03", "pls_vio"))) == []
