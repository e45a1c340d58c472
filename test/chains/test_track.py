"""Each decision of the state machine, on both sides of its limit."""

import numpy as np
import pytest

from support.faulty import cruise, fly, put, worst_error
from support.held import WORLD, Held, at, moving, pose, standing
from support.scene import seconds, without
from vins_mission_tf.chains.estimator.accusation import Accusation
from vins_mission_tf.chains.estimator.bank import Alarm
from vins_mission_tf.chains.estimator.explanations import Break
from vins_mission_tf.chains.estimator.fit import Misfit
from vins_mission_tf.chains.estimator.hold import GAP
from vins_mission_tf.chains.estimator.kalman import ATTITUDE, POSITION, VELOCITY
from vins_mission_tf.chains.estimator.trial import Trial, take_back
from vins_mission_tf.events import EventKind
from vins_mission_tf.geometry import Pose, Rotation
from vins_mission_tf.offline.simulation import odometry_faults
from vins_mission_tf.offline.simulation.sensors import BACKUP, ODOMETRY

NORTH = (0.0, 1.0, 0.0)


def after(broken, **options):
    held = Held(**options)
    held.hold.interrupt(broken, at(0))
    return held


def accused(speed, broken=Break.NONE, speed_lost=2.0, **options):
    held = after(broken, **options)
    held.hold.speed_lost = speed_lost
    held.hold.accuse(Accusation(EventKind.RUNAWAY, NORTH, speed))
    return held


def shifted(north):
    return WORLD._replace(X_OW=Pose((0.0, north, 0.0)))


def test_three_poses_that_fit_end_a_gap_with_no_trial():
    held = after(Break.GAP)
    comeback = held.hear(standing())
    assert (held.time, comeback.worlds, comeback.proven) == (0.3, [WORLD], True)


def test_a_fast_odometry_is_fitted_only_thirty_times_a_second():
    held, fits = accused(2.0), set()
    for step in range(20, 120):
        held.hear(moving(2.0), step / 100, step / 100)
        fits.add(held.hold.fit)
    assert 15 < len(fits) <= 30


def test_a_velocity_that_stays_wrong_becomes_an_accusation():
    held = after(Break.GAP)
    assert (held.hear(moving(-2.0), end=0.9), held.hold.accusation) == (None, None)
    assert held.hear(moving(-2.0), 1.0, 1.1) is None
    assert held.hold.accusation[:3] == ("runaway", pytest.approx((0, -1, 0)), pytest.approx(2))


def test_an_odometry_that_turns_without_the_gyro_stays_held():
    assert after(Break.GAP).hear(lambda t: pose(0, 3 * t))
    assert not after(Break.GAP).hear(lambda t: pose(0, 40 * t))


def test_an_accusation_has_a_unit_direction_and_a_speed():
    alarm = Alarm(EventKind.RUNAWAY, "", at(0), (0.0, 3.0, 4.0))
    assert Accusation.of(alarm, at(2))[:3] == ("runaway", pytest.approx((0, 0.6, 0.8)), 2.5)


def test_a_sharp_coast_clears_an_accusation_after_a_second_and_a_trial_follows():
    held = accused(1.0)
    comeback = held.hear(standing())
    assert (held.time, comeback.worlds, comeback.proven) == (1.0, [WORLD], False)


def test_a_vague_coast_clears_nothing():
    assert accused(1.0, velocity=0.5).hear(standing()) is None
    assert accused(1.0, velocity=0.5).hear(standing(), grounded=True).worlds == [WORLD]


def test_a_coast_that_rests_on_a_witness_clears_its_accusation_only_with_a_guide():
    held = Held()
    held.hold.accuse(Accusation(EventKind.RUNAWAY, NORTH, 1.0, by_witness=True))
    assert held.hear(standing(), end=1.5) is None
    held.hold.note_guided(1.0, placed=True)
    assert held.hear(standing(), 1.6, 3.0).worlds == [WORLD]


def test_a_step_back_into_an_earlier_world_clears_an_accusation():
    earlier = shifted(-3.0)
    held = accused(1.0, Break.STEP, velocity=0.5, rivals=[earlier])
    assert held.hear(standing(3.0)).worlds == [earlier]


@pytest.mark.parametrize(("miss", "is_back"), [(0.7, True), (-0.7, True), (1.3, False)])
def test_an_earlier_world_may_be_missed_by_what_the_joins_since_have_added(miss, is_back):
    """Four sigmas of 0.2 m, and half a healthy step."""
    held = after(Break.STEP, rivals=[shifted(-5.0)])
    held.worlds[0] = WORLD._replace(position_variance=0.2**2)
    assert (held.hear(standing(5 + miss)).worlds == held.worlds[1:]) == is_back


