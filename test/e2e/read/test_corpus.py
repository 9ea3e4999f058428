"""Real files read the same through h5jet, which serves each filtered dataset of fixed-size elements."""

import hashlib

import h5py
import numpy as np
import pytest

from harness.datasets import read_prefilled

pytestmark = pytest.mark.slow

pytest.importorskip("hdf5plugin")

SLICES = 4


def random_box(rng, dataset):
    space = dataset.id.get_space()
    if dataset.shape:
        start = rng.integers(0, dataset.shape)
        stride = rng.integers(1, 4, dataset.ndim)
        count = rng.integers(1, (dataset.shape - start - 1) // stride + 2)
        space.select_hyperslab(tuple(start), tuple(count), tuple(stride))
    return space


def digests(rng, dataset):
    if dataset.dtype.hasobject:
        return [repr(np.asarray(dataset[()]).tolist())]
    parts = [dataset.id.get_space(), *(random_box(rng, dataset) for _ in range(SLICES))]
    return [hashlib.sha1(read_prefilled(dataset, part).tobytes()).hexdigest() for part in parts]


def read_corpus(paths, servable):
    """Read the datasets that h5jet must serve, or all the others."""
    rng = np.random.default_rng(0)
    results = {}

    def visit(name, item):
        if isinstance(item, h5py.Dataset) and item.size:
            filtered = item.id.get_create_plist().get_nfilters() > 0
            if servable == (filtered and not item.dtype.hasobject):
                results[item.file.filename, name] = digests(rng, item)

    for path in paths:
        with h5py.File(path) as f:
            f.visititems(visit)
    return results


@pytest.mark.sanitize
def test_every_filtered_dataset_is_served_and_equal(compare, corpus):
    run = compare(read_corpus, corpus, True)
    run.assert_reads_served(len(run.value) * (1 + SLICES))


def test_every_other_dataset_is_equal(compare, corpus):
    run = compare(read_corpus, corpus, False)
    assert run.reasons.keys() <= {"not_chunked", "unfiltered", "variable_length", "few_values", "virtual_dataset"}
