"""Contiguous data and chunks without filters: served where that is faster, and never staler than on stock."""

import hashlib
import os
import subprocess
import time

import h5py
import numpy as np
import pytest
from h5py import h5d, h5p, h5s

from harness.datasets import create, creation_list, outcome, read_prefilled, sample
from harness.versions import HAS_ADDRESS_TABLE

LAYOUTS = {"contiguous": {}, "small chunks": {"chunks": (4, 16, 50)}, "large chunks": {"chunks": (64, 400, 100)}}
SHAPE = (80, 400, 100)
PLANE = np.s_[:, :, 7]


def make_cube(path, layout, dtype="<f4", **settings):
    with h5py.File(path, "w", **settings) as f:
        f.create_dataset("x", data=sample(SHAPE, dtype), **LAYOUTS[layout])
    return path


def read_each(path, selections, mode="r"):
    with h5py.File(path, mode) as f:
        data = f["x"]
        return [data[selection] for selection in selections]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("user_block", [None, 1024])
def test_repeated_planes_are_served_from_the_cache(compare, tmp_path, layout, user_block):
    path = make_cube(tmp_path / "x.h5", layout, userblock_size=user_block)
    run = compare(read_each, path, [np.s_[:, :, k] for k in range(0, 100, 5)], "r+")
    if HAS_ADDRESS_TABLE or layout == "contiguous":
        run.assert_reads_served(20)
        file_system = subprocess.check_output(["stat", "--file-system", "--format=%T", path], text=True).strip()
        assert (run.stats["hits"] > 0) == (file_system not in {"tmpfs", "overlayfs"})


def test_what_hdf5_copies_stays_native(compare, tmp_path):
    path = make_cube(tmp_path / "x.h5", "contiguous")
    run = compare(read_each, path, [np.s_[3], np.s_[5:9, :300], np.s_[...], *(np.s_[0, row] for row in range(100))])
    assert run.reasons == {"not_chunked": 103}


def read_converted(path):
    with h5py.File(path) as f:
        return f["x"].astype("f8")[...]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_conversion_is_served_and_keeps_nothing(compare, tmp_path, layout):
    run = compare(read_converted, make_cube(tmp_path / "x.h5", layout, ">u2"), options="budget=64MiB")
    if HAS_ADDRESS_TABLE or layout == "contiguous":
        run.assert_reads_served(1)
    assert run.stats["peak_bytes"] < 4 << 20


def read_unallocated(path):
    with h5py.File(path) as f:
        return [f[name][PLANE] for name in ("contiguous", "chunked", "external")]


def test_storage_that_is_unallocated_or_external(compare, tmp_path):
    with h5py.File(tmp_path / "x.h5", "w", userblock_size=512) as f:
        f["padding"] = sample(SHAPE, "f4")
        f.create_dataset("contiguous", SHAPE, "f4", fillvalue=3)
        f.create_dataset("chunked", SHAPE, "f4", fillvalue=4, chunks=(8, 40, 100))[:9] = 5
        f.create_dataset("external", data=sample(SHAPE, "f4"), external=str(tmp_path / "x.raw"))
    run = compare(read_unallocated, tmp_path / "x.h5")
    if HAS_ADDRESS_TABLE:
        assert (run.stats["reads_served"], run.reasons) == (1, {"not_chunked": 2})


def write_between_reads(layout):
    results = []
    with h5py.File(make_cube("x.h5", layout), "r+") as f:
        data = f["x"]
        results += [data[PLANE] for _ in range(3)]
        data[3, 5, 7] = -1  # waits in HDF5's sieve buffer or chunk cache
        results.append(data[PLANE])
        del data
        results.append(f["x"][PLANE])
    return results


@pytest.mark.parametrize("layout", LAYOUTS)
def test_reads_see_the_programs_writes(compare, layout):
    run = compare(write_between_reads, layout)
    if HAS_ADDRESS_TABLE or layout == "contiguous":
        assert run.stats["reads_served"] >= 3
    assert run.value[3][3, 5] == -1


def write_through_virtual(layout):
    with h5py.File(make_cube("x.h5", layout), "r+") as f:
        view = h5py.VirtualLayout(SHAPE, "f4")
        view[...] = h5py.VirtualSource(f["x"])
        virtual = f.create_virtual_dataset("v", view)
        results = [f["x"][PLANE] for _ in range(3)]
        virtual[3, 5, 7] = -1
        return [*results, f["x"][PLANE]]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_reads_see_a_write_through_a_virtual_dataset(compare, layout):
    run = compare(write_through_virtual, layout)
    if HAS_ADDRESS_TABLE or layout == "contiguous":
        assert run.stats["reads_served"] >= 3
    assert run.value[3][3, 5] == -1


def change_from_outside(shrinks):
    with h5py.File(make_cube("x.h5", "contiguous"), locking=False) as f, open("x.h5", "r+b", buffering=0) as outside:
        data = f["x"]
        results = [data[PLANE] for _ in range(4)]
        for value in range(20):
            if shrinks:
                outside.truncate(os.path.getsize("x.h5") - 500_000)
            else:
                outside.seek(data.id.get_offset() + 4 * 7)
                outside.write(np.float32(value).tobytes())
            results.append(outcome(data.__getitem__, PLANE))
        return results


