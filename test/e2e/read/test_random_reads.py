"""Random-access prefetching decodes the rest of the range of small reads, while they keep reaching new chunks."""

import h5py
import numpy as np
import pytest

from harness.datasets import make_file, sample

pytestmark = [pytest.mark.slow, pytest.mark.sanitize]

CHUNKS, ROWS_PER_CHUNK, COLUMNS = 120, 32, 512
RANDOM = np.random.default_rng(0).integers(0, CHUNKS * ROWS_PER_CHUNK, 900)


@pytest.fixture
def path(tmp_path):
    data = np.resize(sample(1009), (CHUNKS * ROWS_PER_CHUNK, COLUMNS))
    return make_file(tmp_path / "input.h5", data, (ROWS_PER_CHUNK, COLUMNS))


def read_rows(path, rows):
    with h5py.File(path) as f:
        x = f["x"]
        return [x[row] for row in rows]


def test_reads_all_over_a_dataset_find_chunks_ready(compare, path):
    run = compare(read_rows, path, RANDOM, options="threads=2")
    run.assert_reads_served(len(RANDOM))
    assert run.stats["read_ahead_used"] == run.stats["read_ahead_started"] > CHUNKS // 2
    assert run.stats["misses"] == CHUNKS


def test_prefetching_stays_in_the_range_of_the_reads(compare, path):
    run = compare(read_rows, path, 1000 + RANDOM // 2, options="threads=2")
    run.assert_reads_served(len(RANDOM))
    assert CHUNKS // 4 < run.stats["read_ahead_used"] <= run.stats["read_ahead_started"] < CHUNKS // 2


def test_prefetching_ends_when_no_new_chunk_is_read(compare, path):
    run = compare(read_rows, path, np.tile(RANDOM[:30], 10), options="threads=2")
    run.assert_reads_served(30 * 10)
    assert run.stats["read_ahead_started"] <= 2 * (30 - 16)


@pytest.mark.parametrize("options", ["threads=1", "threads=2,read_ahead=off", "threads=2,budget=16MiB"])
def test_nothing_is_prefetched_without_a_thread_or_room(compare, path, options):
    run = compare(read_rows, path, RANDOM, options=options)
    run.assert_reads_served(len(RANDOM))
    assert run.stats["read_ahead_started"] == 0


def test_nothing_is_prefetched_while_each_chunk_is_read_once(compare, path):
    rows = np.random.default_rng(3).permutation(CHUNKS)[:60] * ROWS_PER_CHUNK
    run = compare(read_rows, path, rows, options="threads=2")
    run.assert_reads_served(len(rows))
    assert run.stats["read_ahead_started"] == 0


def read_and_write_rows(path, rows):
    with h5py.File(path) as source, h5py.File("copy.h5", "w") as f:
        source.copy("x", f)
        x, seen = f["x"], []
        for turn, row in enumerate(rows):
            seen.append(x[row % len(x)])
            if turn % 9 == 0:
                x[rows[-turn] % len(x)] = turn
            if turn % 50 == 0:
                f.flush()
            if turn == 45:
                x.resize(len(x) // 2, axis=0)
        return seen, x[...]


def test_prefetching_never_hides_a_write_or_passes_a_shrunken_edge(compare, path):
    run = compare(read_and_write_rows, path, RANDOM, options="threads=2")
    run.assert_reads_served(len(RANDOM) + 1)
    assert run.stats["read_ahead_started"] > 0
