"""h5jet stands in for a filter only if the host's is the one that it knows, and then writes as that one would."""

import ctypes
import sys
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import assert_same, libhdf5
from harness.datasets import create, creation_list, outcome, read_file, sample

pytestmark = pytest.mark.slow

LZF, BLOSC, LZ4, BITSHUFFLE, ZSTD, BLOSC2, UNKNOWN = 32000, 32001, 32004, 32008, 32015, 32026, 40000
# As a file stores them, for chunks of 1000 4-byte elements.
PARAMETERS = {
    LZF: (),
    BLOSC: (2, 2, 4, 4000, 5, 1, 1),
    LZ4: (),
    BITSHUFFLE: (0, 4, 4, 0, 2),
    ZSTD: (3,),
    BLOSC2: (1, 0, 4, 4000, 5, 1, 1),
    UNKNOWN: (),
}
DATA = np.arange(3000, dtype="i4") % 251
NETCDF_FILTERS = Path(sys.prefix, "lib", "hdf5", "plugin")
REVERSE = 0x100

size_t, pointer = ctypes.c_size_t, ctypes.c_void_p
Function = ctypes.CFUNCTYPE(size_t, ctypes.c_uint, size_t, pointer, size_t, pointer, ctypes.POINTER(pointer))


class FilterClass(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_int) for name in ("version", "id", "encodes", "decodes")),
        ("name", ctypes.c_char_p),
        ("can_apply", pointer),
        ("set_local", pointer),
        ("function", Function),
    )


registered = []  # HDF5 keeps pointers into each


def register(filter_id, function, encodes=True, name=b"my lz4 or zstd"):
    registered.append(FilterClass(1, filter_id, encodes, True, name, None, None, Function(function)))
    libhdf5.call("H5Zregister", ctypes.byref(registered[-1]))


def content(buffer, size):
    return np.ctypeslib.as_array(ctypes.cast(buffer[0], ctypes.POINTER(ctypes.c_uint8)), (size,))


def scrambler(key):
    def scramble(flags, count, parameters, size, capacity, buffer):
        content(buffer, size)[:] ^= key
        return size

    return scramble


def netcdf_filter(name):
    """The function of one of netCDF's filters, which come with both HDF5 versions."""
    plugin = ctypes.CDLL(str(NETCDF_FILTERS / f"lib__nch5{name}.so"))
    plugin.H5PLget_plugin_info.restype = ctypes.POINTER(FilterClass)
    return plugin.H5PLget_plugin_info().contents.function


def add(file, name, filter_id, parameters=None, data=DATA, chunk=1000):
    dcpl = creation_list((chunk,), [])
    dcpl.set_filter(filter_id, h5py.h5z.FLAG_OPTIONAL, PARAMETERS[filter_id] if parameters is None else parameters)
    dataset = create(file, name, data.shape, data.dtype, dcpl)
    dataset[...] = data
    return dataset


def write_and_read(filter_id, parameters=None):
    """The values that come back, and the first chunk as it is stored."""
    with h5py.File("x.h5", "w") as f:
        add(f, "x", filter_id, parameters)
    with h5py.File("x.h5") as f:
        return outcome(f["x"].__getitem__, ...), f["x"].id.read_direct_chunk((0,))


def calls(run):
    """Reads and writes, served and then native."""
    return tuple(run.stats[f"{kind}_{how}"] for how in ("served", "native") for kind in ("reads", "writes"))


def use_own_filter(filter_id):
    register(filter_id, scrambler(0x5A))
    return write_and_read(filter_id)


@pytest.mark.sanitize
@pytest.mark.parametrize("filter_id", [LZF, BLOSC, LZ4, BITSHUFFLE, ZSTD, BLOSC2])
def test_a_programs_own_filter_under_a_known_id_is_used(compare, filter_id):
    run = compare(use_own_filter, filter_id)
    assert_same(run.value, (DATA, (0, (DATA[:1000].view("u1") ^ 0x5A).tobytes())))
    assert (calls(run), run.reasons) == ((0, 0, 1, 1), {"filter": 2})


def use_altered_zstd(when):
    """The format is zstd's, but one direction clears each element's lowest bit."""
    zstd = netcdf_filter("zstd")

    def altered(flags, count, parameters, size, capacity, buffer):
        if when == "encoding" and not flags & REVERSE:
            content(buffer, size)[::4] &= 0xFE
        size = zstd(flags, count, parameters, size, capacity, buffer)
        if when == "decoding" and flags & REVERSE:
            content(buffer, size)[::4] &= 0xFE
        return size

    register(ZSTD, altered)
    return write_and_read(ZSTD)


@pytest.mark.parametrize("when", ["encoding", "decoding"])
def test_a_filter_that_rounds_in_the_known_format_is_used(compare, when):
    run = compare(use_altered_zstd, when)
    assert_same(run.value[0], DATA & ~1)
    assert (calls(run), run.reasons) == ((0, 0, 1, 1), {"filter": 2})


