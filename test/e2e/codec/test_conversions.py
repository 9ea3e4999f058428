"""Reads and writes whose memory type differs from the file's, compared with stock HDF5 byte for byte."""

import ctypes
import platform

import h5py
import numpy as np
import pytest
from h5py import h5d, h5p, h5s, h5t

pytestmark = pytest.mark.slow

SHAPE, CHUNKS = (37, 50), (8, 16)
EVERYTHING = np.s_[0:37, 0:50]
SELECTIONS = [EVERYTHING, np.s_[3:30, 5:41], np.s_[1:37:3, 2:50:7], np.s_[9:10, 17:18]]

POINT = np.dtype([("position", "<f4", 3), ("charge", ">i2")])
ROW = np.dtype([("ok", "?"), ("time", "<f8"), ("name", "S5"), ("points", POINT, 2), ("id", "<u4")], align=True)

NUMBERS = [
    ("<f4", "<f8"),
    (">f4", "<f8"),
    (">f8", "<f8"),
    ("<f8", "<f4"),
    ("<f2", "<f4"),
    ("<f8", "<i4"),
    ("<i8", "<i2"),
    (">i2", "<i4"),
    ("<i4", ">u2"),
    (">i4", "<f4"),
    ("<c8", "<c16"),
    ("S6", "S4"),
]
RECORDS = [
    (ROW, np.dtype([("time", "<f8")])),
    (ROW, np.dtype([("ok", "?"), ("time", "<f8")], align=True)),
    (ROW, np.dtype([("id", "<i8"), ("name", "S8"), ("time", "<f4")])),
    (ROW, np.dtype([("absent", "<i2"), ("points", [("other", "u1"), ("position", "<f8", 3)], 2)], align=True)),
    (np.dtype([("id", ">i2")]), ROW),
    (np.dtype([("time", "<f4"), ("points", [("charge", "<i8")], 2)]), ROW),
]
PAIRS = [(np.dtype(source), np.dtype(target)) for source, target in NUMBERS] + RECORDS


def noise(shape, dtype, seed):
    """Random bytes, which hold NaNs, denormals and overflows, and show what happens to padding."""
    size = int(np.prod(shape)) * dtype.itemsize
    return np.random.default_rng(seed).integers(0, 256, size, "u1").view(dtype).reshape(shape)


def create(file, name, file_type, fill=None, fill_time=h5d.FILL_TIME_IFSET):
    creation = h5p.create(h5p.DATASET_CREATE)
    creation.set_chunk(CHUNKS)
    creation.set_deflate(1)
    creation.set_fill_time(fill_time)
    if fill is not None:
        creation.set_fill_value(fill)
    if isinstance(file_type, np.dtype):
        file_type = h5t.py_create(file_type, logical=True)
    return h5py.Dataset(h5d.create(file.id, name.encode(), file_type, h5s.create_simple(SHAPE), creation))


def spaces(selection):
    """The memory and file spaces of a pair of slices, and the shape that they select."""
    ranges = [range(*part.indices(extent)) for part, extent in zip(selection, SHAPE, strict=True)]
    shape = tuple(map(len, ranges))
    in_file = h5s.create_simple(SHAPE)
    in_file.select_hyperslab(tuple(part.start for part in ranges), shape, tuple(part.step for part in ranges))
    return h5s.create_simple(shape), in_file, shape


def read(dataset, dtype, selection):
    in_memory, in_file, shape = spaces(selection)
    buffer = noise(shape, dtype, 1)
    dataset.id.read(in_memory, in_file, buffer)
    return buffer.view("u1")


def write(dataset, dtype, selection, seed):
    in_memory, in_file, shape = spaces(selection)
    dataset.id.write(in_memory, in_file, noise(shape, dtype, seed))


def make_file(path, dtypes, written=EVERYTHING, user_fill=False, fill_time=h5d.FILL_TIME_IFSET):
    with h5py.File(path, "w") as file:
        for index, dtype in enumerate(dtypes):
            fill = noise(1, dtype, 2) if user_fill and dtype.kind != "S" else None
            dataset = create(file, str(index), dtype, fill, fill_time)
            if written:
                write(dataset, dtype, written, 3)
    return path


def read_pairs(path):
    with h5py.File(path) as file:
        return [[read(file[str(i)], target, part) for part in SELECTIONS] for i, (_, target) in enumerate(PAIRS)]


# Which part of each dataset has storage: HDF5 fills a dataset that has none by other code than a missing chunk.
FILLS = pytest.mark.parametrize(
    ("written", "user_fill"),
    [(EVERYTHING, False), (np.s_[0:11, 0:20], False), (np.s_[0:11, 0:20], True), (None, False), (None, True)],
    ids=["full", "part-zero", "part-fill", "empty-zero", "empty-fill"],
)


@FILLS
def test_reads_into_filled_buffers(compare, tmp_path, written, user_fill):
    path = make_file(tmp_path / "in.h5", [source for source, _ in PAIRS], written, user_fill)
    run = compare(read_pairs, path)
    # Three memory types have bytes that the file lacks, and these go native wherever they meet a missing chunk.
    native = 0 if written == EVERYTHING else 3 * (len(SELECTIONS) - bool(written))
    assert run.reasons == ({"fill": native} if native else {})
    assert run.stats["reads_served"] == len(PAIRS) * len(SELECTIONS) - native


