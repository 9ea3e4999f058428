"""Every kind of selection reads as on stock, and is served."""

import itertools

import h5py
import numpy as np
import pytest
from h5py import h5p, h5s, h5t

from harness import libhdf5
from harness.datasets import GZIP, make_file, outcome, prefilled, read_prefilled, sample

pytestmark = pytest.mark.sanitize

SHAPE, CHUNKS = (13, 22, 17), (4, 7, 5)


@pytest.fixture
def path(tmp_path):
    return make_file(tmp_path / "input.h5", sample(SHAPE), CHUNKS)


def slab(start, count, stride=None, block=None, shape=SHAPE):
    space = h5s.create_simple(shape)
    space.select_hyperslab(start, count, stride, block)
    return space


def combined(operation):
    space = slab((1, 2, 3), (8, 11, 9))
    space.select_hyperslab((4, 0, 1), (3, 4, 2), (3, 5, 8), (2, 3, 6), op=operation)
    return space


def points(coordinates, shape=SHAPE):
    space = h5s.create_simple(shape)
    space.select_elements(np.array(coordinates))
    return space


def shifted(space, offset):
    libhdf5.call("H5Soffset_simple", space, offset)
    return space


def file_selections():
    return {
        "all": h5s.create_simple(SHAPE),
        "element": slab((12, 21, 16), (1, 1, 1)),
        "one chunk": slab((4, 7, 5), CHUNKS),
        "edge chunk": slab((12, 21, 15), (1, 1, 2)),
        "inside a chunk": slab((5, 8, 6), (2, 3, 2)),
        "box": slab((1, 3, 2), (11, 17, 14)),
        "plane": slab((6, 0, 0), (1, 22, 17)),
        "series": slab((0, 9, 9), (13, 1, 1)),
        "strided": slab((0, 1, 2), (5, 7, 3), (3, 3, 7)),
        "stride past chunks": slab((0, 0, 0), (2, 2, 2), (12, 21, 16)),
        "blocks across chunks": slab((1, 0, 1), (2, 2, 2), (6, 11, 8), (5, 9, 7)),
        "touching blocks": slab((0, 0, 0), (4, 2, 3), (3, 9, 5), (3, 9, 5)),
        **{name: combined(getattr(h5s, f"SELECT_{name}")) for name in ("OR", "AND", "XOR", "NOTB", "NOTA")},
        "one point": points([(3, 4, 5)]),
        "points out of order": points([(12, 21, 16), (0, 0, 0), (5, 5, 5), (0, 0, 1), (12, 0, 3)]),
        "repeated points": points([(1, 1, 1), (9, 9, 9), (1, 1, 1)]),
        "shifted box": shifted(slab((1, 3, 2), (5, 6, 7)), (6, -3, 4)),
        "shifted element": shifted(slab((0, 0, 0), (1, 1, 1)), (7, 8, 9)),
        "shifted blocks": shifted(slab((2, 2, 2), (2, 2, 2), (5, 8, 6), (2, 3, 4)), (-2, 5, 1)),
        "shifted union": shifted(combined(h5s.SELECT_OR), (1, 2, -1)),
        "shifted points": shifted(points([(3, 3, 3), (8, 1, 2)]), (2, -1, 5)),
    }


