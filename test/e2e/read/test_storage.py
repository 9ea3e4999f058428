"""However a file stores its chunks, h5jet finds and decodes them."""

import ctypes
import io
import itertools
import zlib

import h5py
import numpy as np
import pytest
from h5py import h5d

from harness import libhdf5
from harness.datasets import FILTERS, GZIP, create, creation_list, outcome, read_prefilled, sample
from harness.versions import HAS_ADDRESS_TABLE

pytestmark = pytest.mark.sanitize

SHAPE, CHUNKS = (50, 70), (8, 16)
PARTS = [np.s_[...], np.s_[3], np.s_[:, 69], np.s_[5:45:3, 10:66], np.s_[...]]
DONT_FILTER_PARTIAL_CHUNKS = 2


def read_parts(file):
    return [dataset[part] for dataset in file.values() for part in PARTS]


def read_files(paths):
    results = []
    for path in paths:
        with h5py.File(path) as f:
            results += read_parts(f)
    return results


def chunk_index(dataset):
    index = ctypes.c_int()
    libhdf5.call("H5Dget_chunk_index_type", dataset, ctypes.byref(index))
    return index.value


@pytest.mark.slow
def test_every_chunk_index_with_and_without_a_user_block(compare, tmp_path):
    paths, indexes = [], set()
    for libver, user_block in itertools.product(["earliest", "latest"], [0, 1024]):
        paths.append(tmp_path / f"{libver}-{user_block}.h5")
        with h5py.File(paths[-1], "w", libver=libver, userblock_size=user_block) as f:
            # Many chunks, since a large read looks their addresses up in another way than a small one.
            data = sample((300, 350), seed=len(paths))
            f.create_dataset("single", data=data, chunks=data.shape, **GZIP)
            for maxshape in [data.shape, (900, 900), (None, 350), (300, None), (None, None)]:
                dataset = f.create_dataset(str(maxshape), data.shape, "i4", chunks=(16, 16), maxshape=maxshape, **GZIP)
                dataset[40:] = data[40:]
                dataset[:40, 150:] = data[:40, 150:]
            indexes |= {chunk_index(dataset) for dataset in f.values()}
    assert len(indexes) == 5  # the sixth, the implicit index, takes no filters
    run = compare(read_files, paths)
    run.assert_reads_served(len(run.value))
    assert run.stats["direct_file_reads"] > 0


def test_filters_in_every_order(compare, tmp_path):
    orders = [order for length in (1, 2, 3) for order in itertools.permutations(FILTERS, length)]
    with h5py.File(tmp_path / "input.h5", "w") as f:
        for order, dtype in itertools.product([*orders, ("deflate", "deflate")], ["u1", "i2", "f8", "S7"]):
            create(f, f"{order} {dtype}", SHAPE, dtype, creation_list(CHUNKS, order))[...] = sample(SHAPE, dtype)
    run = compare(read_files, [tmp_path / "input.h5"])
    run.assert_reads_served(len(run.value))


def test_chunks_that_skip_filters(compare, tmp_path):
    data = sample((48, 80))
    with h5py.File(tmp_path / "input.h5", "w") as f:
        dataset = create(f, "x", data.shape, "i4", creation_list(CHUNKS, ["shuffle", "deflate", "fletcher32"]))
        for number, (rows, columns) in enumerate(dataset.iter_chunks()):
            mask = number % 5
            if mask == 4:
                dataset[rows, columns] = data[rows, columns]
                continue
            chunk = data[rows, columns].copy().view("u1").reshape(-1, 4)
            stored = (chunk if mask & 1 else chunk.T).tobytes()
            stored = stored if mask & 2 else zlib.compress(stored)
            dataset.id.write_direct_chunk((rows.start, columns.start), stored, mask | 4)
    run = compare(read_files, [tmp_path / "input.h5"])
    np.testing.assert_array_equal(run.value[0], data)
    run.assert_reads_served(len(PARTS))


def test_unfiltered_edge_chunks(compare, tmp_path):
    with h5py.File(tmp_path / "input.h5", "w", libver="latest") as f:
        for name, shape, maxshape in [
            ("fixed", SHAPE, None),
            ("grown", (43, 70), (None, None)),
            ("thin", (6, 70), SHAPE),
        ]:
            dcpl = creation_list(CHUNKS, FILTERS)
            libhdf5.call("H5Pset_chunk_opts", dcpl, DONT_FILTER_PARTIAL_CHUNKS)
            create(f, name, shape, "i4", dcpl, maxshape)[...] = sample(shape)
        f["grown"].resize((50, 85))
    run = compare(read_files, [tmp_path / "input.h5"])
    run.assert_reads_served(len(run.value))


