"""The text of the CSV and TUM files."""

from contextlib import ExitStack

import numpy as np

from vins_mission_tf.offline.tables import BLOCK_ROWS, Table


def test_a_stamp_keeps_its_nanoseconds_and_a_quaternion_nine_decimals(tmp_path):
    with ExitStack() as stack:
        Table(stack, tmp_path / "t.csv", ["x", "qw"]).add(
            1_700_000_000_000_000_001, (-9.9999999, 1 / 3)
        )
    assert (
        tmp_path / "t.csv"
    ).read_text() == "t,x,qw\n1700000000.000000001,-10.000000,0.333333333\n"


def test_no_row_is_lost_or_repeated_between_blocks(tmp_path):
    count = 2 * BLOCK_ROWS + 1
    with ExitStack() as stack:
        table = Table(stack, tmp_path / "table.csv", ["x"])
        for n in range(count):
            table.add(n * 10**9, [-n])
    rows = np.loadtxt(tmp_path / "table.csv", delimiter=",", skiprows=1)
    assert (table.rows, rows.tolist()) == (count, [[n, -n] for n in range(count)])
