from pathlib import Path
from typing import Annotated

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sondecast.engine.grid import Cell
from sondecast.state.block import Block, grown
from sondecast.state.frozen import Frozen
from sondecast.state.rings import Rings
from sondecast.state.schema import Row, Saved

RECORD = np.dtype([("flag", "u1"), ("ring", "f4", (3,))], align=True)


@pytest.mark.parametrize("length", [0, 3, 16])
@pytest.mark.parametrize(("dtype", "row"), [(np.int64, ()), (np.int32, (5,)), (np.float32, ()), (RECORD, ())])
def test_growing_keeps_every_byte_and_adds_zeros(dtype, row, length):
    array = np.zeros((length, *row), dtype)
    for place in range(1, length, 2):
        array[place : place + 1].view(np.uint8).reshape(-1)[-1] = 0x80  # which in a float is only the sign of a zero
    larger = grown(array)
    assert (larger.dtype, larger.shape, larger.flags.writeable) == (array.dtype, (max(16, 2 * length), *row), True)
    assert larger.tobytes() == array.tobytes().ljust(larger.nbytes, b"\0")


class Whole(Row):
    mean: Annotated[float, "f4", "window"]
    count: Annotated[int, "u2", "window"]
    seen: Annotated[int, "u2", "window"]


ROWS = st.lists(st.integers(0, 15), unique=True, max_size=5)


@pytest.mark.parametrize(("kind", "row"), [(Rings, Cell), (Frozen, Whole)])
@given(st.lists(st.tuples(st.sampled_from(["load", "load", "zero", "grow"]), ROWS, ROWS), max_size=8))
def test_rings_and_frozen_rows_save_what_a_plain_block_does(kind, row, steps):
    plain, other = Block("own", Whole, 16, {"window": 5}), kind("own", row, 16, {"window": 5})
    random = np.random.default_rng(len(steps))
    for action, rows, asked in steps:
        numbers = random.integers(0, 2, (3, len(rows), 5))
        columns = {"mean": -numbers[0].astype("f4"), "count": numbers[1].astype("u2"), "seen": numbers[2].astype("u2")}
        for block in (plain, other):
            block.grow() if action == "grow" else block.zero(rows)
            if action == "load":
                block.load(rows, Saved.of(columns))
        assert [other.save(own) for own in (rows, asked)] == [plain.save(own) for own in (rows, asked)]


def test_frozen_rows_are_shared_and_outlast_their_replacement():
    block = Frozen("own", Whole, 16, {"window": 5})
    block.put([3, 1], np.ones(2, block.dtype))
    kept = block.take([3, 1])
    assert np.shares_memory(kept, block.take([3, 1])) and not kept.flags.writeable
    block.put([1], np.zeros(1, block.dtype))
    assert kept["mean"].all() and block.take([3, 1])["mean"].sum(axis=1).tolist() == [5, 0]


def test_a_step_of_many_new_series_takes_no_room_for_the_rest_of_their_windows():
    huge_pages = Path("/sys/kernel/mm/transparent_hugepage/enabled")
    if huge_pages.exists() and "[always]" in huge_pages.read_text():
        pytest.skip("this machine gives memory in pages of 2 MB")
    before = psutil.Process().memory_info().rss
    block = Rings("grid", Cell, 100_000, {"window": 672})
    block["count"][:100_000, 7] = 1
    block.grow()
    assert block.save([99_999]).columns()["count"].nonzero()[1].tolist() == [7]
    assert psutil.Process().memory_info().rss - before < 100_000 * 672 * 8 / 10
