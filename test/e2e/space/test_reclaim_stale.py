"""Ledgers after other software has had the file, and files that call live bytes free."""

import ctypes
import shutil
import struct
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from ledger_tools import ON, assert_holds, change, counts, make, overwrite, read_ledger, total, values

from harness import libhdf5, tool

pytestmark = [pytest.mark.slow, pytest.mark.sanitize]


def add_e(jet, path):
    """Adds a dataset that fits the hole, and tells whether it went there."""
    size = path.stat().st_size
    run = jet.call(change, path, "", "e", 20_000, options=ON)
    return counts(run), path.stat().st_size < size + 20_000


def open_to_make_cache_image(path):
    fapl = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    fapl.set_libver_bounds(h5py.h5f.LIBVER_LATEST, h5py.h5f.LIBVER_LATEST)
    libhdf5.call("H5Pset_mdc_image_config", fapl, np.array([1, 1, -1], "i4"))
    return h5py.File(h5py.h5f.open(bytes(path), h5py.h5f.ACC_RDWR, fapl))


def test_the_committed_file_of_version_1(jet, tmp_path):
    path = Path(shutil.copyfile(Path(__file__).with_name("ledger_v1.h5"), tmp_path / "x.h5"))
    assert {name for name, _, _ in read_ledger(path).sections} == {"small", "punched", "plain"}
    assert add_e(jet, path) == ({"ledgers_valid": 1, "ledgers_written": 1}, True)
    assert_holds(path, "acefh")


def test_a_copy_keeps_its_holes(jet, holed, tmp_path):
    copy = Path(shutil.copyfile(holed, tmp_path / "copy.h5"))
    assert add_e(jet, copy) == ({"ledgers_valid": 1, "ledgers_written": 1}, True)
    assert_holds(copy, "acde")


@pytest.mark.usefixtures("hints")
@pytest.mark.parametrize(("delete", "add", "names"), [("", "x", "acdex"), ("d", "", "ace"), ("acd", "xy", "exy")])
def test_holes_outlast_changes_by_stock(jet, holed, delete, add, names):
    change(holed, delete=delete)
    change(holed, add=add)
    assert add_e(jet, holed) == ({"ledgers_valid": 1, "ledgers_written": 1}, True)
    assert_holds(holed, names)


@pytest.mark.usefixtures("hints")
def test_holes_outlast_a_cache_image_that_stock_made(jet, tmp_path):
    path = make(tmp_path / "x.h5", libver="latest")
    jet.call(change, path, "b", options=ON)
    with open_to_make_cache_image(path) as f:
        f["x"] = values("x")
    assert b"MDCI" in path.read_bytes()
    assert add_e(jet, path) == ({"ledgers_valid": 1, "ledgers_written": 1}, True)
    assert_holds(path, "acdex")


def test_without_its_hint_a_buried_ledger_is_lost(jet, holed, tmp_path):
    change(holed, add="x")
    copy = Path(shutil.copyfile(holed, tmp_path / "copy.h5"))
    found, reused = add_e(jet, copy)
    assert ("ledgers_absent" in found, reused) == (True, False)
    assert_holds(copy, "acdex")


@pytest.mark.usefixtures("hints")
@pytest.mark.parametrize("names", ["x", "uvwxyz"])
def test_a_file_that_stock_made_anew(jet, holed, names):
    make(holed, names)
    assert "ledgers_stale" in add_e(jet, holed)[0]
    assert_holds(holed, names + "e")


@pytest.mark.parametrize("chunked", [False, True])
def test_a_dataset_that_holds_an_old_ledger_in_its_old_place(jet, holed, chunked):
    old = np.frombuffer(holed.read_bytes(), "u1")

    def store(data):
        with h5py.File(holed, "w") as f:
            dataset = f.create_dataset("old", data=data, chunks=data.shape if chunked else None)
            return dataset.id.get_chunk_info(0).byte_offset if chunked else dataset.id.get_offset()

    data = old[store(old) :]
    store(data)
    assert read_ledger(holed).end == len(old)
    assert add_e(jet, holed) == ({"ledgers_stale": 1, "stopped_overlap": 1}, False)
    with h5py.File(holed) as f:
        assert np.array_equal(f["old"], data)


