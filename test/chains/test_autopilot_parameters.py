"""The table of the autopilots' parameters, against the shipped files and upstream's defaults."""

import pytest

from support.autopilot import RIGHT, WRONG
from vins_mission_tf.chains.autopilot.parameters import NAMES, audit
from vins_mission_tf.settings import Settings


@pytest.mark.parametrize("autopilot", RIGHT)
def test_the_shipped_file_passes_and_each_wrong_value_fails_by_name(autopilot):
    right = RIGHT[autopilot]
    assert set(right) <= set(NAMES)
    assert audit(right, Settings(), latency=0.06) == (autopilot, {}, [])
    for name in right:
        wrong = audit(right | {name: WRONG[autopilot][name]}, Settings(), latency=0.06).wrong
        assert [advice.split()[0] for advice in wrong.values()] == [name]


def test_older_names_are_judged_in_place_of_the_new():
    px4_1_13 = {"EKF2_AID_MASK": 1, "EKF2_HGT_MODE": 0}
    assert list(audit(px4_1_13, Settings()).wrong) == list(px4_1_13)
    assert not audit({"EKF2_AID_MASK": 24, "EKF2_HGT_MODE": 3}, Settings()).wrong
    assert not audit(RIGHT["PX4"] | {"EKF2_AID_MASK": 0}, Settings()).wrong
    assert list(audit({"GPS_TYPE": 1}, Settings()).wrong) == ["GPS_TYPE"]


def test_what_is_right_depends_on_our_side():
    patient = Settings().changed({"autopilot.max_age": 0.4})
    assert "at least 300" in audit({"EKF2_DELAY_MAX": 200}, patient).wrong["EKF2_DELAY_MAX"]
    assert not audit({"EKF2_DELAY_MAX": 200}, Settings()).wrong
    assert "to 120" in audit({"VISO_DELAY_MS": 60}, Settings(), 0.12).wrong["VISO_DELAY_MS"]
    assert not audit({"GPS1_TYPE": 1}, Settings(), has_gnss=True).wrong


def test_what_was_not_read_is_named():
    assert audit({}, Settings()).autopilot == ""
    assert "EK3_SRC1_YAW" in audit({"VISO_TYPE": 1}, Settings()).unread
