"""h5jet's codecs against the registered filters, chunk by chunk and without the connector."""

import struct
import zlib
from functools import cache

import h5py
import numpy as np
import pytest

pytest.importorskip("hdf5plugin")

from codec_samples import (
    FILTERS,
    WRITTEN,
    Sample,
    arrays,
    decode,
    encode,
    filters_of,
    registered_decode,
    samples,
)

pytestmark = pytest.mark.slow

SMALL, LARGE = arrays(20), arrays(5000)
SIZES = {"small": SMALL, "large": LARGE}


@cache
def made(name, size):
    return list(samples(name, SIZES[size]))


@pytest.mark.sanitize
@pytest.mark.parametrize("name", FILTERS)
def test_decodes_what_the_registered_filter_wrote(name):
    chunks = made(name, "small") + made(name, "large")
    assert sum(chunk.mask == 0 for chunk in chunks) >= 8 or name == "blosc-stored"
    wrong = [chunk.name for chunk, plain in zip(chunks, decode(chunks), strict=True) if plain != chunk.plain]
    assert not wrong


@pytest.mark.sanitize
@pytest.mark.parametrize("name", WRITTEN)
def test_the_registered_filter_decodes_what_h5jet_wrote(name):
    for size, inputs in SIZES.items():
        chunks = made(name, size)
        written, theirs = [], 0
        for chunk, stored in zip(chunks, encode(chunks), strict=True):
            if stored is None:
                assert name.startswith(("lzf", "blosc-")), chunk.name
                # Blosc skips the bit shuffle on a block that is not whole groups of 8, and h5jet does not.
                unshuffled = name.endswith("-2") and inputs[chunk.name].size % 8
                assert unshuffled or len(chunk.stored) > 0.95 * len(chunk.plain), chunk.name
                continue
            assert registered_decode(name, inputs[chunk.name], stored) == chunk.plain, chunk.name
            written.append(Sample(chunk.name, chunk.filters, 0, chunk.plain, stored))
            theirs += len(chunk.stored)
        assert decode(written) == [chunk.plain for chunk in written]
        assert size == "small" or sum(len(chunk.stored) for chunk in written) <= 1.02 * theirs


@pytest.mark.sanitize
@pytest.mark.parametrize("name", FILTERS)
def test_refuses_truncated_chunks(name):
    whole = [chunk for chunk in made(name, "small") if chunk.name in ("counts", "sparse")]
    cut = [chunk.storing(chunk.stored[:size]) for chunk in whole for size in range(len(chunk.stored) - 1)]
    assert not any(decode(cut))


@pytest.mark.parametrize(
    ("name", "offset"),
    [("lz4-blocks", 0), ("bitshuffle-lz4", 0), ("blosc-defaults", 4), ("szip-nn", 0), ("blosc2-lz4-1", 30)],
)
def test_refuses_an_absurd_size(name, offset):
    chunk = next(chunk for chunk in made(name, "small") if chunk.name == "ones")
    absurd = chunk.storing(chunk.stored[:offset] + b"\x7f" * 4 + chunk.stored[offset + 4 :])
    assert decode([chunk, absurd]) == [chunk.plain, None]


def bit_flips(chunk, offsets):
    for offset in offsets:
        for bit in range(8):
            damaged = bytearray(chunk.stored)
            damaged[offset] ^= 1 << bit
            yield chunk.storing(bytes(damaged))


def zlib_decode(stream):
    try:
        return zlib.decompress(stream)
    except zlib.error:
        return None


@pytest.mark.parametrize("name", ["counts", "sparse", "zeros", "periodic", "tiny"])
def test_a_damaged_zlib_stream_fares_as_with_zlib(name):
    plain = SMALL[name].tobytes()
    chunk = Sample(name, [(h5py.h5z.FILTER_DEFLATE, (6,))], 0, plain, zlib.compress(plain))
    damaged = list(bit_flips(chunk, range(len(chunk.stored))))
    for case, result in zip(damaged, decode(damaged), strict=True):
        expected = zlib_decode(case.stored)
        assert result == expected or (result is None and len(expected) != len(plain))


