"""What a reader finds in a SWMR writer's file, between flushes and after them."""

import errno
import shutil

import h5py
import numpy as np
import pytest
from h5py import h5f, h5p

from harness import faults, libhdf5
from harness.datasets import GZIP, outcome, sample

DATA = sample((64, 16))
INDEXES = {"extensible array": (None, 16), "fixed array": (64, 16), "version 2 B-tree": (None, None)}


def visible(name="x"):
    """What another process would find in a.h5 now."""
    shutil.copy("a.h5", "copy.h5")
    with h5py.File("copy.h5", swmr=True) as copy:
        return copy[name][...]


def new_log(f, name="x", maxshape=(None, 16), **settings):
    return f.create_dataset(name, (0, 16), "i4", maxshape=maxshape, chunks=(4, 16), **(GZIP | settings))


def append(x, count):
    start = len(x)
    x.resize(start + count, axis=0)
    x[start:] = DATA[start : start + count]


def assert_served(run, writes):
    assert (run.stats["writes_served"], run.stats["writes_native"]) == (writes, 0), run.reasons


def flush_in_every_way(maxshape):
    with h5py.File("a.h5", "w", libver="latest") as f:
        x, other, group = new_log(f, maxshape=maxshape), new_log(f, "other"), f.create_group("group")
        append(x, 3)  # still waiting when SWMR starts
        f.swmr_mode = True
        seen = {"start": visible()}
        for call in ["H5Dflush", "H5Oflush", "H5Fflush"]:
            append(x, 5)
            append(x, 6)
            append(other, 1)
            other.flush()
            libhdf5.call("H5Gflush", group)
            libhdf5.call("H5Oflush", f["/"])
            seen[f"before {call}"] = visible()
            libhdf5.call(call, x, h5f.SCOPE_LOCAL)
            seen[call] = visible()
        return seen


@pytest.mark.sanitize
@pytest.mark.parametrize("maxshape", INDEXES.values(), ids=INDEXES.keys())
def test_each_flush_shows_what_it_does_on_stock(compare, maxshape):
    run = compare(flush_in_every_way, maxshape)
    assert [len(each) for each in run.value.values()] == [3, 3, 14, 14, 25, 25, 36]
    np.testing.assert_array_equal(run.value["H5Fflush"], DATA[:36])
    assert_served(run, 10)


def evict_metadata_between_flushes(maxshape):
    with h5py.File("a.h5", "w", libver="latest") as f:
        x = new_log(f, maxshape=maxshape)
        groups = [f.create_group(str(number)).name for number in range(40)]
        f.swmr_mode = True
        config = f.id.get_mdc_config()
        config.set_initial_size = True
        config.initial_size = config.min_size = config.max_size = 1024
        f.id.set_mdc_config(config)
        seen = []
        for step in range(8):
            append(x, 4)
            for name in groups:
                f[name]
            seen.append(visible())
            if step == 3:
                del x
                x = f["x"]
        return seen


@pytest.mark.parametrize("maxshape", INDEXES.values(), ids=INDEXES.keys())
def test_eviction_shows_no_extent_whose_chunks_are_waiting(jet, maxshape):
    run = jet.call(evict_metadata_between_flushes, maxshape)
    for values in run.value:
        np.testing.assert_array_equal(values, DATA[: len(values)])
    assert_served(run, 8)


def count_bytes_of_appends(cache_bytes):
    with h5py.File("a.h5", "w", libver="latest") as f:
        dapl = h5p.create(h5p.DATASET_ACCESS)
        dapl.set_chunk_cache(7, cache_bytes, 0.75)
        x = new_log(f, dapl=dapl)
        f.swmr_mode = True
        append(x, 4)
        before = faults.bytes_written()
        append(x, 8)
        return faults.bytes_written() - before


@pytest.mark.parametrize(("cache_bytes", "waits"), [(1, True), (0, False)])
def test_chunks_wait_unless_the_dataset_was_opened_with_no_cache(jet, cache_bytes, waits):
    run = jet.call(count_bytes_of_appends, cache_bytes, env=faults.PRELOAD)
    assert (run.value == 0) == waits
    assert_served(run, 2)


def overwrite_with_no_flush(settings):
    with h5py.File("a.h5", "w", libver="latest", rdcc_nbytes=1) as f:
        x = f.create_dataset("x", DATA.shape, "i4", **settings)
        f.swmr_mode = True
        x[...] = -DATA
        x.flush()
        x[...] = DATA
        return visible()


@pytest.mark.parametrize(
    "settings",
    [{"chunks": (4, 16), "shuffle": True, "fletcher32": True}, {"chunks": DATA.shape, **GZIP}],
    ids=["rewritten in place", "single chunk"],
)
def test_writes_that_may_show_with_no_flush_go_native(compare, settings):
    assert compare(overwrite_with_no_flush, settings).reasons == {"swmr": 2}


def fail_a_write(rows, masked):
    with h5py.File("a.h5", "w", libver="latest") as f:
        x = new_log(f, fletcher32=True)
        x.resize(rows, axis=0)
        x[...] = 7
        if masked:  # so that HDF5 encodes the chunk itself
            x.id.write_direct_chunk((rows - 4, 0), np.full((4, 16), 7, "i4").tobytes(), filter_mask=7)
    fapl = h5p.create(h5p.FILE_ACCESS)
    fapl.set_libver_bounds(h5f.LIBVER_LATEST, h5f.LIBVER_LATEST)
    with h5py.File(h5f.open(b"a.h5", h5f.ACC_RDWR | h5f.ACC_SWMR_WRITE, fapl)) as f:
        x = f["x"]
        x[0] = 7  # the first write is stored at once
        x[-4:] = DATA[:4]
        faults.fail_writes(errno.EIO)
        failed = outcome(x.flush)
        faults.heal()
        before = faults.bytes_written()
        x.id.get_storage_size()  # stores the chunk, and no metadata
        sizes = faults.bytes_written() - before, x.id.get_chunk_info_by_coord((rows - 4, 0)).size
        x.flush()
        return failed, sizes, visible()


@pytest.mark.parametrize(("rows", "masked"), [(4, False), (8, False), (8, True)])
def test_a_failed_write_is_repaired_without_a_padded_chunk(jet, rows, masked):
    run = jet.call(fail_a_write, rows, masked, env=faults.PRELOAD)
    error, (written, stored), values = run.value
    assert "could not store a chunk" in error
    assert written == stored * (2 if masked else 1)  # HDF5's own cache first stores its copy, where nobody looks
    np.testing.assert_array_equal(values, np.concatenate([np.full((rows - 4, 16), 7), DATA[:4]]))
    assert run.stats["commit_failures"] == 1 and run.stats["writes_native"] == 0
