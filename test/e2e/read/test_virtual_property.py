"""Seeded random virtual datasets read as on stock, into pre-filled buffers."""

import math

import h5py
import numpy as np
import pytest
from h5py import h5d, h5p, h5s, h5t

from harness import libhdf5

DATASETS, READS = 40, 12
TYPES = ["u1", "<i2", ">i4", "<f4", "<f8"]


# A hyperslab is a list with one (start, count, stride, block) for each dimension.
def select(space, hyperslab, operation=h5s.SELECT_SET):
    space.select_hyperslab(*(tuple(map(int, column)) for column in zip(*hyperslab, strict=True)), op=operation)
    return space


def partition(rng, hyperslab, depth):
    """Cut a hyperslab into disjoint ones, which lie side by side or are interleaved."""
    d = rng.integers(len(hyperslab))
    start, count, stride, block = hyperslab[d]
    if depth == 0 or count < 2:
        return [hyperslab]
    cut, width = rng.integers(1, count), rng.integers(2, 4)
    if stride == 1 and count >= 4 * width and rng.random() < 0.3:
        halves = [(start + shift, count // (2 * width), 2 * width, width) for shift in (0, width)]
    elif rng.random() < 0.25:
        halves = [(start + shift * stride, (count + 1 - shift) // 2, 2 * stride, block) for shift in (0, 1)]
    else:
        halves = [(start, cut, stride, block), (start + cut * stride, count - cut, stride, block)]
    return [part for half in halves for part in partition(rng, [*hyperslab[:d], half, *hyperslab[d + 1 :]], depth - 1)]


def random_slab(rng, size):
    """One dimension of a hyperslab with `size` coordinates."""
    block = rng.choice([b for b in (1, 2, 3) if size % b == 0]) if rng.random() < 0.1 else 1
    return rng.integers(3), size // block, block + rng.choice([0, 0, 0, 1, 2]), block


def source_shape(rng, target):
    shape = [count * block for _, count, _, block in target]
    kind = rng.choice(["same", "squeezed", "expanded", "flat", "reversed"], p=[0.5, 0.15, 0.15, 0.1, 0.1])
    if kind == "squeezed":
        return [size for size in shape if size > 1] or [1]
    if kind == "expanded":
        shape.insert(rng.integers(len(shape) + 1), 1)
    return {"flat": [math.prod(shape)], "reversed": shape[::-1]}.get(kind, shape)


def write_source(rng, file, name, shape):
    dtype = rng.choice(TYPES)
    chunks = tuple(int(rng.integers(1 + size // 5, size + 1)) for size in shape)
    fill = {"fillvalue": 9} if rng.random() < 0.8 else {"fill_time": "never"}
    gzip = {"chunks": chunks, "compression": 1}
    storage = rng.choice([gzip, gzip | {"shuffle": True}, {"chunks": chunks}, {}])
    if not storage:
        file[name] = (rng.random(shape) * 200).astype(dtype)
        return
    data = file.create_dataset(name, shape, dtype, **storage, **fill)
    first = rng.integers(shape[0]) if rng.random() < 0.2 else 0  # the chunks before it are not allocated
    data[first:] = (rng.random(shape) * 200).astype(dtype)[first:]


def write_virtual(rng, files, name, overlapping):
    rank = rng.integers(1, 5)
    shape = tuple(rng.integers(1, 3 + int(3000 ** (1 / rank)), rank).tolist())
    whole = [(0, size, 1, 1) for size in shape]
    targets = partition(rng, whole, rng.integers(5)) + (partition(rng, whole, 2)[:1] if overlapping else [])
    kept = rng.choice([1, 0.7])
    dtype = np.dtype(rng.choice(TYPES))
    dcpl = h5p.create(h5p.DATASET_CREATE)
    dcpl.set_layout(h5d.VIRTUAL)
    fill = rng.choice(["default", "chosen", "undefined"], p=[0.3, 0.6, 0.1])
    if fill == "chosen":
        dcpl.set_fill_value(np.array(77, dtype))
    elif fill == "undefined":
        libhdf5.call("H5Pset_fill_value", dcpl, h5t.py_create(dtype), 0)
    if rng.random() < 0.2:
        dcpl.set_fill_time(h5d.FILL_TIME_NEVER)

    shared = rng.random() < 0.3  # all mappings draw on one source
    if shared:
        write_source(rng, files["a.h5"], name, shape)
    for number in rng.permutation(len(targets)):
        target = targets[number]
        if rng.random() > kept:
            continue
        virtual = h5s.create_simple(shape)
        if target != whole:
            select(virtual, target)
        if shared:
            moved = [(rng.integers(start + 1), *rest) for start, *rest in target]
            dcpl.set_virtual(virtual, b"a.h5", name.encode(), select(h5s.create_simple(shape), moved))
            continue
        extent = source_shape(rng, target)
        source = h5s.create_simple(tuple(extent))
        if rng.random() < 0.7:
            slabs = [random_slab(rng, size) for size in extent]
            extent = [int(start + count * stride + rng.integers(2)) for start, count, stride, _ in slabs]
            source = select(h5s.create_simple(tuple(extent)), slabs)
        file_name, path = rng.choice([*files, "absent.h5"], p=[0.31, 0.31, 0.31, 0.07]), f"{name}-{number}"
        if file_name in files and rng.random() < 0.95:
            write_source(rng, files[file_name], path, tuple(extent))
        dcpl.set_virtual(virtual, file_name.encode(), path.encode(), source)
    h5d.create(files["."].id, name.encode(), h5t.py_create(dtype), h5s.create_simple(shape), dcpl=dcpl)


def random_hyperslab(rng, shape):
    axes = []
    for size in shape:
        start = rng.integers(size) if rng.random() < 0.6 else 0
        block = rng.integers(1, size - start + 1) if rng.random() < 0.2 else 1
        stride = block + rng.choice([0, 0, 1, 2, 5])
        most = (size - start - block) // stride + 1
        axes.append((start, rng.choice([1, most, rng.integers(1, most + 1)]), stride, block))
    return axes


def random_spaces(rng, shape):
    file = h5s.create_simple(shape)
    hyperslab = [(0, size, 1, 1) for size in shape]
    if rng.random() < 0.85:
        select(file, hyperslab := random_hyperslab(rng, shape))
    selected = [count * block for _, count, _, block in hyperslab]
    if file.get_select_type() != h5s.SEL_ALL and rng.random() < 0.3:
        select(file, random_hyperslab(rng, shape), h5s.SELECT_OR)
        selected = [file.get_select_npoints()]
        # HDF5 miscounts the union of a strided selection and a part of it, and may then crash.
        if file.is_regular_hyperslab() and np.prod(file.get_regular_hyperslab()[2:]) != selected[0]:
            return random_spaces(rng, shape)
    kind = rng.choice(["packed", "flat", "like the file", "scattered"])
    if kind == "like the file":
        return file, file.copy()
    if kind == "scattered":
        slabs = [random_slab(rng, size) for size in selected]
        return file, select(h5s.create_simple(tuple(int(s + c * step) for s, c, step, _ in slabs)), slabs)
    return file, h5s.create_simple(tuple(map(int, selected)) if kind == "packed" else (file.get_select_npoints(),))


def memory_types(dtype):
    return [dtype.newbyteorder("=").str, "<f8", "<i2"]


def read_at_random(path, seed):
    rng = np.random.default_rng(seed)
    results = []
    with h5py.File(path) as f:
        for number in range(DATASETS):
            data = f[f"v{number}"]
            for _ in range(READS):
                file, memory = random_spaces(rng, data.shape)
                buffer = np.full(memory.shape, 111, rng.choice(memory_types(data.dtype)))
                data.id.read(memory, file, buffer)
                results.append(buffer)
    return results


def write_files(folder, seed, overlapping=False):
    rng = np.random.default_rng(seed)
    with (
        h5py.File(folder / "virtual.h5", "w") as own,
        h5py.File(folder / "a.h5", "w") as first,
        h5py.File(folder / "b.h5", "w", libver="latest") as second,
    ):
        for number in range(DATASETS):
            write_virtual(rng, {".": own, "a.h5": first, "b.h5": second}, f"v{number}", overlapping)
    return folder / "virtual.h5"


@pytest.mark.slow
@pytest.mark.parametrize("seed", [pytest.param(0, marks=pytest.mark.sanitize), *range(1, 4)])
def test_random_mappings(compare, tmp_path, seed):
    options = "budget=2MiB" if seed % 2 else ""
    run = compare(read_at_random, write_files(tmp_path, seed), seed, options=options)
    run.assert_reads_served(DATASETS * READS)


@pytest.mark.slow
def test_overlapping_mappings_go_native_only_where_they_are_read(compare, tmp_path):
    run = compare(read_at_random, write_files(tmp_path, 9, overlapping=True), 9)
    assert run.reasons.keys() == {"virtual_dataset"}
    assert run.stats["reads_served"] > DATASETS
