"""What is saved for a crash comes back as it was, and a damaged value is refused."""

import json
import math
from enum import Enum
from typing import NamedTuple

import numpy as np
import pytest

from vins_mission_tf.chains.stored import packed, typed, unpacked


class Colour(str, Enum):
    RED = "red"


class Inner(NamedTuple):
    point: tuple[float, float]
    colour: Colour


class Outer(NamedTuple):
    stamp: int
    name: str
    flag: bool
    items: list[Inner]
    maybe: Inner | None


INNER = Inner((0.1, -2.0), Colour.RED)


@pytest.mark.parametrize("maybe", [None, INNER])
def test_nested_tuples_come_back_with_their_types(maybe):
    value = Outer(1_700_000_000_123_456_789, "a", True, [INNER, INNER], maybe)
    assert repr(typed(Outer, json.loads(json.dumps(value)))) == repr(value)


def test_a_whole_number_may_stand_for_a_float():
    assert repr(typed(tuple[float, float], [1, 2])) == "(1.0, 2.0)"


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        (float, "1.5"),
        (float, None),
        (int, 1.5),
        (bool, "false"),
        (Colour, "blue"),
        (list[float], 3),
        (list[float], [1.0, None]),
        (tuple[float, float], [1.0]),
        (tuple[float, float], [1.0, 2.0, 3.0]),
        (Inner, [[0.1, 0.2]]),
        (Inner, [[0.1, 0.2], "red", 1]),
        (Inner, None),
        (Inner | None, [0.1, "red"]),
    ],
    ids=str,
)
def test_a_value_of_another_kind_is_refused(kind, value):
    with pytest.raises((TypeError, ValueError)):
        typed(kind, value)


def test_arrays_come_back_exactly_and_can_be_changed():
    assert packed(np.array([1.0])) == "AAAAAAAA8D8="
    values = np.array([[math.pi, -1e-300], [1e300, 0.1]]).T
    back = unpacked(json.loads(json.dumps(packed(values))))
    back[0] += 1
    assert back.tolist() == [math.pi + 1, 1e300, -1e-300, 0.1]
    assert unpacked(packed(np.float32([0.5, 3])), np.float32).tolist() == [0.5, 3]


def test_an_array_that_is_cut_short_is_refused():
    with pytest.raises(ValueError, match="multiple of element size"):
        unpacked(packed(np.ones(3))[:-4])
