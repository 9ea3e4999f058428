"""Lists of indices, and chunks whose rows are short, read and write as on stock, and are served."""

import itertools

import h5py
import numpy as np
import pytest
from h5py import h5s

from harness import libhdf5
from harness.datasets import GZIP, make_file, read_prefilled, sample

SHAPE, CHUNKS = (23, 19, 14), (4, 7, 5)


def random_runs(rng, length):
    """(start, count) pairs that neither touch nor reach the ends of the axis."""
    edges = np.sort(rng.choice(np.arange(2, length - 2), 2 * rng.integers(1, 4), replace=False)).reshape(-1, 2)
    return [(int(start), int(end - start)) for start, end in edges]


def union(boxes):
    space = h5s.create_simple(SHAPE)
    space.select_none()
    for box in boxes:
        space.select_hyperslab(*zip(*box, strict=True), op=h5s.SELECT_OR)
    return space


def read_products(path):
    """Whole products of lists, and ones that lack a box or have one moved, with and without an offset."""
    rng, results = np.random.default_rng(0), []
    with h5py.File(path) as f:
        for flaw, shifted, _ in itertools.product(("none", "missing", "moved"), (False, True), range(8)):
            lists = [random_runs(rng, length) for length in SHAPE]
            boxes = list(itertools.product(*lists))
            if flaw != "none" and len(boxes) > 1:
                *outer, (start, count) = boxes.pop(rng.integers(len(boxes)))
                boxes += [(*outer, (start + 1, count))] * (flaw == "moved")
            space = union(boxes)
            if shifted:
                libhdf5.call("H5Soffset_simple", space, tuple(int(step) for step in rng.integers(-2, 3, 3)))
            memories = [h5s.create_simple((space.get_select_npoints(),))]
            if flaw == "none":
                counts = tuple(sum(count for _, count in runs) for runs in lists)
                memories.append(h5s.create_simple(tuple(2 * count + 1 for count in counts)))
                memories[-1].select_hyperslab((1, 0, 1), counts, (2, 1, 2))
            results += [read_prefilled(f["x"], space, memory) for memory in memories]
    return results


@pytest.mark.sanitize
def test_products_of_lists_and_selections_that_nearly_are(compare, tmp_path):
    run = compare(read_products, make_file(tmp_path / "input.h5", sample(SHAPE), CHUNKS))
    run.assert_reads_served(len(run.value))


def read_many_blocks(path):
    with h5py.File(path) as f:
        space = f["x"].id.get_space()
        space.select_hyperslab((1,), (20_000,), (5,), (2,))
        return read_prefilled(f["x"], space, h5s.create_simple((40_000,)))


def test_lists_too_long_for_the_budget_are_served_in_windows(compare, tmp_path):
    path = make_file(tmp_path / "input.h5", sample(100_000), (1000,))
    compare(read_many_blocks, path, options="budget=1MiB").assert_reads_served(1)


def use_lists():
    picks = [0, 1, 2, 5, 7, 9, 12, 13]
    parts = [np.s_[picks], np.s_[:, picks], np.s_[..., picks], np.s_[3:20:4, picks, 1::3], np.s_[6, 2, picks]]
    with h5py.File("x.h5", "w") as f:
        x = f.create_dataset("x", SHAPE, "i4", chunks=CHUNKS, fillvalue=7, **GZIP)
        results = []
        for seed, part in enumerate(parts):
            results.append(x.astype("f8")[part])
            x[part] = sample(results[-1].shape, "i4", seed)
            results += [x[part], x[...]]
        return results


def test_lists_along_each_axis_are_read_and_written(compare):
    run = compare(use_lists)
    assert (run.stats["reads_served"], run.stats["writes_served"], run.reasons) == (15, 5, {})


def use_narrow_chunks(dtype, chunks):
    data = sample((40, 18, 21, 3), dtype)
    with h5py.File("x.h5", "w") as f:
        f.create_dataset("x", data.shape, dtype, chunks=chunks, fillvalue=9, **GZIP)[:, :16] = data[:, :16].astype("f8")
    results = []
    for memory_type, part in itertools.product((dtype, "f8"), (..., np.s_[1:, ::2, 1::3])):
        with h5py.File("x.h5") as f:  # the first read of a whole chunk bypasses the cache, and the second fills it
            results += [f["x"].astype(memory_type)[part] for _ in range(2)]
    return results


@pytest.mark.parametrize(
    ("dtype", "chunks"),
    [
        ("u1", (4, 4, 4, 1)),
        ("<u2", (40, 8, 8, 1)),
        ("<f4", (7, 4, 5, 3)),
        pytest.param("f8", (40, 16, 21, 2), marks=pytest.mark.sanitize),
    ],
)
def test_narrow_chunks(compare, dtype, chunks):
    run = compare(use_narrow_chunks, dtype, chunks, options="threads=2")
    assert (run.stats["reads_served"], run.stats["writes_served"], run.reasons) == (8, 1, {})
