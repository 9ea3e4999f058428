"""Ways in which reclaim=on could be worse than stock HDF5: deleted bytes, a larger file, a slow check."""

import os

import h5py
import numpy as np
import pytest
from ledger_tools import ON, assert_holds, change, make, values

from harness.datasets import create


def reuse_a_deleted_dataset(flushes, **settings):
    with h5py.File("a.h5", "w") as f:
        f["keep"] = np.arange(10)
    with h5py.File("a.h5", "r+") as f:
        f["old"] = np.full(100_000, 7)
    with h5py.File("a.h5", "r+") as f:
        f["t"] = 1
        del f["t"]
    with h5py.File("a.h5", "r+", **settings) as f:
        del f["old"]
        if flushes:
            f.flush()
        f.create_dataset("new", (90_000,), "i8")[0] = 1
        f.create_dataset("tiny", (20,), "i8")[0] = 1
        return np.count_nonzero(f["new"][:]), np.count_nonzero(f["tiny"][:])


def reuse_in_an_aligned_file(flushes):
    return reuse_a_deleted_dataset(flushes, alignment_threshold=1024, alignment_interval=4096)


@pytest.mark.parametrize("program", [reuse_a_deleted_dataset, reuse_in_an_aligned_file])
@pytest.mark.parametrize("flushes", [False, True])
def test_no_deleted_byte_shows(jet, program, flushes):
    assert jet.call(program, flushes, options=ON).value == (1, 1)


def allocate_early_after_a_deletion(route):
    make("a.h5", "abc")
    change("a.h5", "b")
    with h5py.File("link.h5", "w") as f:
        f["there"] = h5py.ExternalLink("a.h5", "/")
    first = h5py.File("a.h5", "r+")
    group, prefix = (h5py.File("link.h5", "r+"), "there/") if route == "link" else (first["/"], "")
    if route == "second open":
        group = h5py.File("a.h5", "r+")
    if route in ("second open", "closed file"):
        first.id.close()
    del group[prefix + "c"]
    if route == "fork":
        group["small"] = 1
        if os.fork() == 0:
            os._exit(0)
        os.wait()
    early = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    early.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    return np.count_nonzero(create(group, prefix + "new", (99_000 if route != "fork" else 250_000,), "u1", early)[:])


@pytest.mark.parametrize("route", ["second open", "closed file", "link", "fork"])
def test_no_deleted_byte_shows_by_any_route(jet, route):
    assert jet.call(allocate_early_after_a_deletion, route, options=ON).value == 0


def replace_and_die(path):
    f = h5py.File(path, "r+")
    del f["c"]
    f.create_group("group").attrs["text"] = "in a new heap"
    f["c"] = values("c", 150_000)
    os._exit(0)


def test_a_killed_replacement_leaves_the_old_dataset_where_stock_would(jet, holed):
    jet.call(replace_and_die, holed, options=ON)
    assert_holds(holed, "acd")


def replace_compressed_datasets(strategy):
    """The mean size over the last opens."""
    rng, sizes = np.random.default_rng(0), []
    with h5py.File("a.h5", "w", **strategy) as f:
        for name in "abcdefgh":
            f.create_dataset(name, data=values(name, 100_000), compression=1)
    for turn in range(60):
        with h5py.File("a.h5", "r+") as f:
            name = rng.choice(list(f))
            del f[name]
            f.create_dataset(name, data=values(name, rng.integers(60_000, 150_000)), compression=1)
            f.attrs["turn"] = turn
        sizes.append(os.path.getsize("a.h5"))
    return np.mean(sizes[30:])


@pytest.mark.slow
def test_as_small_as_persistent_free_space(stock, jet):
    persistent = stock.call(replace_compressed_datasets, {"fs_strategy": "fsm", "fs_persist": True}).value
    assert jet.call(replace_compressed_datasets, {}, options=ON).value < 1.1 * persistent
    assert_holds(jet.folder / "a.h5", "abcdefgh")


def test_a_file_is_checked_only_after_other_software_has_had_it(jet, tmp_path):
    def checks(*arguments):
        stats = jet.call(change, path, *arguments, options=ON).stats["reclaim"]
        assert not stats["ledgers_stale"] and not stats["stopped_error"]
        return stats["checks"]

    path = make(tmp_path / "x.h5")
    if path.stat().st_mtime_ns % 1000 == path.stat().st_ctime_ns % 1000 == 0:
        pytest.skip("the file system's times are too coarse")
    assert [checks("b"), checks("", "e"), checks(), checks("a")] == [1, 0, 0, 0]
    change(path, "c")
    assert [checks("", "f"), checks("d")] == [1, 0]
    assert_holds(path, "ef")


def test_a_file_whose_objects_overlap_is_checked_each_time(jet, tmp_path):
    path = make(tmp_path / "x.h5", "abcde")
    with h5py.File(path) as f:
        first, second = (f[name].id.get_offset().to_bytes(8, "little") for name in "ab")
    path.write_bytes(path.read_bytes().replace(second, first))
    for name in "cd":
        assert jet.call(change, path, name, options=ON).stats["reclaim"]["checks"] > 0
    assert jet.call(change, path, "b", options=ON).stats["reclaim"]["stopped_overlap"] == 1
    assert_holds(path, "ae")
