"""Chunks made by the registered filters, and a way to put them through h5jet's codecs alone."""

import io
import itertools
import struct
import subprocess
from dataclasses import dataclass, replace

import h5py
import hdf5plugin
import numpy as np

from harness import BUILD

# HDF5 would prefer the plugins that netCDF installs, whose Blosc crashes on a chunk that does not shrink.
hdf5plugin.register(force=True)


def blosc_family(kind, compressors, shuffles):
    levels = itertools.cycle([5, 1, 3, 7, 2])
    return {
        f"{kind.__name__.lower()}-{name}-{shuffle}": {**kind(name, next(levels), shuffle)}
        for name in compressors
        for shuffle in shuffles
    }


COMPRESSORS = ["blosclz", "lz4", "lz4hc", "zlib", "zstd"]
WRITTEN = {
    "deflate": {"compression": "gzip", "shuffle": True, "fletcher32": True},
    "deflate-0": {"compression": "gzip", "compression_opts": 0},
    "zstd": {**hdf5plugin.Zstd(), "fletcher32": True},
    "lz4": {**hdf5plugin.LZ4(), "shuffle": True},
    "lz4-blocks": {**hdf5plugin.LZ4(nbytes=500)},
    "lzf": {"compression": "lzf"},
    "lzf-shuffled": {"compression": "lzf", "shuffle": True},
    "bitshuffle-plain": {**hdf5plugin.Bitshuffle(cname="none")},
    "bitshuffle-lz4": {**hdf5plugin.Bitshuffle()},
    "bitshuffle-lz4-blocks": {**hdf5plugin.Bitshuffle(nelems=136)},
    "bitshuffle-zstd": {**hdf5plugin.Bitshuffle(cname="zstd")},
    "blosc-defaults": {"compression": hdf5plugin.BLOSC_ID},
    "blosc-9": {**hdf5plugin.Blosc("blosclz", 9)},
    **blosc_family(hdf5plugin.Blosc, [*COMPRESSORS, "snappy"], range(3)),
    "blosc2-stored": {**hdf5plugin.Blosc2(clevel=0)},
    "blosc2-9": {**hdf5plugin.Blosc2("blosclz", 9)},
    "blosc2-small-blocks": {"compression": hdf5plugin.BLOSC2_ID, "compression_opts": (0, 624, 0, 0, 5, 1, 1)},
    **blosc_family(hdf5plugin.Blosc2, COMPRESSORS, range(3)),
}
READ_ONLY = {
    "szip-nn": {"compression": "szip"},
    "szip-ec": {"compression": "szip", "compression_opts": ("ec", 10)},
    "blosc-stored": {**hdf5plugin.Blosc(clevel=0)},
}
FILTERS = WRITTEN | READ_ONLY


def arrays(rows):
    """Arrays of about 30 elements a row, with varied element sizes, ranks, tails and entropy."""
    rng = np.random.default_rng(1)
    count = rows * 30
    records = np.zeros(count // 4 + 1, "i8,f4,(7,)u2")
    records["f0"], records["f2"] = np.arange(len(records)), rng.poisson(3, (len(records), 7))
    return {
        "floats": (280 + np.round(rng.normal(size=(rows, 3, 11)).cumsum(0) * 8) / 8).astype("f4"),
        "counts": rng.poisson(2, (rows, 32)).astype(">u2"),
        "sparse": np.where(rng.random(count + 3) < 0.01, rng.random(count + 3), 0),
        "periodic": np.concatenate([np.resize(rng.integers(0, 256, p, "u1"), count // 16) for p in range(1, 24)]),
        "repeated": np.tile(rng.integers(0, 256, count // 3, "u1"), 3),
        "noise": rng.integers(0, 2**32, count // 4, "u4"),
        "zeros": np.zeros((rows, 8), "i4"),
        "flat-zeros": np.zeros(count, "i2"),
        "ones": np.ones((rows, 8), "i4"),
        "records": records,
        "wide": np.array([b"%d" % i * 40 for i in range(rows // 10 + 9)], "S300"),
        "tiny": np.arange(13, dtype="i2"),
    }


@dataclass(frozen=True)
class Sample:
    name: str
    filters: list  # of (id, parameters)
    mask: int
    plain: bytes
    stored: bytes

    def serial(self, payload):
        header = struct.pack("<IBB", len(self.plain), self.mask, len(self.filters))
        filters = (struct.pack(f"<HB{len(values)}I", code, len(values), *values) for code, values in self.filters)
        return header + b"".join(filters) + payload

    def storing(self, stored):
        return replace(self, stored=stored)


def filters_of(dataset):
    plist = dataset.id.get_create_plist()
    return [plist.get_filter(i)[0:3:2] for i in range(plist.get_nfilters())]


def one_chunk(file, array, options):
    return file.create_dataset(None, array.shape, array.dtype, chunks=array.shape, **options)


def memory_file():
    return h5py.File(io.BytesIO(), "w", rdcc_nbytes=0)


def samples(filter_name, inputs):
    """What the registered filter stores for each array that it applies to."""
    with memory_file() as file:
        for name, array in inputs.items():
            if filter_name.startswith("szip") and array.dtype.kind not in "iuf":
                continue
            dataset = one_chunk(file, array, FILTERS[filter_name])
            dataset[...] = array
            mask, stored = dataset.id.read_direct_chunk((0,) * array.ndim)
            yield Sample(name, filters_of(dataset), mask, array.tobytes(), stored)


def registered_decode(filter_name, array, stored):
    with memory_file() as file:
        dataset = one_chunk(file, array, FILTERS[filter_name])
        dataset.id.write_direct_chunk((0,) * array.ndim, stored)
        return dataset[...].tobytes()


def drive(direction, cases):
    request = b"".join(struct.pack("<I", len(case)) + case for case in cases)
    command = [BUILD / "test" / "codec_driver", direction]
    reply = io.BytesIO(subprocess.run(command, input=request, stdout=subprocess.PIPE, check=True).stdout)
    return [reply.read(*struct.unpack("<I", reply.read(4))) or None for _ in cases]


def decode(chunks):
    """h5jet's result for each sample, or None where it refuses."""
    return drive("decode", [chunk.serial(chunk.stored) for chunk in chunks])


def encode(chunks):
    return drive("encode", [chunk.serial(chunk.plain) for chunk in chunks])