@pytest.mark.usefixtures("hints")
def test_the_same_where_only_a_cache_image_has_its_header(jet, holed):
    old = np.frombuffer(holed.read_bytes(), "u1")

    def store(data):
        make(holed, "ab", size=100, libver="latest")
        with open_to_make_cache_image(holed) as f:
            replaced = h5py.h5o.get_info(f["a"].id).addr
            del f["a"]
            dataset = f.create_dataset("old", data=data)
            assert h5py.h5o.get_info(dataset.id).addr == replaced
            return dataset.id.get_offset()

    data = old[store(old) :]
    store(data)
    assert add_e(jet, holed) == ({"ledgers_stale": 1, "stopped_overlap": 1}, False)
    with h5py.File(holed) as f:
        assert np.array_equal(f["old"], data)


def test_a_user_block_that_was_put_in_front(jet, holed, tmp_path):
    (tmp_path / "jammed.h5").write_bytes(bytes(512) + holed.read_bytes())
    assert "ledgers_stale" in add_e(jet, tmp_path / "jammed.h5")[0]
    assert_holds(tmp_path / "jammed.h5", "acde")


def test_tools_take_a_file_with_a_ledger(stock, holed, tmp_path):
    stock.run([tool("h5repack"), holed, tmp_path / "repacked.h5"])
    stock.run([tool("h5diff"), holed, tmp_path / "repacked.h5"])
    assert read_ledger(tmp_path / "repacked.h5") is None


def test_a_damaged_ledger(jet, holed):
    overwrite(holed, read_ledger(holed).offset + 33, b"\x01")
    found, reused = add_e(jet, holed)
    assert ("ledgers_damaged" in found, reused) == (True, False)
    assert_holds(holed, "acde")


def test_a_newer_ledger(jet, holed):
    library = Path(sys.prefix, "lib", "libxxhash.so")
    if not library.exists():
        pytest.skip("this environment has no xxHash")
    xxh3 = ctypes.CDLL(library).XXH3_64bits
    xxh3.restype = ctypes.c_uint64
    ledger = read_ledger(holed)
    overwrite(holed, ledger.end - 20, struct.pack("<I", 2))
    covered = holed.read_bytes()[ledger.offset : ledger.end - 16]
    overwrite(holed, ledger.end - 16, struct.pack("<Q", xxh3(covered, ctypes.c_size_t(len(covered)))))
    found, reused = add_e(jet, holed)
    assert ("ledgers_newer" in found, reused) == (True, False)
    assert holed.read_bytes()[ledger.offset : ledger.end - 16] == covered


@pytest.mark.parametrize("user_block", [0, 1 << 20])
@pytest.mark.parametrize("victim", ["contiguous", "chunk", "header"])
def test_live_bytes_that_a_damaged_file_calls_free_are_spared(jet, tmp_path, victim, user_block):
    path = tmp_path / "x.h5"
    with h5py.File(path, "w", userblock_size=user_block, libver=("earliest", "v110")) as f:
        f["stray"] = values("stray", 20_000)
        f.create_dataset("victim", data=values("victim"), chunks=(25_000,) if victim == "chunk" else None)
        for number in range(100):
            f.create_group(f"groups/{number}")
        f["last"] = values("last")
        old = f["stray"].id.get_offset() - user_block
        if victim == "header":
            new = h5py.h5o.get_info(f["groups/20"].id).addr
        else:
            dataset = f["victim"].id
            new = (dataset.get_chunk_info(2).byte_offset if victim == "chunk" else dataset.get_offset()) - user_block
    # As after a crash in which one dataset's header missed its last write.
    overwrite(path, path.read_bytes().index(struct.pack("<QQ", old, 20_000)), struct.pack("<Q", new))

    run = jet.call(change, path, ["stray"], options=ON)
    assert counts(run) == {"ledgers_absent": 1, "stopped_overlap": 1}
    assert total(run, "punched_bytes") == 0
    with h5py.File(path) as f:
        assert np.array_equal(f["victim"], values("victim"))
        assert len(list(f["groups"].values())) == 100
