"""Which of two alignment nodes publishes."""

from hypothesis import given
from hypothesis import strategies as st

from vins_mission_tf.nodes.election import Election, Heartbeat, Role

SECOND = 10**9
FIRST = Heartbeat("first", 60 * SECOND)


def active(name, since):
    election = Election(name, since, lambda: True, active_since=since)
    election.update(since)
    assert election.role is Role.ACTIVE
    return election


def test_a_new_node_listens_first_and_then_publishes():
    election = Election("new", 0, lambda: True)
    election.hear(election.heartbeat(0), 0)
    election.update(SECOND // 4)
    assert election.role is Role.LISTENING
    election.update(SECOND)
    assert (election.role, election.others()) == (Role.ACTIVE, [])


def test_a_second_node_waits_through_a_respawn_and_takes_over_once_the_first_is_gone():
    election = Election("second", 0, lambda: True)
    election.hear(FIRST, 0)
    election.update(4 * SECOND)
    assert (election.role, election.others()) == (Role.STANDBY, [FIRST])
    election.update(6 * SECOND)
    assert election.heartbeat(7 * SECOND) == ("second", SECOND)


def test_a_first_node_that_is_only_paused_keeps_its_place_by_the_lock():
    election = Election("second", 0, lambda: False)
    election.update(60 * SECOND)
    assert election.role is Role.STANDBY


def test_a_respawn_publishes_at_once_and_keeps_its_seniority():
    election = Election("respawn", 100 * SECOND, lambda: True, active_since=0)
    election.update(100 * SECOND)
    election.hear(Heartbeat("a waiting node", None), 100 * SECOND)
    election.hear(FIRST, 100 * SECOND)
    assert election.role is Role.ACTIVE


@given(st.integers(-2000, 2000), st.integers(0, 200), st.integers(0, 200))
def test_two_that_find_each_other_late_never_both_go_on(lead_ms, delay_a_ms, delay_b_ms):
    a, b, now = active("a", 0), active("b", lead_ms * 10**6), 10 * SECOND
    from_a, from_b = a.heartbeat(now), b.heartbeat(now)
    a.hear(from_b, now + delay_a_ms * 10**6)
    b.hear(from_a, now + delay_b_ms * 10**6)
    assert Role.DISPLACED in (a.role, b.role)
    if abs(lead_ms) > 1000 or lead_ms == 0:
        assert (a if lead_ms >= 0 else b).role is Role.ACTIVE
