"""Reads into another type than the file's, from h5py down to the scatter."""

import ctypes
import itertools

import h5py
import numpy as np
import pytest

from harness import libhdf5
from harness.datasets import GZIP, make_file, outcome, read_prefilled, sample
from harness.versions import HDF5_VERSION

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
    assert run.reasons.keys() == {"conversion"}
    assert run.stats["reads_served"] == len(run.value) - run.reasons["conversion"]
    if HDF5_VERSION >= (1, 14, 6):
        assert run.reasons["conversion"] == 2 * len(pairs)
    else:  # h5jet tries each pair on the library, and an earlier one agrees on more of them
        assert run.reasons["conversion"] <= 2 * len(pairs)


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


@ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_ssize_t] * 9)
def convert_to_sevens(source, target, cdata, count, stride, background_stride, buffer, background, dxpl):
    if ctypes.c_int.from_address(cdata).value == 1:  # H5T_CONV_CONV
        for i in range(count):
            ctypes.c_double.from_address(buffer + i * (stride or 8)).value = 7
    return 0


def read_around_registering(path, dtype, hard):
    with h5py.File(path) as f:
        dataset = f["x"]
        before = read_prefilled(dataset, h5py.h5s.ALL, dtype=dtype)
        libhdf5.call("H5Tregister", int(not hard), "sevens", h5py.h5t.STD_I64BE, h5py.h5t.IEEE_F64LE, convert_to_sevens)
        after = read_prefilled(dataset, h5py.h5s.ALL, dtype=dtype)
        libhdf5.call("H5Tunregister", -1, "sevens", -1, -1, 0)  # or HDF5 would call it once Python has ended
        return before, after


@pytest.mark.parametrize(
    ("stored", "wanted", "hard"),
    [(">i8", "<f8", True), (">i8", "<f8", False), ([("a", ">i8"), ("b", "i1")], [("a", "<f8"), ("b", "i1")], True)],
    ids=["hard", "soft", "member"],
)
def test_a_function_that_is_registered_later_is_used(compare, tmp_path, stored, wanted, hard):
    path = make_file(tmp_path / "input.h5", np.ones((20, 30), stored), (8, 8))
    run = compare(read_around_registering, path, wanted, hard)
    before, after = run.value
    assert not np.array_equal(before, after)
    assert (run.stats["reads_served"], run.reasons) == (1, {"conversion": 1})
