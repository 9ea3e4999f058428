"""A rewritten chunk may keep its stored size but skip other filters, and HDF5 itself then keeps the old filter mask."""

import zlib

import h5py
import numpy as np
import pytest

from harness.datasets import GZIP, read_file

pytestmark = pytest.mark.slow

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


ROW = np.arange(8, dtype="i4")


def use_after_direct_write(masks, then):
    with h5py.File("x.h5", "w") as f:
        x = f.create_dataset("x", (16,), "i4", chunks=(8,), **GZIP)
        for level, mask in enumerate(masks):  # the level changes the size
            plain = ROW.tobytes() if mask else ROW.view("u1").reshape(8, 4).T.tobytes()
            x.id.write_direct_chunk((8,), zlib.compress(plain, level), filter_mask=mask)
        if then == "reopen":
            x[8:]
            x.id.close()
            x = f["x"]
        else:
            x[:8] = 5
        if then == "modify":
            x[15] = 7
        while_open = x[8:]
        x.id.close()
        return while_open, f["x"][8:]


@pytest.mark.sanitize
@pytest.mark.parametrize("then", ["read", "modify", "reopen"])
@pytest.mark.parametrize("masks", [(1,), (0, 1), (1, 0), (0, 0)], ids=str)
def test_a_direct_write_leaves_no_stale_mask(compare, masks, then):
    run = compare(use_after_direct_write, masks, then)
    np.testing.assert_array_equal(run.value, [ROW, ROW])
    assert run.stats["reads_served"] >= 1
    assert run.reasons.keys() == ({"filter"} if any(masks) else set())


def flush_after_direct_write(path, mask):
    with h5py.File(path, "r+") as f:
        x = f["x"]
        x[8:] = 1
        x.id.write_direct_chunk((0,), ROW.tobytes() if mask else zlib.compress(ROW.tobytes()), mask)
        f.flush()
        while_open = x[:8]
        x[0] = 0
    return while_open, read_file(path, np.s_[:8])


@pytest.mark.parametrize(("before", "after"), [(None, 1), (0, 1), (1, 0)])
def test_a_flush_of_earlier_writes_ends_a_stale_mask(stock, jet, tmp_path, before, after):
    for host in (stock, jet):
        with h5py.File(tmp_path / "x.h5", "w") as f:
            x = f.create_dataset("x", (16,), "i4", chunks=(8,), compression="gzip")
            if before is not None:
                x.id.write_direct_chunk((0,), bytes(32) if before else zlib.compress(bytes(32)), before)
        run = host.call(flush_after_direct_write, tmp_path / "x.h5", after)
        np.testing.assert_array_equal(run.value, [ROW, ROW])
    assert run.stats["writes_served"] >= 1


def nearly_noise(size):
    """Some of these rows compress to exactly their own size."""
    rows = np.random.default_rng(1).integers(0, 256, (400, size), "u1")
    for number, row in enumerate(rows):
        row[8 : 8 + number % 60] = 0
    return rows


def write_nearly_noise(path, codec, size):
    filters = {"compression": "lzf"} if codec == "lzf" else pytest.importorskip("hdf5plugin").Blosc("lz4", 5, 0)
    with h5py.File(path, "w") as f:
        f.create_dataset("x", data=nearly_noise(size), chunks=(1, size), **filters)


@pytest.mark.parametrize(("codec", "size"), [("lzf", 64), ("lzf", 1024), ("blosc", 96)])
def test_no_filtered_chunk_has_the_size_of_one_that_stock_would_leave_raw(jet, tmp_path, codec, size):
    if codec == "blosc":
        pytest.importorskip("hdf5plugin")
    run = jet.call(write_nearly_noise, tmp_path / "x.h5", codec, size)
    assert (run.stats["writes_served"], run.stats["writes_native"]) == (1, 0)
    found = set(records(tmp_path / "x.h5"))
    assert (size - 1, 0) in found and (size, 0) not in found