@pytest.mark.parametrize("strategy", [zlib.Z_FIXED, zlib.Z_RLE, zlib.Z_HUFFMAN_ONLY])
def test_decodes_zlib_streams_of_several_blocks(strategy):
    chunks = []
    for name, array in LARGE.items():
        plain, stream = array.tobytes()[:200_000], zlib.compressobj(6, strategy=strategy)
        stored = stream.compress(plain[:150_000]) + stream.flush(zlib.Z_BLOCK) + stream.compress(plain[150_000:])
        chunks.append(Sample(name, [(h5py.h5z.FILTER_DEFLATE, (6,))], 0, plain, stored + stream.flush()))
    assert decode(chunks) == [chunk.plain for chunk in chunks]


@pytest.mark.parametrize("name", ["counts", "zeros", "flat-zeros"])
def test_accepts_only_the_blosc2_frames_that_the_registered_filter_does(name):
    chunk = next(chunk for chunk in made("blosc2-lz4-1", "small") if chunk.name == name)
    damaged = list(bit_flips(chunk, [*range(110), *range(-75, 0)]))
    accepted = [(case, plain) for case, plain in zip(damaged, decode(damaged), strict=True) if plain]
    assert 0 < len(accepted) < len(damaged) / 2
    for case, plain in accepted:
        assert registered_decode("blosc2-lz4-1", SMALL[name], case.stored) == plain


@pytest.mark.parametrize("name", [name for name in WRITTEN if name.startswith("blosc2")])
def test_blosc2_frames_are_laid_out_as_the_registered_filters(name):
    for size in SIZES:
        chunks = made(name, size)
        for chunk, stored in zip(chunks, encode(chunks), strict=True):
            header = slice(47, int.from_bytes(chunk.stored[11:15]))  # from the element size to the end of the tiling
            assert chunk.name == "wide" or stored[header] == chunk.stored[header], chunk.name
            if chunk.name in ("noise", "zeros", "flat-zeros"):
                assert stored == chunk.stored, chunk.name


def test_refuses_a_blosc2_chunk_that_is_both_zeros_and_raw():
    chunk = next(chunk for chunk in made("blosc2-lz4-1", "small") if chunk.name == "flat-zeros")
    header, size = 97, len(chunk.plain)

    def with_inline_zeros(flags):
        inline = struct.pack("<4B3I15xB", 5, 1, flags, SMALL[chunk.name].itemsize, size, size, 32, 0x10)
        frame = bytearray(chunk.stored[:header] + inline + chunk.stored[header:])
        struct.pack_into(">Q", frame, 16, len(frame))
        struct.pack_into(">Q", frame, 39, len(inline))
        frame[header + len(inline) + 39] = 0  # the index now points at it
        return chunk.storing(bytes(frame))

    assert decode([with_inline_zeros(5), with_inline_zeros(7)]) == [chunk.plain, None]


def first_chunk(dataset):
    """The first chunk as stored, with the part of its content that lies inside the dataset."""
    origin = dataset.id.get_chunk_info(0).chunk_offset
    mask, stored = dataset.id.read_direct_chunk(origin)
    kind, file_space = dataset.id.get_type(), dataset.id.get_space()
    inside = tuple(map(min, dataset.chunks, np.subtract(dataset.shape, origin)))
    file_space.select_hyperslab(origin, inside)
    content = np.zeros(inside, f"V{kind.get_size()}")
    dataset.id.read(h5py.h5s.create_simple(inside), file_space, content, kind)
    blank = np.zeros(dataset.chunks, content.dtype).tobytes()
    return Sample(dataset.name, filters_of(dataset), mask, blank, stored), content


def test_decodes_real_files(corpus):
    found = []

    def visit(_, item):
        chunked = isinstance(item, h5py.Dataset) and item.chunks and item.id.get_num_chunks()
        if chunked and not item.dtype.hasobject:
            found.append((*first_chunk(item), item.chunks))

    for path in corpus:
        with h5py.File(path) as file:
            file.visititems(visit)
    assert found
    for (chunk, content, shape), plain in zip(found, decode([chunk for chunk, _, _ in found]), strict=True):
        assert plain is not None, chunk.name
        inside = np.frombuffer(plain, content.dtype).reshape(shape)[tuple(map(slice, content.shape))]
        assert inside.tobytes() == content.tobytes(), chunk.name
