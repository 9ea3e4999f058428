"""On slow storage, HDF5 finds chunk indexes and the members of groups in the page cache."""

import errno
import os
from pathlib import Path

import h5py
import numpy as np
import pytest
from h5py import h5f, h5p

from harness import assert_same, faults, vlen

DELAY = 0.005
MEMBERS = 80
FILTERED = {"fletcher32": True}

INDEXES = {
    "btree1": (h5f.LIBVER_EARLIEST, (40, 400)),
    "fixed array": (h5f.LIBVER_LATEST, (50, 500)),
    "extensible array": (h5f.LIBVER_LATEST, (None, 400)),
    "extensible along the last axis": (h5f.LIBVER_LATEST, (40, None)),
    "btree2": (h5f.LIBVER_LATEST, (None, None)),
}


def new_file(path, version, **options):
    fapl = h5p.create(h5p.FILE_ACCESS)
    fapl.set_libver_bounds(version, h5f.LIBVER_LATEST)
    return vlen.new_file(path, fapl=fapl, **options)


def make_indexed(path, index, filtered=True, **options):
    version, maxshape = INDEXES[index]
    with new_file(path, version, **options) as f:
        values = np.arange(40 * 400 * 64, dtype="u4").reshape(40, 400, 64)
        f.create_dataset("x", data=values, chunks=(1, 1, 64), maxshape=(*maxshape, 64), fletcher32=filtered)
    return path


def make_group(path, version=h5f.LIBVER_EARLIEST, elements=4000, track_order=False, **layout):
    with new_file(path, version) as f:
        group = f.create_group("g", track_order=track_order)
        for i in range(MEMBERS):
            group.create_dataset(f"v{i}", data=np.arange(elements) + i, **layout).attrs["number"] = i
        group["self"], group["soft"] = group, h5py.SoftLink("/g/v0")
    return path


def whole(file):
    return file["x"][...]


def column(file):
    return file["x"][:, 333]


def names(file):
    return list(file["g"])


def one_member(file):
    return file["g"][names(file)[5]][...]


def datasets(file):
    return (member for member in file["g"].values() if isinstance(member, h5py.Dataset))


def shapes(file):
    return [data.shape for data in datasets(file)]


def values(file):
    return [data[...] for data in datasets(file)]


def first_values(file):
    return [data[0] for data in datasets(file)]


def visit(file):
    found = []
    file.visit(found.append)
    return found


def visited_values(file):
    found = []
    file.visititems(lambda name, member: found.append(member[...]) if isinstance(member, h5py.Dataset) else None)
    return found


def count_and_open(file):
    return len(file["g"]), file["g/v7"].shape


def search_and_open(file):
    return file[file.visit(lambda name: name if "v1" in name else None)].shape


def on_slow_storage(path, action, flags, delay):
    with h5py.File(path, **flags) as f:
        faults.slow_reads(delay)
        return action(f), faults.slow_traffic()


@pytest.fixture
def traffic(stock, jet):
    """Runs an action both ways, checks its result and the limit on bytes, and returns each side's serial requests."""

    def run(path, action, **flags):
        expected, theirs = stock.call(on_slow_storage, path, action, flags, 1e-6, env=faults.PRELOAD).value
        actual, ours = jet.call(on_slow_storage, path, action, flags, DELAY, env=faults.PRELOAD).value
        assert_same(actual, expected)
        assert ours["slow_bytes"] <= 2 * theirs["slow_bytes"] + (2 << 20)
        print(theirs, ours)
        return theirs["requests_of_main_thread"], ours["requests_of_main_thread"]

    return run


@pytest.mark.slow
@pytest.mark.parametrize("index", ["btree1", "fixed array", "extensible array", "btree2"])
def test_a_whole_index_is_fetched_ahead_of_its_listing(traffic, tmp_path, index):
    _, ours = traffic(make_indexed(tmp_path / "a.h5", index), whole)
    assert ours < 20


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"user_block": 8192, "sizes": (4, 8)}], ids=["usual", "unusual"])
@pytest.mark.parametrize("index", INDEXES)
def test_a_few_chunks_are_fetched_with_the_nodes_above_them(traffic, tmp_path, index, options):
    theirs, ours = traffic(make_indexed(tmp_path / "a.h5", index, **options), column)
    assert ours < theirs / 3


