"""What of the autopilot flights can be checked with no autopilot: their files and conversions."""

from runpy import run_path

import pytest

from support import ROOT

FRAMES = run_path(ROOT / "bench/autopilot/frames.py")
PARAMETERS = run_path(ROOT / "bench/autopilot/parameters.py")
PX4, ARDUPILOT = ROOT / "config/autopilot/px4.params", ROOT / "config/autopilot/ardupilot.parm"


def rows(file, separator):
    return [line.split(separator) for line in file.read_text().splitlines() if line[0] != "#"]


def test_px4s_file_is_as_qgroundcontrol_reads_it():
    int32, real32 = "6", "9"
    read = {}
    for system, component, name, value, kind in rows(PX4, "\t"):
        assert (system, component) == ("1", "1")
        assert kind == real32 or (kind == int32 and value.isdigit())
        read[name] = value
    assert PARAMETERS["read_parameters"](PX4) == read


def test_ardupilots_file_is_as_mission_planner_reads_it():
    assert PARAMETERS["read_parameters"](ARDUPILOT) == dict(rows(ARDUPILOT, ","))


@pytest.mark.parametrize("held", [None, 3.0])
def test_a_parameter_that_was_not_taken_stops_the_flight(held):
    with pytest.raises(ValueError, match="VISO_TYPE 1"):
        PARAMETERS["confirm_parameters"]({"VISO_TYPE": "1"}, lambda _: held)


def test_the_stand_in_converts_attitude_as_mavros_does():
    # Roll, pitch and yaw of (10°, 20°, 30°) in NED are (10°, −20°, 60°) in ENU.
    q = FRAMES["swap_attitude"]((0.951549, 0.038135, 0.189308, 0.239298))
    sign = 1 if q[0] > 0 else -1
    expected = (0.842056, 0.160826, -0.106896, 0.503637)
    assert [sign * part for part in q] == pytest.approx(expected, abs=1e-6)