@pytest.mark.parametrize(("step", "same"), [(0.2, True), (0.4, False)])
def test_after_a_step_the_same_world_must_fit_to_half_a_healthy_one(step, same):
    (world,) = after(Break.STEP).hear(standing(step)).worlds
    assert world.X_OW.p == pytest.approx((0, 0 if same else -step, 0))


@pytest.mark.parametrize(("sigma", "shares_the_frame"), [(0.5, True), (1.5, False)])
def test_a_join_adds_the_coasts_variance_up_to_a_metre(sigma, shares_the_frame):
    (world,) = after(Break.STEP, position=sigma).hear(standing(9.0)).worlds
    assert (world.anchor == WORLD.anchor) == shares_the_frame
    assert world.position_variance == pytest.approx(sigma**2 * shares_the_frame)


def test_a_near_miss_with_no_step_to_show_for_it_stays_held():
    assert Held().hear(standing(1.0), end=0.5) is None


@pytest.mark.parametrize(("yaw_deg", "turn_deg"), [(2.0, 0.0), (40.0, -40.0)])
def test_a_far_miss_goes_on_adrift_and_is_turned_only_if_it_must_be(yaw_deg, turn_deg):
    (world,) = Held().hear(standing(2.0, yaw_deg)).worlds
    assert world.anchor != WORLD.anchor
    assert world.place(pose(2.0, yaw_deg)).p == pytest.approx(pose().p)
    assert world.X_OW.R.rpy_deg() == pytest.approx((0, 0, turn_deg))


@pytest.mark.parametrize(("speed", "shown"), [(0.1, False), (0.5, True)])
def test_it_takes_some_speed_to_show_that_the_world_has_turned(speed, shown):
    about = Rotation.from_rpy_deg(0.0, 0.0, 180.0)
    turned = WORLD._replace(X_OW=Pose((40.0, 0.0, 0.0), about), X_SB=Pose(R=about))
    held = after(Break.GAP, coast=moving(speed), rivals=[turned])
    assert held.hear(moving(-speed)).worlds == [turned if shown else WORLD]


@pytest.mark.parametrize(("unheard_s", "broken"), [(0.0, Break.RESTART), (1.0, Break.GAP)])
def test_after_a_hole_in_everything_the_aircraft_may_have_flown_to_the_origin(unheard_s, broken):
    held = Held(coast=lambda t: Pose())
    held.hold.interrupt(Break.GAP, at(0), unheard_s)
    held.hear(lambda t: Pose())
    assert held.hold.broken is broken


def test_speed_is_no_step_while_held():
    held = accused(8.0)
    held.hear(moving(8.0), end=1.0)
    assert held.hold.broken is Break.NONE
    held.hear(lambda t: pose(8 * t + 0.7), 1.1, 1.1)
    assert held.hold.broken is Break.STEP


@pytest.mark.parametrize(
    ("metres", "placed", "is_back"), [(1.0, True, True), (0.005, False, True), (0.02, False, False)]
)
def test_a_correction_that_would_pass_for_a_velocity_begins_a_new_baseline(metres, placed, is_back):
    held = after(Break.GAP)
    for time in (0.1, 0.2, 0.3, 0.4):
        if time > 0.25:
            held.hold.note_guided(1.0 if time < 0.35 else metres, placed)
        assert held.hear(standing(), time, time) is None
    assert bool(held.hear(standing(), 0.5, 0.5)) == is_back


def test_a_stop_between_two_samples_of_a_slow_imu_is_a_bump():
    comeback = accused(0.8, imu_rate=50, coast=moving(0.8)).hear(standing())
    assert (comeback.worlds, comeback.proven, comeback.bump) == ([WORLD], True, True)


@pytest.mark.parametrize(
    ("imu_rate", "coast", "odometry", "start"),
    [(200, -0.8, 0, 0.1), (50, -2.0, 0, 0.1), (50, 0, 0.8, 0.1), (50, -0.8, 0, 1.1)],
    ids=["the IMU would have felt it", "too hard", "it has not stopped", "too late"],
)
def test_what_is_no_bump(imu_rate, coast, odometry, start):
    held = accused(0.8, imu_rate=imu_rate, coast=moving(coast))
    assert held.hear(moving(odometry), start, 2.5) is None
    assert held.hold.blames_the_odometry(WORLD, at(2.5))


