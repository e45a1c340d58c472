"""The text of the CSV and TUM files."""

from contextlib import ExitStack
from decimal import Decimal

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from vins_mission_tf.offline.tables import BLOCK_ROWS, Table, decimal_rows

ROWS = st.tuples(st.integers(0, 2**31 * 10**9), st.floats(-1e9, 1e9), st.floats(-1, 1))


@given(st.lists(ROWS, min_size=1, max_size=5))
@example([(0, 0.0, 1.0), (10**9, -9.9999999, -1e-12), (1, 100.5, -0.25)])
def test_the_numbers_read_as_python_formats_them(rows):
    stamps, block = np.array([row[0] for row in rows]), np.array([row[1:] for row in rows])
    lines = decimal_rows(stamps, block, (6, 9), ",").decode().split("\n")
    assert lines.pop() == ""
    for line, (stamp, x, q) in zip(lines, rows, strict=True):
        t, *cells = line.split(",")
        assert t == f"{stamp // 10**9}.{stamp % 10**9:09d}"
        for cell, value, decimals in zip(cells, (x, q), (6, 9), strict=True):
            assert cell == f"{Decimal(cell):.{decimals}f}"
            # A value half-way between two decimals may be rounded either way.
            assert abs(Decimal(cell) - Decimal(value)) < Decimal("0.6") / 10**decimals


def test_no_row_is_lost_or_repeated_between_blocks(tmp_path):
    count = 2 * BLOCK_ROWS + 1
    with ExitStack() as stack:
        table = Table(stack, tmp_path / "table.csv", ["x"])
        for n in range(count):
            table.add(n * 10**9, [-n])
    rows = np.loadtxt(tmp_path / "table.csv", delimiter=",", skiprows=1)
    assert (table.rows, rows.tolist()) == (count, [[n, -n] for n in range(count)])