def read_zeros_that_convert(path):
    spaced = h5t.C_S1.copy()
    spaced.set_size(4)
    spaced.set_strpad(h5t.STR_SPACEPAD)
    renumbered = h5t.py_create(h5py.enum_dtype({"a": 5, "b": 6}, "<i4"), logical=True)
    buffers = [noise(SHAPE, np.dtype("<u4"), 1) for _ in range(2)]
    with h5py.File(path) as file:
        for dataset, buffer, memory_type in zip(file.values(), buffers, (spaced, renumbered), strict=True):
            dataset.id.read(h5s.ALL, h5s.ALL, buffer, memory_type)
    return buffers


@pytest.mark.parametrize("written", [EVERYTHING, np.s_[0:11, 0:20], None], ids=["full", "part", "empty"])
def test_missing_chunks_go_native_if_zeros_convert_to_something_else(compare, tmp_path, written):
    dtypes = [np.dtype("S4"), h5py.enum_dtype({"a": 0, "b": 1}, "i1")]
    run = compare(read_zeros_that_convert, make_file(tmp_path / "in.h5", dtypes, written))
    assert (run.stats["reads_served"], run.reasons) == ((2, {}) if written == EVERYTHING else (0, {"fill": 2}))


def test_reads_leave_missing_chunks_alone_if_never_filled(compare, tmp_path):
    path = make_file(tmp_path / "in.h5", [source for source, _ in PAIRS], np.s_[0:8, 0:32], False, h5d.FILL_TIME_NEVER)
    compare(read_pairs, path).assert_reads_served()


def write_pairs(path):
    with h5py.File(path, "r+") as file:
        for index, (source, _) in enumerate(PAIRS):
            dataset = file[str(index)]
            for seed, part in enumerate(SELECTIONS[1:]):
                write(dataset, source, part, seed)


def stored_bytes(path):
    with h5py.File(path) as file:
        return [read(dataset, dataset.dtype, EVERYTHING).tobytes() for dataset in file.values()]


@FILLS
def test_writes_keep_what_they_do_not_cover(stock, jet, tmp_path, written, user_fill):
    targets = [target for _, target in PAIRS]
    expected, actual = (make_file(tmp_path / name, targets, written, user_fill) for name in ("stock.h5", "jet.h5"))
    stock.call(write_pairs, expected)
    run = jet.call(write_pairs, actual)
    assert stored_bytes(actual) == stored_bytes(expected)
    assert (run.stats["writes_served"], run.stats["writes_native"]) == (len(PAIRS) * 3, 0), run.reasons


def library_types():
    """Types of other libraries' files, each with a dtype that h5py writes to it."""
    terminated = h5t.C_S1.copy()
    terminated.set_size(6)
    spaced = terminated.copy()
    spaced.set_strpad(h5t.STR_SPACEPAD)
    table = h5t.create(h5t.COMPOUND, 7)
    table.insert(b"name", 0, terminated)
    table.insert(b"flag", 6, h5t.STD_B8LE)
    types = [
        (terminated, "S6"),
        (spaced, "S6"),
        (table, [("name", "S6"), ("flag", "u1")]),
        (h5py.enum_dtype({"a": 1, "b": 70000}, "<i4"), "<i4"),
        (np.dtype("?"), "?"),
    ]
    if hasattr(h5t, "COMPLEX_IEEE_F32LE"):
        types.append((h5t.COMPLEX_IEEE_F32LE, "<c8"))
    return types


def use_library_types():
    with h5py.File("types.h5", "w") as file:
        for index, (file_type, dtype) in enumerate(library_types()):
            create(file, str(index), file_type)[:30] = noise((30, 50), np.dtype(dtype), index)
    with h5py.File("types.h5") as file:
        return [dataset[...] for dataset in file.values()]


def test_strings_enumerations_and_bitfields_as_h5py_uses_them(compare):
    run = compare(use_library_types)
    run.assert_reads_served(len(library_types()))
    assert run.stats["writes_served"] == len(library_types()), run.reasons


def narrow(path):
    with h5py.File(path) as file:
        return read(file["0"], np.dtype("<f4"), EVERYTHING)


def test_a_conversion_that_h5jet_cannot_match_goes_native(compare, tmp_path):
    run = compare(narrow, make_file(tmp_path / "in.h5", [np.dtype(">f8")]))
    assert (run.stats["reads_served"], run.stats["reads_native"]) == (0, 1)


def narrow_in_two_rounding_modes(path):
    to_nearest, upward = 0, 0x800
    results = []
    with h5py.File(path) as file:
        dataset = file["0"]
        for mode in (to_nearest, upward, to_nearest):
            ctypes.CDLL("libm.so.6").fesetround(mode)
            results.append(read(dataset, np.dtype("<f4"), EVERYTHING))
    return results


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the rounding modes have other numbers")
def test_a_caller_that_rounds_another_way_goes_native(compare, tmp_path):
    run = compare(narrow_in_two_rounding_modes, make_file(tmp_path / "in.h5", [np.dtype("<f8")]))
    assert not np.array_equal(run.value[0], run.value[1])
    assert (run.stats["reads_served"], run.stats["reads_native"]) == (2, 1)