def use_a_decoder_alone(filter_id, genuine):
    function = netcdf_filter("zstd") if genuine else scrambler(0x5A)
    register(filter_id, function)
    with h5py.File("x.h5", "w") as f:
        add(f, "x", filter_id)
    register(filter_id, function, encodes=False)
    with h5py.File("x.h5", "r+") as f:
        return f["x"][...], outcome(f["x"].__setitem__, ..., 5)


@pytest.mark.parametrize(
    ("filter_id", "genuine", "expected", "reasons"),
    [
        (ZSTD, True, (1, 1, 0, 1), {"filter_missing": 1}),
        (ZSTD, False, (0, 0, 1, 2), {"filter": 3}),
        (BLOSC2, False, (0, 0, 1, 2), {"filter": 3}),
    ],
)
def test_a_filter_that_only_decodes_is_tried_too(compare, filter_id, genuine, expected, reasons):
    run = compare(use_a_decoder_alone, filter_id, genuine)
    assert_same(run.value[0], DATA)
    assert (calls(run), run.reasons) == (expected, reasons)


def replace_and_restore(unregister):
    results = []
    for function in (netcdf_filter("zstd"), scrambler(0x5A), netcdf_filter("zstd")):
        if unregister and results:
            libhdf5.call("H5Zunregister", ZSTD)
        register(ZSTD, function)
        results.append(write_and_read(ZSTD))
    return [values for values, _ in results], results[1][1]


@pytest.mark.sanitize
@pytest.mark.parametrize("unregister", [False, True])
def test_a_filter_is_tried_again_when_it_is_replaced(compare, unregister):
    run = compare(replace_and_restore, unregister)
    assert_same(run.value[0], [DATA] * 3)
    assert (calls(run), run.reasons) == ((2, 2, 1, 1), {"filter": 2})


def replace_under_an_open_dataset():
    register(ZSTD, netcdf_filter("zstd"))
    with h5py.File("x.h5", "w") as f:
        x = add(f, "x", ZSTD)
        f.flush()
        register(ZSTD, scrambler(0x5A))
        x[...] = DATA + 1
    return read_file("x.h5")


def test_a_replacement_is_noticed_while_the_dataset_is_open(compare):
    run = compare(replace_under_an_open_dataset)
    assert_same(run.value, DATA + 1)
    assert (calls(run), run.reasons) == ((0, 1, 1, 1), {"filter": 2})


def read_after_unregistering():
    Path("no-plugins").mkdir(exist_ok=True)  # or stock's error is that the folder is missing
    with h5py.File("x.h5", "w") as f:
        add(f, "x", LZF)
    with h5py.File("x.h5") as f:
        before = f["x"][:9]
        libhdf5.call("H5Zunregister", LZF)
        return before, outcome(f["x"].__getitem__, np.s_[:9])


def test_a_filter_that_has_gone_is_missed(compare):
    run = compare(read_after_unregistering)
    assert run.value[1].startswith("OSError")
    assert calls(run)[:2] == (1, 1) and run.reasons.keys() == {"filter_missing"}


def read_with_two_keys():
    register(UNKNOWN, scrambler(1))
    with h5py.File("x.h5", "w") as f:
        add(f, "x", UNKNOWN)
    first = [read_file("x.h5", np.s_[:9]) for _ in range(3)]
    register(UNKNOWN, scrambler(2))
    return first[-1], read_file("x.h5", np.s_[:9])


def test_chunks_that_an_earlier_filter_decoded_are_not_served(compare):
    run = compare(read_with_two_keys)
    assert_same(run.value, (DATA[:9], DATA[:9] ^ 0x03030303))
    assert calls(run) == (3, 0, 1, 1)


def count_filter_calls():
    zstd, sizes = netcdf_filter("zstd"), []

    def counting(*arguments):
        sizes.append(arguments[3])
        return zstd(*arguments)

    register(ZSTD, counting)
    for number in range(5):
        with h5py.File(f"{number}.h5", "w") as f:
            add(f, "x", ZSTD, (number + 1,))
        read_file(f"{number}.h5")
    return len(sizes)


def test_a_filter_is_tried_once(jet):
    run = jet.call(count_filter_calls)
    assert (run.value, calls(run)) == (2, (5, 5, 0, 0))


def look_for_traces():
    """The filter fails the trial with an HDF5 error, while HDF5 prints errors as it does in a C program."""
    seen = set()

    def picky(flags, count, parameters, size, capacity, buffer):
        seen.add(libhdf5.call("H5Fget_obj_count", h5py.h5f.OBJ_ALL, h5py.h5f.OBJ_FILE | h5py.h5f.OBJ_DATASET))
        if size == DATA.nbytes:
            return size
        libhdf5.attempt("H5Sclose", -1)
        return 0

    register(ZSTD, picky)
    with h5py.File("x.h5", "w", rdcc_nbytes=0) as f:
        dcpl = creation_list(DATA.shape, [])
        dcpl.set_filter(ZSTD, h5py.h5z.FLAG_OPTIONAL, (3,))
        x = create(f, "x", DATA.shape, "i4", dcpl)
        h5py._errors.unsilence_errors()
        libhdf5.call("H5Dwrite", x, h5py.h5t.NATIVE_INT32, 0, 0, 0, DATA)
        return libhdf5.call("H5Eget_num", 0), seen


