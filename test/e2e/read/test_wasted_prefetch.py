"""Strided prefetching backs off when the reads never reach the chunks that it fetched."""

import h5py

from harness.datasets import GZIP, sample
from harness.versions import HAS_ADDRESS_TABLE


def read_two_strided_runs_in_one_chunk():
    values = sample((64 * 32, 64))
    with h5py.File("a.h5", "w") as f:
        f.create_dataset("x", data=values, chunks=(64, 64), **GZIP)
    with h5py.File("a.h5") as f:
        data = f["x"]
        for _ in range(100):
            # The first run points at other chunks, and the second at the dataset's edge.
            for row, column in [*((i, 0) for i in range(16)), *((0, i) for i in range(48, 64))]:
                assert data[row, column] == values[row, column]


def test_a_stride_that_prefetches_nothing_does_not_end_the_back_off(jet):
    run = jet.call(read_two_strided_runs_in_one_chunk, options="threads=2")
    run.assert_reads_served(3200)
    if HAS_ADDRESS_TABLE:
        assert 0 < run.stats["read_ahead_started"] <= 5 * 31
