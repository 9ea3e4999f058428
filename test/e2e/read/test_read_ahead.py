"""Prefetching follows strided or random access, and stops when there is neither."""

import contextlib
import time
import zlib

import h5py
import numpy as np
import pytest

from harness.datasets import make_file, sample
from harness.versions import HAS_ADDRESS_TABLE

STEPS = 48
CHUNKS = 64


def read_slices(path, axis, indices):
    with h5py.File(path) as f:
        x = f["x"]
        return [zlib.crc32(x[(slice(None),) * axis + (index,)]) for index in indices]


def make_stack(folder, axis, thickness=1):
    """A file with two chunks of 64 KiB or more at each of STEPS places along `axis`."""
    shape, chunks = [128, 256], [128, 128]
    shape.insert(axis, STEPS * thickness)
    chunks.insert(axis, thickness)
    return make_file(folder / "input.h5", np.resize(sample(10_007), shape), tuple(chunks))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("axis", "thickness", "stride"),
    [
        (0, 1, 1),
        (1, 1, 1),
        (2, 1, 2),
        (0, 1, 3),
        pytest.param(1, 1, -1, marks=pytest.mark.sanitize),
        (0, 3, 1),
        (0, 3, 2),
    ],
)
def test_strided_reads_are_prefetched_along_any_axis(compare, tmp_path, axis, thickness, stride):
    indices = range(STEPS * thickness)[::stride]
    run = compare(read_slices, make_stack(tmp_path, axis, thickness), axis, indices, options="threads=2")
    run.assert_reads_served(len(indices))
    chunks_read = 2 * len({index // thickness for index in indices})
    assert run.stats["read_ahead_used"] >= chunks_read // 2
    assert run.stats["read_ahead_started"] <= chunks_read


def read_blocks_and_compute(path):
    with h5py.File(path) as f:
        x, sums = f["x"], []
        for start in range(0, STEPS, 8):
            sums.append(zlib.crc32(x[start : start + 8]))
            time.sleep(0.005)
        return sums


def test_large_reads_are_prefetched_while_the_program_pauses(compare, tmp_path):
    run = compare(read_blocks_and_compute, make_stack(tmp_path, 0), options="threads=2")
    run.assert_reads_served(STEPS // 8)
    if HAS_ADDRESS_TABLE:
        assert run.stats["read_ahead_used"] >= STEPS


def test_it_stops_when_strided_reads_turn_random(compare, tmp_path):
    path = make_file(tmp_path / "input.h5", np.resize(sample(10_007), (600, 16_384)), (1, 16_384))
    indices = [*range(20), *np.random.default_rng(0).permutation(range(100, 600))[:200].tolist()]
    run = compare(read_slices, path, 0, indices, options="threads=2")
    run.assert_reads_served(len(indices))
    if HAS_ADDRESS_TABLE:
        assert run.stats["read_ahead_used"] > 0
    assert run.stats["read_ahead_started"] < 20 + 80


@pytest.mark.sanitize
def test_it_stays_inside_a_small_budget(compare, tmp_path):
    run = compare(read_slices, make_stack(tmp_path, 0), 0, range(STEPS), options="threads=2,budget=2MiB")
    run.assert_reads_served(STEPS)
    if HAS_ADDRESS_TABLE:
        assert run.stats["read_ahead_used"] > 0
    assert run.stats["peak_bytes"] <= 2 << 20


def test_it_can_be_switched_off(compare, tmp_path):
    run = compare(read_slices, make_stack(tmp_path, 0), 0, range(STEPS), options="threads=2,read_ahead=off")
    run.assert_reads_served(STEPS)
    assert run.stats["read_ahead_started"] == 0


def read_rows_and_change_later_ones():
    results = []
    with h5py.File(make_file("a.h5", sample((STEPS, 16_384)), (1, 16_384), maxshape=(None, 16_384)), "r+") as f:
        x = f["x"]
        for index in range(STEPS - 8):
            results.append(zlib.crc32(x[index]))
            if index % 10 == 7:
                x[index + 1, 5:] = index
            if index == 33:
                x.resize(index + 2, axis=0)
                x.resize(STEPS, axis=0)
    return results


@pytest.mark.sanitize
def test_prefetched_chunks_are_not_stale_after_a_write_or_resize(compare):
    run = compare(read_rows_and_change_later_ones, options="threads=2")
    run.assert_reads_served(STEPS - 8)
    if HAS_ADDRESS_TABLE:
        assert run.stats["read_ahead_used"] > 0


def read_samples(path, rows, reopen):
    with h5py.File(path) if not reopen else contextlib.nullcontext() as kept:
        results = []
        for row in rows:
            with h5py.File(path) if reopen else contextlib.nullcontext(kept) as f:
                results.append(zlib.crc32(f["x"][row]))
        return results


def make_samples(path, chunks=CHUNKS):
    return make_file(path, sample((16 * chunks, 2048)), (16, 2048))


def random_rows(count, chunks=CHUNKS):
    return np.random.default_rng(0).integers(16 * chunks, size=count).tolist()


@pytest.mark.sanitize
def test_random_samples_are_prefetched_and_decoded_once(compare, tmp_path):
    rows = random_rows(8 * CHUNKS)
    run = compare(read_samples, make_samples(tmp_path / "input.h5"), rows, False, options="threads=2")
    run.assert_reads_served(len(rows))
    if HAS_ADDRESS_TABLE:
        assert CHUNKS > run.stats["read_ahead_started"] >= run.stats["read_ahead_used"] > CHUNKS // 4


def test_a_file_that_is_opened_for_each_sample_is_decoded_once(compare, tmp_path):
    rows = random_rows(8 * CHUNKS)
    run = compare(read_samples, make_samples(tmp_path / "input.h5"), rows, True, options="threads=2")
    run.assert_reads_served(len(rows))
    assert (run.stats["revalidations"], run.stats["read_ahead_started"]) == (len(rows) - CHUNKS, 0)


@pytest.mark.parametrize("reopen", [False, True])
def test_samples_that_never_return_to_a_chunk_start_nothing(compare, tmp_path, reopen):
    rows = [16 * i for i in np.random.default_rng(0).permutation(CHUNKS).tolist()]
    run = compare(read_samples, make_samples(tmp_path / "input.h5"), rows, reopen, options="threads=2")
    run.assert_reads_served(CHUNKS)
    assert run.stats["read_ahead_started"] == 0


def sample_shards(paths):
    return [read_samples(path, random_rows(4 * CHUNKS), False) for path in paths]


@pytest.mark.slow
def test_each_pass_over_shards_beyond_the_budget_is_prefetched(jet, tmp_path):
    paths = [make_samples(tmp_path / f"{i}.h5") for i in range(16)]
    once, twice = (jet.call(sample_shards, paths * n, options="threads=2,budget=64MiB") for n in (1, 2))
    once.assert_reads_served(len(paths) * 4 * CHUNKS)
    twice.assert_reads_served(2 * len(paths) * 4 * CHUNKS)
    assert twice.stats["read_ahead_started"] > 1.4 * once.stats["read_ahead_started"] > 0