def write_fill_cases(path, cases):
    with h5py.File(path, "w") as f:
        for number, (value, fill_time, allocation, written) in enumerate(cases):
            dcpl = creation_list(CHUNKS)
            if value == "undefined":
                libhdf5.call("H5Pset_fill_value", dcpl, h5py.h5t.NATIVE_INT32, None)
            elif value != "default":
                dcpl.set_fill_value(np.array(value, "i4"))
            dcpl.set_fill_time(fill_time)
            dcpl.set_alloc_time(allocation)
            dataset = create(f, str(number), SHAPE, "i4", dcpl)
            if written:
                dataset[10:30, 20:50] = sample((20, 30))
    return path


def read_into_prefilled_buffers(path):
    with h5py.File(path) as f:
        return [outcome(read_prefilled, dataset, dtype=dtype) for dataset in f.values() for dtype in ("i4", "f8", "i4")]


FILL_TIMES = [h5d.FILL_TIME_IFSET, h5d.FILL_TIME_ALLOC, h5d.FILL_TIME_NEVER]
ALLOCATIONS = [h5d.ALLOC_TIME_INCR, h5d.ALLOC_TIME_LATE, h5d.ALLOC_TIME_EARLY]


def test_fill_values_are_served(compare, tmp_path):
    cases = itertools.product(["default", 0, -99], FILL_TIMES[:2], ALLOCATIONS, [False, True])
    run = compare(read_into_prefilled_buffers, write_fill_cases(tmp_path / "input.h5", cases))
    run.assert_reads_served(len(run.value))


def test_undefined_and_unwritten_fill_values_leave_what_stock_leaves(compare, tmp_path):
    settings = [("undefined", h5d.FILL_TIME_IFSET)] + [(v, h5d.FILL_TIME_NEVER) for v in ("undefined", "default", -99)]
    cases = [(*pair, h5d.ALLOC_TIME_INCR, written) for pair in settings for written in (False, True)]
    run = compare(read_into_prefilled_buffers, write_fill_cases(tmp_path / "input.h5", cases))
    assert run.reasons.keys() <= {"fill"}
    assert run.stats["reads_served"] + run.stats["reads_native"] == len(run.value)


DRIVERS = {
    "core.h5": ({"driver": "core", "backing_store": True}, {"driver": "core"}),
    "stdio.h5": ({"driver": "stdio"}, {"driver": "stdio"}),
    "family-%d.h5": ({"driver": "family", "memb_size": 100_000}, {"driver": "family", "memb_size": 100_000}),
    "split": ({"driver": "split"}, {"driver": "split"}),
    "paged.h5": ({"fs_strategy": "page", "fs_page_size": 4096}, {"page_buf_size": 65536}),
}


def read_through_each_driver(folder):
    results = []
    for name, (_, settings) in DRIVERS.items():
        with h5py.File(folder / name, **settings) as f:
            results += read_parts(f)
    image = (folder / "stdio.h5").read_bytes()
    with h5py.File(io.BytesIO(image)) as f, h5py.File.in_memory(image) as g:
        results += read_parts(f) + read_parts(g)
    with open(folder / "stdio.h5", "rb") as stream, h5py.File(stream) as f:
        return results + read_parts(f)


def test_every_serial_driver(compare, tmp_path):
    for seed, (name, (settings, _)) in enumerate(DRIVERS.items()):
        with h5py.File(tmp_path / name, "w", **settings) as f:
            f.create_dataset("x", data=sample((300, 350), seed=seed), chunks=(16, 16), **GZIP)
    run = compare(read_through_each_driver, tmp_path)
    run.assert_reads_served(len(run.value))
    if HAS_ADDRESS_TABLE:
        assert 0 < run.stats["requests"] < run.stats["direct_file_reads"] / 4  # neighbours come together


@pytest.mark.parametrize("maxshape", [(2_000_000, 350), (None, 2_000_000)], ids=str)
@pytest.mark.slow
def test_a_mostly_empty_index_is_not_listed(compare, tmp_path, maxshape):
    with h5py.File(tmp_path / "x.h5", "w", libver="latest") as f:
        f.create_dataset("x", data=sample((300, 350)), chunks=(16, 16), maxshape=maxshape, **GZIP)
    run = compare(read_files, [tmp_path / "x.h5"])
    run.assert_reads_served(len(PARTS))
    assert run.stats["direct_file_reads"] == 0