def memory_selections(count):
    rng = np.random.default_rng(count)
    union = slab((0, 1), (1, count // 2 + 1), shape=(3, count + 2))
    if rest := count - count // 2 - 1:
        union.select_hyperslab((2, 0), (1, rest), op=h5s.SELECT_OR)
    return {
        "packed": h5s.create_simple((count,)),
        "higher rank": h5s.create_simple((1, count, 1, 1)),
        "strided": slab((2,), (count,), (3,), shape=(3 * count + 4,)),
        "column": slab((0, 1), (count, 1), shape=(count, 3)),
        "union": union,
        "points": points(rng.permutation(2 * count)[:count, None], (2 * count,)),
        "shifted": shifted(slab((1,), (count,), shape=(count + 9,)), (5,)),
        **({"scalar": h5s.create(h5s.SCALAR)} if count == 1 else {}),
    }


def read_every_pair(path):
    results = {}
    with h5py.File(path) as f:
        for name, in_file in file_selections().items():
            same = {} if name == "repeated points" else {"same": in_file}
            for other, in_memory in (memory_selections(in_file.get_select_npoints()) | same).items():
                results[name, other] = read_prefilled(f["x"], in_file, in_memory)
    return results


@pytest.mark.parametrize("options", ["", "threads=1"])
@pytest.mark.slow
def test_each_file_selection_into_each_memory_selection(compare, path, options):
    run = compare(read_every_pair, path, options=options)
    run.assert_reads_served(len(run.value))


@pytest.mark.slow
def test_long_selections_under_a_small_budget(compare, path):
    run = compare(read_every_pair, path, options="threads=3,budget=1MiB")
    # Only a list of points in memory must be held whole, to rule out that it names an element twice.
    long_lists = [key for key, buffer in run.value.items() if key[1] == "points" and buffer.size > 2000]
    assert run.reasons.keys() <= {"selection"}
    assert run.stats["reads_served"] >= len(run.value) - len(long_lists)


def raw_read(dataset, memory_space, file_space, dxpl=libhdf5.H5P_DEFAULT):
    buffer = prefilled(SHAPE, "i4")
    libhdf5.call("H5Dread", dataset, h5t.NATIVE_INT32, memory_space, file_space, dxpl, buffer)
    return buffer


def read_with_special_spaces(path):
    with h5py.File(path) as f:
        x = f["x"]
        spaces = file_selections()
        return [
            raw_read(x, libhdf5.H5S_ALL, libhdf5.H5S_ALL),
            raw_read(x, libhdf5.H5S_BLOCK, libhdf5.H5S_ALL),
            raw_read(x, h5s.create_simple((17, 13 * 22)), libhdf5.H5S_ALL),
            *(raw_read(x, libhdf5.H5S_ALL, spaces[name]) for name in spaces if name != "repeated points"),
            *(raw_read(x, libhdf5.H5S_BLOCK, space) for space in spaces.values()),
        ]


def test_all_and_block_spaces(compare, path):
    run = compare(read_with_special_spaces, path)
    run.assert_reads_served(len(run.value))


def read_with_a_selection_in_the_transfer_list(path):
    dxpl = h5p.create(h5p.DATASET_XFER)
    for operation, start in ((h5s.SELECT_SET, (1, 2, 3)), (h5s.SELECT_OR, (3, 9, 1))):
        libhdf5.call("H5Pset_dataset_io_hyperslab_selection", dxpl, 3, operation, start, None, (6, 10, 4), None)
    with h5py.File(path) as f:
        spaces = [(libhdf5.H5S_ALL, libhdf5.H5S_PLIST), (libhdf5.H5S_BLOCK, libhdf5.H5S_PLIST), (libhdf5.H5S_ALL,) * 2]
        return [raw_read(f["x"], *pair, dxpl) for pair in spaces]


def test_plist_selections_go_native_since_hdf5_has_no_call_to_read_them(compare, path):
    run = compare(read_with_a_selection_in_the_transfer_list, path)
    assert (run.reasons, run.stats["reads_served"]) == ({"selection": 2}, 1)


def read_with_odd_selections(path):
    nothing = h5s.create_simple(SHAPE)
    nothing.select_none()
    unlimited = slab((0, 0, 0), (h5s.UNLIMITED, 1, 1), (2, 1, 1))
    five = h5s.create_simple((5,))
    cases = [
        (nothing, nothing),
        (slab((0, 0, 0), (0, 1, 1)), h5s.create(h5s.NULL)),
        (slab((10, 0, 0), (5, 1, 1)), five),
        (shifted(slab((0, 0, 0), (5, 1, 1)), (9, 0, 0)), five),
        (shifted(slab((0, 0, 0), (5, 1, 1)), (0, -1, 0)), five),
        (points([(0, 0, 0)] * 4 + [(14, 0, 0)]), five),
        (slab((0, 0, 0), (6, 1, 1)), five),
        (slab((0, 0, 0), (5, 1, 1)), slab((3,), (5,), shape=(5,))),
        (unlimited, five),
        (points([(0, 0, 0), (12, 9, 9), (5, 5, 5)]), points([(1,), (1,), (1,)], (5,))),
        (slab((1, 1, 1), (5, 1, 1), shape=(8, 8, 8)), five),
    ]
    with h5py.File(path) as f:
        buffers = [prefilled(SHAPE, "i4") for _ in cases]
        errors = [outcome(f["x"].id.read, m, s, buffer) for (s, m), buffer in zip(cases, buffers, strict=True)]
        return errors, buffers, f["x"][...]


def test_empty_invalid_and_foreign_selections_do_what_they_do_on_stock(compare, path):
    run = compare(read_with_odd_selections, path)
    assert sum(error is not None for error in run.value[0]) >= 7
    assert run.reasons.keys() == {"selection"}
    assert run.stats["reads_served"] >= 1


def read_together(path, names):
    with h5py.File(path) as f:
        datasets = [f[name] for name in names]
        types = [dataset.id.get_type() for dataset in datasets]
        spaces = list(file_selections().values())[5 : 5 + len(names)]
        buffers = [prefilled(SHAPE, dataset.dtype) for dataset in datasets]
        blocks = [libhdf5.H5S_BLOCK] * len(names)
        libhdf5.call("H5Dread_multi", len(names), datasets, types, blocks, spaces, libhdf5.H5P_DEFAULT, buffers)
        return buffers


def test_multi_dataset_reads(compare, path):
    with h5py.File(path, "a") as f:
        f.create_dataset("doubles", data=sample(SHAPE, "f8", 1), chunks=(13, 2, 9), **GZIP)
        f["contiguous"] = sample(SHAPE, "i2", 2)
    compare(read_together, path, ["x", "doubles"]).assert_reads_served(1)
    mixed = compare(read_together, path, ["x", "contiguous", "doubles"])
    assert mixed.reasons == {"not_chunked": 1}  # a call is served whole or not at all


def read_overlapping_unions(path):
    """HDF5 miscounts some of these, and then reads other elements than its own description names."""
    results = []
    with h5py.File(path) as f:
        data = f["x"]
        for stride, block, count, start in itertools.product((2, 3), (1, 2), (3, 6), range(7)):
            space = data.id.get_space()
            space.select_hyperslab((1, 0), (1, count), (1, stride), (1, block))
            space.select_hyperslab((1, start), (1, 1), (1, stride), (1, block), op=h5s.SELECT_OR)
            results.append(read_prefilled(data, space, space))
    return results


def test_a_strided_selection_joined_with_a_part_of_itself(compare, tmp_path):
    run = compare(read_overlapping_unions, make_file(tmp_path / "x.h5", sample((4, 40)), (3, 9)))
    assert run.stats["reads_served"] > 0 and run.reasons.keys() <= {"selection"}
