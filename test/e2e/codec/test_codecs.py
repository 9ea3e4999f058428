"""Each codec is compatible with its registered filter, in both directions."""

import ctypes
import functools
import itertools
import struct

import h5py
import numpy as np
import pytest

from harness import assert_same, libhdf5
from harness.datasets import create, creation_list, outcome, read_file, sample

PARTS = [np.s_[7], np.s_[8], np.s_[...], np.s_[3::5, 10:]]
SHAPE = (70, 150)
TYPES = ["u1", "<i2", ">f4", "<f8"]


@functools.cache
def registered_plugin():
    plugin = pytest.importorskip("hdf5plugin")
    plugin.register(force=True)  # in place of netCDF's Blosc filter, which crashes on a chunk that does not shrink
    return plugin


def variants(codec):
    """Arguments for create_dataset. It registers the filter, in a child process too."""
    if codec == "lzf":
        return [{"compression": "lzf"}, {"compression": "lzf", "shuffle": True, "fletcher32": True}]
    if codec == "szip":
        return [{"compression": "szip", "compression_opts": options} for options in [("nn", 8), ("ec", 16), ("nn", 32)]]
    plugin = registered_plugin()
    compressors = ["blosclz", "lz4", "lz4hc", "zlib", "zstd"]
    return {
        "zstd": [plugin.Zstd(), {**plugin.Zstd(9), "shuffle": True, "fletcher32": True}],
        "lz4": [plugin.LZ4(), {**plugin.LZ4(1000), "shuffle": True}],
        "bitshuffle": [plugin.Bitshuffle(size, name) for size in (0, 64) for name in ("none", "lz4", "zstd")],
        "blosc": [plugin.Blosc(name, 5, number % 3) for number, name in enumerate([*compressors, "snappy"])],
        "blosc2": [plugin.Blosc2(name, 5, number % 3) for number, name in enumerate(compressors)],
    }[codec]


def cases(codec):
    arrays = [np.zeros(SHAPE, "i4"), *(np.resize(sample(11, dtype), SHAPE) for dtype in TYPES)]
    arrays += [sample(SHAPE, "u2"), np.random.default_rng(0).integers(0, 1 << 32, SHAPE, "u4")]
    chunkings = [(32, 64), SHAPE, (9, 23)]
    for (number, filters), data, chunks in itertools.product(enumerate(variants(codec)), arrays, chunkings):
        yield f"{number} {data.dtype.str} {chunks}", data, {"chunks": chunks, **filters}


def write_cases(codec, path):
    with h5py.File(path, "w") as f:
        return len([f.create_dataset(name, data=data, **settings) for name, data, settings in cases(codec)])


def check_cases(codec, path):
    with h5py.File(path) as f:
        for name, data, _ in cases(codec):
            for part in PARTS:
                assert_same(f[name][part], data[part], name)


@pytest.mark.sanitize
@pytest.mark.parametrize("codec", ["zstd", "lz4", "bitshuffle", "blosc", "lzf", "blosc2", "szip"])
def test_h5jet_reads_what_stock_wrote(jet, tmp_path, codec):
    count = write_cases(codec, tmp_path / "x.h5")
    jet.call(check_cases, codec, tmp_path / "x.h5").assert_reads_served(count * len(PARTS))


@pytest.mark.sanitize
@pytest.mark.parametrize("codec", ["zstd", "lz4", "bitshuffle", "blosc", "lzf", "blosc2"])
@pytest.mark.slow
def test_stock_reads_what_h5jet_wrote(jet, tmp_path, codec):
    variants(codec)  # skips here, and not in the child, if there is no plugin
    run = jet.call(write_cases, codec, tmp_path / "x.h5")
    assert (run.stats["writes_served"], run.reasons) == (run.value, {})
    check_cases(codec, tmp_path / "x.h5")


def use_without_the_filter(path):
    with h5py.File("copy.h5", "w") as f, h5py.File(path) as source:
        source.copy("x", f)
        written = outcome(f["x"].__setitem__, ..., 5)
        return written, outcome(f["x"].__getitem__, ...), outcome(read_file, path)


def test_a_host_that_lacks_the_filter_behaves_as_stock(stock, jet, tmp_path):
    zstd_frame = bytes.fromhex("28b52ffd2004210000") + b"\1\2\3\4"  # one stored block
    with h5py.File(tmp_path / "input.h5", "w") as f:
        dcpl = creation_list((4,), [])
        dcpl.set_filter(32015, h5py.h5z.FLAG_OPTIONAL, (3,))
        create(f, "x", (4,), "u1", dcpl).id.write_direct_chunk((0,), zstd_frame)
    for host in (stock, jet):
        (host.folder / "no-plugins").mkdir(parents=True)  # or HDF5's error is that the folder is missing
    expected, actual = (host.call(use_without_the_filter, tmp_path / "input.h5") for host in (stock, jet))
    assert_same(actual.value, expected.value)
    assert actual.value[2].startswith("OSError")
    assert actual.reasons.keys() == {"filter_missing"}
    assert actual.stats["reads_served"] == actual.stats["writes_served"] == 0


