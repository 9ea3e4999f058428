"""Each codec is compatible with its registered filter, in both directions."""

import itertools

import h5py
import numpy as np
import pytest

from harness import assert_same
from harness.datasets import create, creation_list, outcome, read_file, sample

PARTS = [np.s_[7], np.s_[8], np.s_[...], np.s_[3::5, 10:]]
SHAPE = (70, 150)
TYPES = ["u1", "<i2", ">f4", "<f8"]


def variants(codec):
    """Arguments for create_dataset. Importing hdf5plugin registers its filters, in a child process too."""
    if codec == "lzf":
        return [{"compression": "lzf"}, {"compression": "lzf", "shuffle": True, "fletcher32": True}]
    if codec == "szip":
        return [{"compression": "szip", "compression_opts": options} for options in [("nn", 8), ("ec", 16), ("nn", 32)]]
    plugin = pytest.importorskip("hdf5plugin")
    compressors = ["blosclz", "lz4", "lz4hc", "zlib", "zstd"]
    return {
        "zstd": [plugin.Zstd(), {**plugin.Zstd(9), "shuffle": True, "fletcher32": True}],
        "lz4": [plugin.LZ4(), {**plugin.LZ4(1000), "shuffle": True}],
        "bitshuffle": [plugin.Bitshuffle(size, name) for size in (0, 64) for name in ("none", "lz4", "zstd")],
        "blosc": [plugin.Blosc(name, 5, number % 3) for number, name in enumerate(compressors)],
        "blosc2": [plugin.Blosc2(name, 5, number % 3) for number, name in enumerate(compressors)],
    }[codec]


def cases(codec, writer):
    arrays = [np.zeros(SHAPE, "i4"), *(np.resize(sample(11, dtype), SHAPE) for dtype in TYPES)]
    chunkings = [(32, 64), SHAPE]
    # The Blosc filter of hdf5plugin 5.1 crashes when it writes a chunk that does not shrink.
    if (codec, writer) != ("blosc", "stock"):
        arrays += [sample(SHAPE, "u2"), np.random.default_rng(0).integers(0, 1 << 32, SHAPE, "u4")]
        chunkings.append((9, 23))
    for (number, filters), data, chunks in itertools.product(enumerate(variants(codec)), arrays, chunkings):
        yield f"{number} {data.dtype.str} {chunks}", data, {"chunks": chunks, **filters}


def write_cases(codec, writer, path):
    with h5py.File(path, "w") as f:
        return len([f.create_dataset(name, data=data, **settings) for name, data, settings in cases(codec, writer)])


def check_cases(codec, writer, path):
    with h5py.File(path) as f:
        for name, data, _ in cases(codec, writer):
            for part in PARTS:
                assert_same(f[name][part], data[part], name)


@pytest.mark.sanitize
@pytest.mark.parametrize("codec", ["zstd", "lz4", "bitshuffle", "blosc", "lzf", "blosc2", "szip"])
def test_h5jet_reads_what_stock_wrote(jet, tmp_path, codec):
    count = write_cases(codec, "stock", tmp_path / "x.h5")
    jet.call(check_cases, codec, "stock", tmp_path / "x.h5").assert_reads_served(count * len(PARTS))


@pytest.mark.sanitize
@pytest.mark.parametrize("codec", ["zstd", "lz4", "bitshuffle", "blosc", "lzf"])
def test_stock_reads_what_h5jet_wrote(jet, tmp_path, codec):
    variants(codec)  # skips here, and not in the child, if there is no plugin
    run = jet.call(write_cases, codec, "h5jet", tmp_path / "x.h5")
    assert (run.stats["writes_served"], run.reasons) == (run.value, {})
    check_cases(codec, "h5jet", tmp_path / "x.h5")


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
        for row in range(len(rows)):
            space = f["x"].id.get_space()
            space.select_hyperslab((row, 0), (1, SHAPE[1]))
            f["x"].id.read(space, space, rows, file_type)
        return rows


@pytest.mark.sanitize
@pytest.mark.parametrize("name", ["n-bit", "scale-offset", "zfp"])
def test_other_filters_are_decoded_by_hdf5_and_cached(compare, name):
    if name == "zfp":
        pytest.importorskip("hdf5plugin")
    run = compare(write_and_read_rows, name, options="read_ahead=off")
    assert run.value.any()
    run.assert_reads_served(SHAPE[0])
    assert (run.stats["misses"], run.stats["hits"]) == (6, 3 * SHAPE[0] - 6)
    assert (run.stats["writes_served"], run.reasons) == (0, {"filter": 1})