def test_an_odometry_that_has_stood_all_along_has_had_no_bump():
    """In closed loop, a runaway stands still while the aircraft leaves."""
    assert accused(0.8, speed_lost=0.1, imu_rate=50, coast=moving(0.8)).hear(standing()) is None


def test_the_odometry_is_not_blamed_while_a_bump_may_yet_show():
    assert not Held().hold.blames_the_odometry(WORLD, at(0.1))
    assert accused(1.0).hold.blames_the_odometry(WORLD, at(0.1))
    slow = accused(1.0, imu_rate=50).hold
    assert [slow.blames_the_odometry(WORLD, at(time)) for time in (0.1, 0.6)] == [False, True]


def test_a_trial_lasts_its_length_and_longer_near_an_alarm():
    held = Held()
    trial = Trial(at(0), at(1) - at(0), held.hold.doubt, [WORLD], held.hold)
    assert [trial.is_over(at(time), held.bank, False) for time in (0.9, 1.0)] == [False, True]
    held.filter.start_coast(at(0.5))
    held.bank.ratios[held.filter][:] = 0.5
    assert [trial.is_over(at(time), held.bank, False) for time in (1.3, 1.8)] == [False, True]


@pytest.mark.parametrize(
    ("bias", "resting", "objects"), [(2.0, False, True), (2.0, True, False), (1.0, False, False)]
)
def test_a_first_trial_in_motion_fails_on_a_force_that_no_bias_explains(bias, resting, objects):
    held = Held()
    held.filter.calibration = held.filter.calibration._replace(force_bias=(bias, 0.0, 0.0))
    assert bool(Trial.first(at(0), [WORLD]).objection(held.bank, resting)) == objects


def test_a_pose_is_taken_back_with_the_doubt_of_its_stamp_and_the_coast_is_kept():
    held = after(Break.GAP, position=0.05)
    held.filter.forget(ATTITUDE, 0.1, coasts_too=True)
    take_back(held.bank, WORLD, held.hear(standing(), blur=(0.2, 0.1)))
    filter, coast = held.filter.kalman.variances[:2]
    assert filter[POSITION] == pytest.approx((0.2 + held.filter.jitter.sigma) ** 2)
    # Two measures that are equally certain halve the variance.
    assert filter[ATTITUDE] == pytest.approx(0.1**2 / 2, rel=0.01)
    assert [*coast[POSITION], *coast[VELOCITY]] == pytest.approx([0.05**2] * 3 + [0.02**2] * 3)


def test_a_backup_places_the_coast_so_a_slide_that_has_ended_is_joined_to_the_frame():
    scene = cruise(duration=18)
    data = scene.streams()
    slide = odometry_faults.shifted(NORTH, lambda t: min(t, 1.2) ** 2)
    data = put(data, 8, slide) | {BACKUP: without(data[ODOMETRY], 14)}
    run = fly(scene, data, backup__topic=BACKUP)
    assert (run.status().values["odometry in use"], run.events("lost")) == (ODOMETRY, [])
    assert len(run.events("reset")) == 1
    assert seconds(run.sent["odometry"][-1].stamp) == pytest.approx(17.9)
    assert worst_error(run, scene) < 1


def test_a_failed_trial_leaves_no_larger_accusation_than_the_one_that_was_cleared():
    held = accused(2.0)
    assert held.hear(standing())
    held.hold.accuse(Accusation(EventKind.RUNAWAY, NORTH, 5.0))
    assert held.hold.accusation.size == 2.0


@pytest.mark.parametrize(("sigma_then", "cleared"), [(0.0, False), (0.3, True)])
def test_only_what_the_coast_has_strayed_since_an_accusation_could_hide_it(sigma_then, cleared):
    def north(size):
        return Misfit(*np.outer((0, 0, size), NORTH))

    accusation = Accusation(EventKind.RUNAWAY, NORTH, 0.0).seen_again(north(1), north(sigma_then))
    assert accusation.disproved(north(0), north(0.4)) == cleared


@pytest.mark.parametrize(("broken", "is_back"), [(Break.NONE, True), (Break.GAP, False)])
def test_an_odometry_is_back_until_its_next_gap(broken, is_back):
    held = after(Break.GAP)
    held.hear(moving(2.0), end=0.4)
    held.hold.interrupt(broken, at(0.4))
    assert held.hold.is_back == is_back


def test_a_gap_undoes_a_trial_only_after_a_failure():
    trials = (Trial(at(0), 0, GAP, [WORLD], held.hold) for held in (Held(), accused(2.0)))
    assert [trial.stands(GAP) for trial in trials] == [True, False]