def create_with_foreign_filter(f, name):
    if name == "n-bit":
        narrow = h5py.h5t.STD_I32LE.copy()
        narrow.set_precision(20)
        dcpl = creation_list((35, 50), [])
        dcpl.set_filter(h5py.h5z.FILTER_NBIT, h5py.h5z.FLAG_OPTIONAL)
        return h5py.Dataset(h5py.h5d.create(f.id, b"x", narrow, h5py.h5s.create_simple(SHAPE), dcpl))
    filters = {"scaleoffset": 2} if name == "scale-offset" else pytest.importorskip("hdf5plugin").Zfp(accuracy=0.5)
    return f.create_dataset("x", SHAPE, "f4", chunks=(35, 50), **filters)


def write_and_read_rows(name):
    with h5py.File("foreign.h5", "w") as f:
        x = create_with_foreign_filter(f, name)
        x[...] = sample(SHAPE, "f4") / 7
        file_type = x.id.get_type()
        x.id.close()  # so that what is read has been through the lossy filter
        rows = np.zeros(SHAPE, file_type.dtype)
        x = f["x"]
        for row in range(len(rows)):
            space = x.id.get_space()
            space.select_hyperslab((row, 0), (1, SHAPE[1]))
            x.id.read(space, space, rows, file_type)
        return rows


@pytest.mark.sanitize
@pytest.mark.parametrize("name", ["n-bit", "scale-offset", "zfp"])
@pytest.mark.slow
def test_other_filters_are_decoded_by_hdf5_and_cached(compare, name):
    if name == "zfp":
        pytest.importorskip("hdf5plugin")
    run = compare(write_and_read_rows, name, options="read_ahead=off")
    assert run.value.any()
    run.assert_reads_served(SHAPE[0])
    assert (run.stats["misses"], run.stats["hits"]) == (6, 3 * SHAPE[0] - 6)
    assert (run.stats["writes_served"], run.reasons) == (0, {"filter": 1})


def write_noise_through_mandatory_lzf():
    dcpl = creation_list((4096,), [])
    dcpl.set_filter(h5py.h5z.FILTER_LZF, h5py.h5z.FLAG_MANDATORY)
    with h5py.File("x.h5", "w", rdcc_nbytes=0) as f:
        x = create(f, "x", (4096,), "u1", dcpl)
        return outcome(x.__setitem__, ..., np.random.default_rng(0).integers(0, 256, 4096, "u1"))


def test_a_mandatory_filter_that_gives_up_fails_the_write_itself(compare):
    run = compare(write_noise_through_mandatory_lzf)
    assert run.value.startswith("OSError") and run.reasons == {"filter": 1}


def use_a_filter_built_without(filter_id, parameters):
    """The filter is there, but like one that lacks this compressor it fails on every chunk."""
    size, pointer = ctypes.c_size_t, ctypes.c_void_p
    refuse = ctypes.CFUNCTYPE(size, ctypes.c_uint, size, pointer, size, pointer, pointer)(lambda *_: 0)
    head = struct.pack("iiII", 1, filter_id, 1, 1)  # the class's version, and that it can encode and decode
    libhdf5.call("H5Zregister", head + struct.pack("4P", 0, 0, 0, ctypes.cast(refuse, pointer).value))
    dcpl = creation_list(SHAPE, [])
    dcpl.set_filter(filter_id, h5py.h5z.FLAG_OPTIONAL, parameters)
    with h5py.File("x.h5", "w") as f:
        create(f, "x", SHAPE, "i4", dcpl)[...] = sample(SHAPE)
        return f["x"].id.read_direct_chunk((0, 0))


@pytest.mark.sanitize
@pytest.mark.parametrize(
    "filter_", [(32001, (2, 2, 4, 0, 5, 1, 3)), (32008, (0, 5, 4, 0, 3, 3))], ids=["snappy", "zstd"]
)
def test_a_compressor_that_the_hosts_filter_lacks_is_not_used(compare, filter_):
    run = compare(use_a_filter_built_without, *filter_, options="reclaim=on")
    assert run.stats["reclaim"]["skipped_driver"] == 0  # the trial's file in memory is not one of the program's
    assert run.value == (1, sample(SHAPE).tobytes())
    assert run.reasons == {"filter_missing": 1}
