"""A rewritten chunk may keep its stored size but skip other filters, and HDF5 itself then keeps the old filter mask."""

import h5py
import numpy as np
import pytest

from harness.datasets import read_file

CHUNK, COUNT = 600, 3
NOISE = np.random.default_rng(0).integers(0, 256, (COUNT, CHUNK), "u1")  # LZF gives up on it, and is skipped
# 578 literal zeros in 19 runs, and a match that repeats the last one 22 times.
ZEROS_IN_LZF = (b"\x1f" + bytes(32)) * 18 + b"\x01" + bytes(2) + b"\xe0\x0d\x00"


def write(path, data):
    with h5py.File(path, "r+") as f:
        f["x"][...] = data


def records(path):
    found = []
    with h5py.File(path) as f:
        f["x"].id.chunk_iter(lambda chunk: found.append((chunk.size, chunk.filter_mask)))
    return found


@pytest.mark.parametrize("libver", ["earliest", "latest"])
def test_a_chunk_of_the_same_size_gets_its_new_mask(jet, tmp_path, libver):
    path = tmp_path / "x.h5"
    with h5py.File(path, "w", libver=libver) as f:
        x = f.create_dataset("x", NOISE.shape, "u1", chunks=(1, CHUNK), compression="lzf")
        for row in range(COUNT):
            x.id.write_direct_chunk((row, 0), ZEROS_IN_LZF)
    assert records(path) == [(CHUNK, 0)] * COUNT and not read_file(path).any()

    run = jet.call(write, path, NOISE)
    assert (run.stats["writes_served"], run.stats["writes_native"]) == (1, 0)
    assert records(path) == [(CHUNK, 1)] * COUNT
    np.testing.assert_array_equal(read_file(path), NOISE)
