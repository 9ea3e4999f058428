"""Walks that never reach what was read ahead for them stop being followed."""

import h5py

from harness.datasets import GZIP, sample


def walk_to_and_fro_in_one_chunk():
    values = sample((64 * 32, 64))
    with h5py.File("walks.h5", "w") as f:
        f.create_dataset("x", data=values, chunks=(64, 64), **GZIP)
    with h5py.File("walks.h5") as f:
        data = f["x"]
        for _ in range(100):
            # The first walk points at other chunks, and the second at the dataset's edge.
            for row, column in [*((i, 0) for i in range(16)), *((0, i) for i in range(48, 64))]:
                assert data[row, column] == values[row, column]


def test_a_walk_that_starts_nothing_does_not_restore_trust(jet):
    stats = jet.call(walk_to_and_fro_in_one_chunk, options="threads=2").stats
    assert stats["reads_served"] == 3200
    assert 0 < stats["read_ahead_started"] <= 5 * 31