@pytest.mark.slow
@pytest.mark.parametrize("index", ["btree1", "fixed array", "btree2"])
def test_unfiltered_chunks_are_fetched_for_a_native_read(traffic, tmp_path, index):
    theirs, ours = traffic(make_indexed(tmp_path / "a.h5", index, filtered=False), column)
    assert ours < theirs / 3


@pytest.mark.slow
def test_a_swmr_reader_gets_its_chunks_fetched(traffic, tmp_path):
    theirs, ours = traffic(make_indexed(tmp_path / "a.h5", "extensible array"), column, swmr=True)
    assert ours < theirs / 3


@pytest.mark.slow
@pytest.mark.parametrize("action", [shapes, values, visit, visited_values])
@pytest.mark.parametrize(
    "options",
    [
        {"chunks": (2000,), **FILTERED},
        {"version": h5f.LIBVER_LATEST, "chunks": (4000,), **FILTERED},
        {"version": h5f.LIBVER_LATEST, "track_order": True, "chunks": (2000,)},
    ],
    ids=["old-style", "dense", "by creation order"],
)
def test_members_are_fetched_ahead(traffic, tmp_path, options, action):
    theirs, ours = traffic(make_group(tmp_path / "a.h5", **options), action)
    assert ours < theirs / 2


@pytest.mark.slow
@pytest.mark.parametrize("action", [values, first_values])
def test_contiguous_members_are_fetched_ahead(traffic, tmp_path, action):
    theirs, ours = traffic(make_group(tmp_path / "a.h5"), action)
    assert ours < theirs / 2


@pytest.mark.slow
@pytest.mark.parametrize("action", [names, one_member, shapes, first_values])
def test_large_members_are_not_fetched_in_vain(traffic, tmp_path, action):
    theirs, ours = traffic(make_group(tmp_path / "a.h5", elements=50_000), action)
    assert ours <= theirs + 1  # the probe


@pytest.mark.slow
@pytest.mark.parametrize(
    ("action", "version"), [(count_and_open, h5f.LIBVER_LATEST), (search_and_open, h5f.LIBVER_EARLIEST)]
)
def test_a_glance_at_a_large_group_does_not_list_it(traffic, tmp_path, action, version):
    with new_file(tmp_path / "a.h5", version) as f:
        for i in range(3000):
            f.create_dataset(f"g/v{i}", (4,), "u1", chunks=(2,))[...] = 1
    theirs, ours = traffic(tmp_path / "a.h5", action)
    assert ours <= theirs + 1  # the probe


def io_threads_after_reading(group_path, indexed_path):
    with h5py.File(group_path) as group, h5py.File(indexed_path) as indexed:
        values(group), visit(group), column(indexed), whole(indexed)
    return [name for task in Path("/proc/self/task").iterdir() if "-io" in (name := (task / "comm").read_text())]


def test_nothing_is_crawled_in_a_warm_file(jet, tmp_path):
    run = jet.call(io_threads_after_reading, make_group(tmp_path / "a.h5"), make_indexed(tmp_path / "b.h5", "btree1"))
    assert run.value == [] and run.stats["hint_bytes"] == 0


def with_failing_crawls(path, error):
    with h5py.File(path) as f:
        faults.slow_reads(DELAY / 5)
        faults.fail_reads(error, first=4, only_workers=True)
        found = shapes(f)
        if (child := os.fork()) == 0:
            os._exit(shapes(f) != found)
        return found, os.waitpid(child, 0)[1], faults.failures()


@pytest.mark.slow
@pytest.mark.parametrize("error", [errno.EIO, faults.SHORT_READ, faults.HANG])
def test_a_crawl_that_fails_or_hangs_is_not_seen_and_blocks_neither_fork_nor_exit(jet, tmp_path, error):
    run = jet.call(with_failing_crawls, make_group(tmp_path / "a.h5"), error, env=faults.PRELOAD, timeout=30)
    found, child_status, failures = run.value
    assert found == [(4000,)] * (MEMBERS + 1) and child_status == 0 and failures > 0
