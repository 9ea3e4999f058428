"""Tiny chunks are read in batches, and a huge one is split between threads."""

import zlib

import h5py
import numpy as np
import pytest

from harness.datasets import make_file, sample

pytestmark = [pytest.mark.slow, pytest.mark.sanitize]


def checksums(path, parts):
    with h5py.File(path) as f:
        return [zlib.crc32(f["x"][part]) for part in parts]


@pytest.mark.parametrize("chunk", [1, 100])
def test_thousands_of_small_chunks(compare, tmp_path, chunk):
    path = make_file(tmp_path / "input.h5", sample(8000 * chunk + 3), (chunk,))
    parts = [np.s_[...], np.s_[5:-5], np.s_[::7], np.s_[17:19], np.s_[...]]
    run = compare(checksums, path, parts, options="budget=4MiB")
    run.assert_reads_served(len(parts))
    assert run.stats["direct_file_reads"] > 0
    assert run.stats["peak_bytes"] <= 4 << 20


@pytest.mark.parametrize("dtype", ["f4", "S3"])
def test_huge_chunks(compare, tmp_path, dtype):
    data = np.resize(sample(1009, dtype), (7, 1001, 999))
    path = make_file(tmp_path / "input.h5", data, (5, 1001, 999))
    parts = [np.s_[...], np.s_[2], np.s_[:5], np.s_[:, 1:, ::2], np.s_[:, :, 500], np.s_[4:]]
    compare(checksums, path, parts, options="threads=3").assert_reads_served(len(parts))


def large_reads(path):
    with h5py.File(path) as f:
        x = f["x"]
        padded = np.full((x.shape[0], x.shape[1] + 5), -1, "f4")
        x.read_direct(padded, dest_sel=np.s_[:, 2:-3])
        return [zlib.crc32(values) for values in (x[...], x[...], padded, x.astype("f8")[:, 1::2])]


@pytest.mark.parametrize("shuffle", [True, False])
def test_reads_too_large_for_the_processors_caches(compare, tmp_path, shuffle):
    data = np.resize(sample(1009, "f4"), (2900, 3001))
    path = make_file(tmp_path / "input.h5", data, (101, 2777), shuffle=shuffle)
    compare(large_reads, path).assert_reads_served(4)
