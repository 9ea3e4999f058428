"""Seeded random shapes, chunkings, pipelines and selections read as on stock, into pre-filled buffers."""

import hashlib
import math

import h5py
import numpy as np
import pytest
from h5py import h5s

from harness import libhdf5
from harness.datasets import FILTERS, create, creation_list, read_prefilled, sample

pytestmark = pytest.mark.slow

DATASETS, READS = 120, 10
TYPES = ["u1", "<i2", ">i2", "<f4", ">u4", "<f8", "c16", "S3", "S11", "u1,>f4,S2"]


def write_random_dataset(rng, file, name):
    rank = rng.integers(1, 6)
    shape = rng.integers(1, 2 + int(5000 ** (1 / rank)), rank).tolist()
    chunks = [int(rng.integers(1 + size // 6, size + 3)) for size in shape]
    maxshape = [None if rng.random() < 0.3 else max(pair) for pair in zip(shape, chunks, strict=True)]
    dtype = np.dtype(TYPES[rng.integers(len(TYPES))])
    dcpl = creation_list(chunks, rng.permutation(list(FILTERS))[: rng.integers(1, 4)])
    if dtype.kind in "iuf" and rng.random() < 0.5:
        dcpl.set_fill_value(np.array(7, dtype))
    dataset = create(file, name, shape, dtype, dcpl, maxshape)
    # Some datasets are written only in part, which leaves chunks unallocated.
    part = tuple(slice(rng.integers(size) if rng.random() < 0.2 else 0, size) for size in shape)
    dataset[part] = sample(shape, dtype, rng)[part]


def add_hyperslab(rng, space, operation):
    axes = []
    for size in space.shape:
        start = rng.integers(size) if rng.random() < 0.7 else 0
        block = rng.integers(1, size - start + 1) if rng.random() < 0.6 else 1
        stride = block + rng.integers(0, 1 + size // 4)
        count = rng.integers(1, (size - start - block) // stride + 2)
        axes.append((start, count, stride, block))
    space.select_hyperslab(*zip(*axes, strict=True), op=operation)


def random_file_selection(rng, shape):
    space = h5s.create_simple(shape)
    kind = rng.choice(["all", "regular", "irregular", "points"], p=[0.1, 0.45, 0.3, 0.15])
    if kind == "all":
        return space
    if kind == "points":
        space.select_elements(rng.integers(0, shape, (rng.integers(1, 60), len(shape))))
    else:
        add_hyperslab(rng, space, h5s.SELECT_SET)
    for _ in range(rng.integers(1, 4) if kind == "irregular" else 0):
        add_hyperslab(rng, space, rng.choice([h5s.SELECT_OR, h5s.SELECT_XOR]))
    if not space.get_select_npoints():
        return random_file_selection(rng, shape)
    if rng.random() < 0.25:
        low, high = map(np.array, space.get_select_bounds())
        libhdf5.call("H5Soffset_simple", space, rng.integers(-low, shape - high).tolist())
    return space


def random_memory_selection(rng, in_file):
    count = in_file.get_select_npoints()
    kind = rng.choice(["packed", "same", "box", "points"], p=[0.3, 0.2, 0.4, 0.1])
    if kind == "same" and in_file.get_select_type() != h5s.SEL_POINTS:  # points may repeat, but not in memory
        return in_file
    rows = math.gcd(count, int(rng.integers(1, 61)))
    box = np.array([rows, count // rows])
    if kind == "packed":
        return h5s.create_simple(tuple(box))
    if kind == "points" and count < 3000:
        space = h5s.create_simple((count + 5,))
        space.select_elements(rng.permutation(count + 5)[:count, None])
        return space
    start, stride = rng.integers(0, 3, 2), rng.integers(1, 3, 2)
    space = h5s.create_simple(tuple(start + box * stride))
    space.select_hyperslab(tuple(start), tuple(box), tuple(stride))
    return space


def read_at_random(path, seed):
    rng = np.random.default_rng(seed)
    digests = {}
    with h5py.File(path) as f:
        for name, dataset in f.items():
            for read in range(READS):
                in_file = random_file_selection(rng, dataset.shape)
                buffer = read_prefilled(dataset, in_file, random_memory_selection(rng, in_file))
                digests[name, read] = hashlib.sha1(buffer.tobytes()).hexdigest()
    return digests


@pytest.mark.parametrize(
    ("seed", "libver", "options"),
    [
        pytest.param(1, "earliest", "", marks=pytest.mark.sanitize),
        pytest.param(2, "latest", "budget=16MiB,threads=4", marks=pytest.mark.sanitize),
        (3, "latest", "threads=1,w0=0"),
        (4, "v108", "budget=16MiB,w0=1,read_ahead=off"),
    ],
)
def test_random_reads(compare, tmp_path, seed, libver, options):
    rng = np.random.default_rng(seed)
    with h5py.File(tmp_path / "input.h5", "w", libver=(libver, "latest")) as f:
        for number in range(DATASETS):
            write_random_dataset(rng, f, str(number))
    compare(read_at_random, tmp_path / "input.h5", seed, options=options).assert_reads_served(DATASETS * READS)