@pytest.mark.parametrize("shrinks", [False, True])
def test_a_change_from_outside_is_seen_at_once(compare, shrinks):
    run = compare(change_from_outside, shrinks)
    assert run.stats["reads_served"] == (4 if shrinks else 24)


def change_through_a_memory_map():
    with h5py.File(make_cube("x.h5", "contiguous")) as f:
        data = f["x"]
        mapped = np.memmap("x.h5", data.dtype, "r+", data.id.get_offset(), SHAPE)
        mapped[:] = 1  # the pages are now dirty, and later stores leave the file's times alone
        time.sleep(0.05)
        results = [data[PLANE] for _ in range(4)]
        mapped[:] = 2
        return [*results, data[PLANE]]


def test_a_change_through_a_memory_map_is_seen(compare):
    compare(change_through_a_memory_map).assert_reads_served(5)


def refresh_one_of_two_handles(options):
    with h5py.File("x.h5", "w", libver="latest") as f:
        f.create_dataset("x", data=sample((40, 50)), chunks=(5, 5), **options)
    f = h5py.File("x.h5")
    first, second = f["x"], f["x"]
    first.refresh()
    print(outcome(lambda: first[...].tolist()), second.shape, flush=True)
    os._exit(0)  # stock HDF5 crashes in closing


@pytest.mark.parametrize("options", [{}, {"compression": 1}])
def test_a_refresh_with_two_handles_ends_as_on_stock(compare, options):
    assert "(40, 50)" in compare(refresh_one_of_two_handles, options).stdout


DATASETS, READS = 24, 8


def write_random_dataset(rng, file, name):
    dtype = np.dtype(rng.choice(["u1", ">i2", "<f4", ">f8"]))
    rank = rng.integers(1, 5)
    shape = (rng.uniform(1, 1.6, rank) * (600_000 / dtype.itemsize) ** (1 / rank)).astype(int) + 1
    dcpl, maxshape, part = h5p.create(h5p.DATASET_CREATE), None, ...
    if rng.random() < 0.7:
        chunks = [int(rng.integers(1 + size // rng.choice([1.2, 3, 8]), size + 3)) for size in shape]
        maxshape = [max(pair) for pair in zip(shape, chunks, strict=True)]
        for axis in range(rng.integers(0, min(rank, 2) + 1)):
            maxshape[axis] = None
        dcpl = creation_list(chunks, [])
        dcpl.set_fill_value(np.array(7, dtype))
        if rng.random() < 0.3:
            dcpl.set_alloc_time(h5d.ALLOC_TIME_EARLY)
        part = tuple(slice(rng.integers(size) if rng.random() < 0.2 else 0, size) for size in shape)
    create(file, name, shape.tolist(), dtype, dcpl, maxshape)[part] = sample(tuple(shape), dtype, rng)[part]


def random_selection(rng, shape):
    space = h5s.create_simple(shape)
    kind = rng.choice(["box", "blocks", "points"], p=[0.6, 0.2, 0.2])
    if kind == "points":
        space.select_elements(rng.integers(0, shape, (rng.integers(1, 300), len(shape))))
    elif kind == "blocks":
        space.select_none()
        for start in rng.integers(0, shape, (30, len(shape))):
            count = rng.integers(1, np.minimum(shape - start, 9) + 1)
            space.select_hyperslab(tuple(start), tuple(count), op=h5s.SELECT_OR)
    else:
        start = rng.integers(0, shape) * (rng.random(len(shape)) < 0.5)
        step = rng.choice([1, 1, 1, 3, 50], len(shape))
        most = (shape - start - 1) // step + 1
        count = np.where(rng.random(len(shape)) < 0.5, most, rng.integers(1, most + 1))
        space.select_hyperslab(tuple(start), tuple(count), tuple(step))
    return space


def read_at_random(path, seed):
    """Each dataset is first read whole with a conversion, which is always served."""
    rng = np.random.default_rng(seed)
    digests = []
    with h5py.File(path) as f:
        for dataset in f.values():
            digests.append(hashlib.sha1(read_prefilled(dataset, dtype="<f8")).hexdigest())
            for _ in range(READS):
                in_file = random_selection(rng, dataset.shape)
                packed = in_file.get_select_type() == h5s.SEL_POINTS or rng.random() < 0.6
                in_memory = None if packed else in_file
                dtype = "<f8" if rng.random() < 0.5 else None
                for _ in range(2):
                    digests.append(hashlib.sha1(read_prefilled(dataset, in_file, in_memory, dtype=dtype)).hexdigest())
    return digests


@pytest.mark.slow
@pytest.mark.parametrize(
    ("seed", "libver", "options"),
    [pytest.param(1, "earliest", "", marks=pytest.mark.sanitize), (2, "latest", "budget=16MiB,threads=4")],
)
def test_random_reads(compare, tmp_path, seed, libver, options):
    rng = np.random.default_rng(seed)
    with h5py.File(tmp_path / "input.h5", "w", libver=(libver, "latest")) as f:
        for number in range(DATASETS):
            write_random_dataset(rng, f, str(number))
    run = compare(read_at_random, tmp_path / "input.h5", seed, options=options)
    assert run.reasons.keys() <= {"not_chunked", "unfiltered"}
    assert run.stats["reads_served"] > DATASETS * READS