def test_a_trial_leaves_no_trace(compare):
    run = compare(look_for_traces)
    assert (run.value, run.stderr) == ((0, {2}), "")
    assert (calls(run), run.reasons) == ((0, 0, 0, 1), {"filter_missing": 1})


def stored_sizes_by_level(host):
    if host == "hdf5plugin":
        pytest.importorskip("hdf5plugin").register(force=True)
    elif host == "raising":
        zstd = netcdf_filter("zstd")

        def raising(flags, count, parameters, *rest):
            level = ctypes.c_int(max(ctypes.c_int.from_address(parameters).value, 1))
            return zstd(flags, count, ctypes.addressof(level), *rest)

        register(ZSTD, raising)
    data = sample(50_000, "i4") // 8
    with h5py.File("x.h5", "w") as f:
        datasets = {n: add(f, str(n), ZSTD, (n % 2**32,), data, len(data)) for n in (-200_000, -5, -1, 0, 1, 3)}
        f.flush()
        return {level: dataset.id.get_storage_size() for level, dataset in datasets.items()}


@pytest.mark.parametrize("host", ["netcdf", "hdf5plugin", "raising"])
def test_zstd_levels_mean_what_they_do_to_the_host(stock, jet, host):
    if host == "hdf5plugin":
        pytest.importorskip("hdf5plugin")
    expected, run = (side.call(stored_sizes_by_level, host, filters=NETCDF_FILTERS) for side in (stock, jet))
    assert expected.value[1] != pytest.approx(expected.value[3], rel=0.02)
    assert run.value == pytest.approx(expected.value, rel=0.01)
    assert calls(run) == (0, 6, 0, 0)


@pytest.mark.parametrize("parameters", [(), (3, 0)], ids=str)
def test_parameters_that_netcdfs_zstd_rejects_are_left_to_it(compare, parameters):
    run = compare(write_and_read, ZSTD, parameters, filters=NETCDF_FILTERS)
    assert_same(run.value, (DATA, (1, DATA[:1000].tobytes())))
    assert (calls(run), run.reasons) == ((0, 0, 1, 1), {"filter": 2})


def rewrite_with_blosc(host, level):
    """Each chunk is noise, then zeros, then noise again, or the other way round."""
    if host == "hdf5plugin":
        pytest.importorskip("hdf5plugin").register(force=True)
    else:
        blosc = netcdf_filter("blosc")

        def guarded(flags, count, parameters, size, capacity, buffer):
            """netCDF's filter crashes, on stock HDF5 too, where others give up."""
            stores = (ctypes.c_uint * count).from_address(parameters)[4] == 0
            if not flags & REVERSE and (stores or len(zlib.compress(content(buffer, size))) >= size):
                return 0
            return blosc(flags, count, parameters, size, capacity, buffer)

        register(BLOSC, guarded)
    noise = np.random.default_rng(0).integers(0, 2**32, (4, 1000), "u4")
    odd = np.arange(4, dtype="u4")[:, None] % 2
    found = []
    with h5py.File("x.h5", "w") as f:
        add(f, "x", BLOSC, (2, 2, 4, 4000, level, 1, 1), (noise * odd).ravel())
    for data in (noise * (1 - odd), noise * odd, noise):
        with h5py.File("x.h5", "r+") as f:
            f["x"][...] = data.ravel()
        with h5py.File("x.h5") as f:
            assert_same(f["x"][...], data.ravel())
            chunks = map(f["x"].id.get_chunk_info, range(4))
            found.append([(chunk.filter_mask, chunk.size if chunk.filter_mask else None) for chunk in chunks])
    return found


@pytest.mark.parametrize("host", ["netcdf", "hdf5plugin"])
@pytest.mark.parametrize(("level", "expected"), [(5, (3, 4, 0, 0)), (0, (3, 0, 0, 4))])
def test_a_blosc_chunk_that_does_not_shrink_is_stored_unfiltered(compare, host, level, expected):
    if host == "hdf5plugin":
        pytest.importorskip("hdf5plugin")
    run = compare(rewrite_with_blosc, host, level)
    assert run.value[-1] == [(1, 4000)] * 4
    assert calls(run) == expected


def write_through_a_filter_that_needs_its_parameters():
    seen = []

    def keep(flags, count, parameters, size, capacity, buffer):
        seen.append(count)
        return size

    register(32015, keep, name=b"own")
    with h5py.File("x.h5", "w") as f:
        values = add(f, "x", 32015, (3, 5))[...]
    return values, set(seen)


def test_a_filter_of_another_name_sees_only_the_programs_own_calls(compare):
    run = compare(write_through_a_filter_that_needs_its_parameters)
    assert (run.value[1], run.reasons) == ({2}, {"filter": 2})
