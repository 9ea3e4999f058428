"""Seeded random strings and sequences, in random layouts and selections, read as on stock into pre-filled buffers."""

import math

import h5py
import numpy as np
import pytest
from h5py import h5s, h5t
from test_property import random_file_selection, random_memory_selection

from harness import vlen
from harness.datasets import FILTERS, creation_list, sample

pytestmark = pytest.mark.slow

DATASETS, READS, FEWEST_SERVED = 24, 5, 256
NUMBERS = ["u1", "<i2", ">i2", "<i4", ">u4", "<f4", ">f8"]
LETTERS = list("ab cdé水\U0001f600")


def random_length(rng):
    return int(rng.choice([0, rng.integers(1, 12), 70_000], p=[0.1, 0.899, 0.001]))  # the last outgrows a collection


def random_values(rng, count, base):
    lengths = [None if rng.random() < 0.1 else random_length(rng) for _ in range(count)]
    if base:
        pool = sample(70_100, base, rng)
        return [n if n is None else pool[i % 100 :][:n].tobytes() for i, n in enumerate(lengths)]
    text = "".join(rng.choice(LETTERS, 70_100))
    return [n if n is None else text[i % 100 : i % 100 + n].encode() for i, n in enumerate(lengths)]


def write_random_dataset(rng, file, name):
    rank = rng.integers(1, 4)
    side = 1500 ** (1 / rank)
    shape = rng.integers(int(0.8 * side), int(1.3 * side), rank).tolist()
    chunks = [int(rng.integers(1 + size // 6, size + 1)) for size in shape]
    filters = rng.permutation(list(FILTERS)[:2])[: rng.integers(3)]  # HDF5 refuses a checksum of references
    dcpl = creation_list(chunks, filters) if rng.random() < 0.75 else None
    base = rng.choice([*NUMBERS, "S3", "u1,>f4"]) if rng.random() < 0.5 else None
    datatype = vlen.sequence_type(base) if base else vlen.string_type(rng.choice([h5t.CSET_ASCII, h5t.CSET_UTF8]))
    dataset = vlen.create(file, name, datatype, shape, dcpl)

    # Some are written only in part, which leaves chunks unallocated. Rewriting leaves the heap out of order.
    space = h5s.create_simple(tuple(shape))
    start = [int(rng.integers(size // 2)) if rng.random() < 0.2 else 0 for size in shape]
    space.select_hyperslab(tuple(start), tuple(np.subtract(shape, start)))
    vlen.write(dataset, random_values(rng, space.get_select_npoints(), base), space)
    if rng.random() < 0.5:
        points = rng.permutation(math.prod(shape))[:300]
        space.select_elements(np.transpose(np.unravel_index(points, shape)))
        vlen.write(dataset, random_values(rng, len(points), base), space)


def large_file_selection(rng, shape):
    if rng.random() < 0.15:
        space = h5s.create_simple(shape)
        space.select_elements(rng.integers(0, shape, (600, len(shape))))
        return space
    while (space := random_file_selection(rng, shape)).get_select_npoints() < FEWEST_SERVED:
        pass
    return space


def read_at_random(path, seed):
    rng = np.random.default_rng(seed)
    digests = {}
    with h5py.File(path) as f:
        for name, dataset in f.items():
            for read in range(READS):
                datatype = dataset.id.get_type()
                if not vlen.is_string(datatype) and datatype.get_super().dtype.kind in "iuf" and rng.random() < 0.6:
                    datatype = vlen.sequence_type(rng.choice(NUMBERS))
                in_file = large_file_selection(rng, dataset.shape)
                values = vlen.read(dataset.id, datatype, in_file, random_memory_selection(rng, in_file))
                digests[name, read] = vlen.digest(values)
    return digests


@pytest.mark.parametrize(
    ("seed", "user_block", "sizes", "options"),
    [
        pytest.param(1, 0, (8, 8), "", marks=pytest.mark.sanitize),
        pytest.param(2, 512, (4, 4), "budget=16MiB,threads=4", marks=pytest.mark.sanitize),
        (3, 4096, (4, 8), "threads=1"),
        (4, 0, (8, 4), "read_ahead=off"),
    ],
)
def test_random_reads(compare, tmp_path, seed, user_block, sizes, options):
    rng = np.random.default_rng(seed)
    with vlen.new_file(tmp_path / "input.h5", user_block, sizes) as f:
        for number in range(DATASETS):
            write_random_dataset(rng, f, str(number))
    run = compare(read_at_random, tmp_path / "input.h5", seed, options=options)
    # Now and then a read has a conversion that h5jet leaves to HDF5, or takes little from each collection.
    assert run.reasons.keys() <= {"conversion", "few_values"}
    assert run.stats["reads_served"] >= DATASETS * READS - 3
