"""Reads into another type than the file's, from h5py down to the scatter."""

import itertools

import h5py
import numpy as np
import pytest

from harness.datasets import GZIP, make_file, outcome, read_prefilled, sample

pytestmark = pytest.mark.sanitize

NUMBERS = ["i1", "<u2", ">i2", "<i4", ">u4", "<i8", "<f4", ">f4", "<f8"]
RECORD = np.dtype([("id", ">i8"), ("energy", "f4"), ("at", [("x", "f4"), ("y", "f8")]), ("adc", "u2", (3,))])


def read_as(path, types):
    with h5py.File(path) as f:
        results = {}
        for (name, dataset), dtype in itertools.product(f.items(), types):
            space = dataset.id.get_space()
            space.select_hyperslab((1, 2), (9, 4), (2, 7), (1, 5))
            for part in (h5py.h5s.ALL, space):
                results[name, str(dtype), part is space] = outcome(read_prefilled, dataset, part, dtype=dtype)
        return results


def test_numbers(compare, tmp_path):
    with h5py.File(tmp_path / "input.h5", "w") as f:
        for dtype in NUMBERS:
            values = (sample((20, 30), "i8") - 1000) * 0.37
            dataset = f.create_dataset(dtype, values.shape, dtype, chunks=(8, 8), fillvalue=100, **GZIP)
            dataset[:16] = values[:16]
    run = compare(read_as, tmp_path / "input.h5", NUMBERS)
    # As docs/records.md says: in non-native byte order, a float to a signed integer or to a narrower float.
    pairs = [("<f4", ">i2"), ("<f8", ">i2"), ("<f8", ">f4"), *((">f4", to) for to in NUMBERS if "i" in to)]
    assert run.reasons == {"conversion": 2 * len(pairs)}
    assert run.stats["reads_served"] == len(run.value) - 2 * len(pairs)


def test_record_members_by_name(compare, tmp_path):
    data = np.zeros((20, 30), RECORD)
    for seed, member in enumerate([data["id"], data["energy"], data["at"]["x"], data["at"]["y"], data["adc"]]):
        member[...] = sample(member.shape, seed=seed)
    types = [
        [("energy", "f4")],
        [("adc", "u2", (3,)), ("id", "<i8")],
        [("at", [("y", "f4")]), ("energy", "f8")],
        [("adc", "f8", (3,))],
        [("absent", "i4"), ("id", "i4")],
        np.dtype(RECORD.descr, align=True),
    ]
    run = compare(read_as, make_file(tmp_path / "input.h5", data, (8, 8)), types)
    run.assert_reads_served(len(run.value))


def test_other_conversions_go_native(compare, tmp_path):
    path = make_file(tmp_path / "input.h5", sample((20, 30), "f8"), (8, 8))
    run = compare(read_as, path, ["S8", "i4,i4"])
    assert run.reasons == {"conversion": 4}
