"""Variable-length strings and sequences: who gets them served, what goes native, and damaged heaps."""

import ctypes
import struct
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest
from h5py import h5p, h5s, h5t

from harness import libhdf5, vlen
from harness.datasets import creation_list, outcome
from harness.versions import HAS_ADDRESS_TABLE, HDF5_VERSION

COUNT = 3000
WORDS = [None if i % 11 == 0 else f"é{i}".encode() * (i % 5) for i in range(COUNT)]
LAYOUTS = {"filtered": ([700], ["shuffle", "deflate"]), "unfiltered": ([700], []), "contiguous": None}


def write_words(path, layout="filtered", words=WORDS, **file_settings):
    with vlen.new_file(path, **file_settings) as f:
        dcpl = LAYOUTS[layout] and creation_list(*LAYOUTS[layout])
        vlen.write(vlen.create(f, "x", vlen.string_type(), [len(words)], dcpl), words)
    return path


def read_words(path, mode="r", **settings):
    with h5py.File(path, mode, **settings) as f:
        return vlen.read(f["x"].id)


def read_with_h5py(path):
    strings = "T" if h5py.version.version_tuple >= (3, 14) else "O"  # NumPy's own type, where h5py converts to it
    with h5py.File(path) as f:
        return f["x"][...], f["x"].asstr()[100:2000:2], f["x"].astype(strings)[...].tolist(), f["ragged"][...]


@pytest.mark.sanitize
@pytest.mark.parametrize("layout", LAYOUTS)
def test_h5py(compare, tmp_path, layout):
    with h5py.File(write_words(tmp_path / "input.h5", layout), "r+") as f:
        rows = np.array([np.arange(i % 7, dtype="f4") for i in range(500)], object)
        f.create_dataset("ragged", data=rows, dtype=h5py.vlen_dtype("f4"), compression="gzip")
    run = compare(read_with_h5py, tmp_path / "input.h5")
    if HAS_ADDRESS_TABLE or layout != "unfiltered":
        run.assert_reads_served(4)
    assert run.value[0].tolist() == [word or b"" for word in WORDS]


def read_with_netcdf(path):
    import netCDF4

    with netCDF4.Dataset(path) as f:
        return f["fixed"][:], f["growing"][:]


def test_netcdf_strings(compare, tmp_path):
    netcdf = pytest.importorskip("netCDF4")
    names = np.array([f"station {i}" * (i % 3) for i in range(COUNT)], object)
    with netcdf.Dataset(tmp_path / "input.nc", "w") as f:
        for name, size in (("fixed", COUNT), ("growing", None)):
            f.createVariable(name, str, [f.createDimension(f"{name}_size", size)])[:COUNT] = names
    run = compare(read_with_netcdf, tmp_path / "input.nc")
    if HAS_ADDRESS_TABLE:
        run.assert_reads_served(2)
    assert run.value[1].tolist() == names.tolist()


def test_a_user_block_that_was_added_later(compare, tmp_path):
    path = write_words(tmp_path / "input.h5")
    path.write_bytes(bytes(1024) + path.read_bytes())
    run = compare(read_words, path)
    run.assert_reads_served(1)
    assert run.value == WORDS


def test_addresses_of_two_bytes(compare, tmp_path):
    run = compare(read_words, write_words(tmp_path / "input.h5", words=WORDS[:700], sizes=(2, 2)))
    run.assert_reads_served(1)
    assert run.value == WORDS[:700]


def read_with_allocator(path, limit=None):
    allocator = vlen.Allocator(limit)
    with h5py.File(path) as f:
        x = f["x"].id
        buffer = vlen.buffer_for(x.get_type(), x.shape)
        if libhdf5.attempt("H5Dread", x, x.get_type(), 0, 0, allocator.dxpl, buffer) < 0:
            return "failed", allocator.sizes, len(allocator.blocks)
        return vlen.take_values(x.get_type(), buffer, allocator.free), allocator.sizes, len(allocator.blocks)


@pytest.mark.sanitize
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_programs_allocator_gets_the_same_calls(compare, tmp_path, layout):
    with h5py.File(write_words(tmp_path / "input.h5", layout), "r+") as f:
        space = f["x"].id.get_space()
        space.select_hyperslab((0,), (100,), (7,))
        vlen.write(f["x"].id, [b"later, in another collection"] * 100, space)
    run = compare(read_with_allocator, tmp_path / "input.h5")
    if HAS_ADDRESS_TABLE or layout != "unfiltered":
        run.assert_reads_served(1)


@pytest.mark.sanitize
def test_an_allocator_that_runs_out_fails_the_read_and_gets_its_memory_back(jet, tmp_path):
    result, sizes, unfreed = jet.call(read_with_allocator, write_words(tmp_path / "input.h5"), 2000).value
    assert (result, len(sizes), unfreed) == ("failed", 2000, 0)


def test_unallocated_chunks_with_a_fill_value_go_native(compare, tmp_path):
    with h5py.File(tmp_path / "input.h5", "w") as f:
        f.create_dataset("x", (COUNT,), h5py.string_dtype(), chunks=(700,), fillvalue="fill", compression=1)[0] = "a"
    assert compare(read_with_allocator, tmp_path / "input.h5").reasons == {"fill": 1}


def read_with_own_conversion(path):
    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int64, ctypes.c_int64, ctypes.POINTER(ctypes.c_int))
    def fail_to_convert(source, target, command):
        return -1 if command[0] == 1 else 0  # H5T_CONV_CONV

    text, soft = vlen.string_type(), 1
    libhdf5.call("H5Tregister", soft, "own", text, text, fail_to_convert)
    with h5py.File(path) as f:
        status = libhdf5.attempt("H5Dread", f["x"], text, 0, 0, 0, vlen.buffer_for(text, COUNT))
    libhdf5.call("H5Tunregister", soft, "own", -1, -1, fail_to_convert)
    return status


def test_the_programs_own_conversion_function_is_called(compare, tmp_path):
    run = compare(read_with_own_conversion, write_words(tmp_path / "input.h5"))
    assert (run.value, run.reasons) == (-1, {"conversion": 1})


def damage_heap(path, offset, data):
    """Overwrite bytes of the last collection."""
    content = bytearray(path.read_bytes())
    start = content.rindex(b"GCOL") + offset
    content[start : start + len(data)] = data
    path.write_bytes(content)
    return path


HEAP_DAMAGE = {
    "signature": (0, b"GCOX"),
    "version": (4, b"\2"),
    "tiny collection": (8, struct.pack("<Q", 64)),
    "collection past the end of the file": (8, struct.pack("<Q", 1 << 24)),
    "missing object": (16, struct.pack("<H", 60_000)),
    "object of another size": (24, struct.pack("<Q", 7)),
    "huge object": (24, struct.pack("<Q", 1 << 40)),
}


def read_damaged(path):
    with h5py.File(path) as f:
        return outcome(f["x"].__getitem__, ...), f["x"][:1000]


@pytest.mark.sanitize
@pytest.mark.parametrize("damage", HEAP_DAMAGE)
def test_a_damaged_heap_gives_hdf5s_error(compare, tmp_path, damage):
    path = write_words(tmp_path / "input.h5", words=[b"%08d" % i for i in range(6000)])
    run = compare(read_damaged, damage_heap(path, *HEAP_DAMAGE[damage]))
    assert run.value[0].startswith("OSError")
    assert (run.reasons, run.stats["reads_served"]) == ({"bad_heap": 1}, 1)


@pytest.mark.parametrize(("offset", "value"), [(0, 9), (4, 0xFFFFFFF8), (8, 0xFFFFFFFF), (12, 0), (12, 0x10001)])
def test_a_damaged_reference_allocates_nothing(compare, tmp_path, offset, value):
    if offset == 12 and HDF5_VERSION < (1, 14, 6):
        pytest.skip("stock HDF5 crashes on a bad index into the heap")
    path = write_words(tmp_path / "input.h5", words=[b"12345678"] * 700)
    with h5py.File(path, "r+") as f:
        first = bytearray(zlib.decompress(f["x"].id.read_direct_chunk((0,))[1]))
        struct.pack_into("<I", first, offset, value)
        f["x"].id.write_direct_chunk((0,), zlib.compress(first), filter_mask=1)
    run = compare(read_with_allocator, path)
    assert (run.value, run.reasons) == (("failed", [], 0), {"bad_heap": 1})


class MallocInfo(ctypes.Structure):
    _fields_ = [("before", ctypes.c_size_t * 7), ("in_use", ctypes.c_size_t), ("after", ctypes.c_size_t * 2)]


def leak_of_a_read_that_ends_natively(path):
    vlen.libc.mallinfo2.restype = MallocInfo
    with h5py.File(path) as f:
        x = f["x"].id
        in_use = []
        for _ in range(3):  # the first two fill caches
            buffer = vlen.buffer_for(x.get_type(), x.shape)
            libhdf5.call("H5Dread", x, x.get_type(), 0, 0, 0, buffer)
            digest = vlen.digest(vlen.take_values(x.get_type(), buffer))
            del buffer
            in_use.append(vlen.libc.mallinfo2().in_use)
    return digest, in_use[2] - in_use[1] > 500_000


@pytest.mark.slow
def test_values_are_freed_when_a_later_part_goes_native(compare, tmp_path):
    path = write_words(tmp_path / "input.h5", words=[b"%08d" % i for i in range(70_000)])
    # HDF5 ignores the object that no reference names, but h5jet refuses a second one with the same index.
    content = path.read_bytes()
    free_space = content.index(bytes(8), content.index(b"00069999") + 8) - content.rindex(b"GCOL")
    rest = struct.unpack_from("<Q", content, content.rindex(b"GCOL") + free_space + 8)[0]
    spare = struct.pack("<H14x", 60_000)
    damage_heap(path, free_space, spare + spare + struct.pack("<8xQ", rest - 32))
    run = compare(leak_of_a_read_that_ends_natively, path, options="budget=16MiB")
    assert (run.value[1], run.reasons) == (False, {"bad_heap": 3})


@pytest.mark.slow
def test_a_read_larger_than_the_budget(compare, tmp_path):
    with h5py.File(tmp_path / "input.h5", "w") as f:
        f.create_dataset("x", data=[b"%0200d" % i for i in range(120_000)], dtype=h5py.string_dtype(), compression=1)
    run = compare(digest_words, tmp_path / "input.h5", options="budget=16MiB")
    run.assert_reads_served(1)
    assert run.stats["peak_bytes"] <= 16 << 20


def digest_words(path):
    return vlen.digest(read_words(path))


def read_few(path):
    with h5py.File(path) as f:
        return f["x"][7], f["x"][:100], f["x"][::100], f["x"][::100], f["x"][:2000]


def test_small_and_sparse_reads_go_native(compare, tmp_path):
    run = compare(read_few, write_words(tmp_path / "input.h5", words=WORDS * 10))
    assert (run.reasons, run.stats["reads_served"]) == ({"few_values": 4}, 1)


def read_around_an_outside_change(name):
    path = write_words(Path(name), words=[b"old text"] * 700)
    with h5py.File(path) as f:
        before = f["x"][...]
        with open(path, "r+b") as raw:
            raw.write(path.read_bytes().replace(b"old text", b"new text"))
        return set(before), set(f["x"][...])


def test_no_collection_outlives_its_read(jet):
    run = jet.call(read_around_an_outside_change, "changed.h5")
    run.assert_reads_served(2)
    assert run.value == ({b"old text"}, {b"new text"})


def test_a_filter_that_only_hdf5_decodes_goes_native(compare, tmp_path):
    with vlen.new_file(tmp_path / "input.h5") as f:
        dcpl = creation_list([700], ["deflate"])
        dcpl.set_filter(h5py.h5z.FILTER_NBIT, h5py.h5z.FLAG_OPTIONAL, (3, 1, 700))  # marked as needing no packing
        vlen.write(vlen.create(f, "x", vlen.string_type(), [COUNT], dcpl), WORDS)
    run = compare(read_words, tmp_path / "input.h5")
    assert (run.value, run.reasons) == (WORDS, {"filter": 1})


def read_in_other_ways(path):
    return read_words(path, "r+"), read_words(path, driver="core")


def test_writable_files_and_other_drivers_go_native(compare, tmp_path):
    run = compare(read_in_other_ways, write_words(tmp_path / "input.h5"))
    assert (run.reasons, run.stats["reads_served"]) == ({"variable_length": 2}, 0)


def test_a_file_with_a_cache_image_goes_native(compare, tmp_path):
    fapl = h5p.create(h5p.FILE_ACCESS)
    fapl.set_libver_bounds(h5py.h5f.LIBVER_LATEST, h5py.h5f.LIBVER_LATEST)
    libhdf5.call("H5Pset_mdc_image_config", fapl, np.array([1, 1, -1], "i4"))  # version, generate, no age limit
    run = compare(read_words, write_words(tmp_path / "input.h5", fapl=fapl))
    assert (run.value, run.reasons) == (WORDS, {"variable_length": 1})


def read_as_ascii_before_and_after(path):
    with h5py.File(path) as f:
        x, ascii_type = f["x"].id, vlen.string_type(h5t.CSET_ASCII)
        first = libhdf5.attempt("H5Dread", x, ascii_type, 0, 0, 0, vlen.buffer_for(ascii_type, x.shape))
        same, one = vlen.read(x), x.get_space()
        one.select_hyperslab((1,), (1,))
        buffer = vlen.buffer_for(ascii_type, 1)
        return first, same, libhdf5.attempt("H5Dread", x, ascii_type, h5s.create_simple((1,)), one, 0, buffer)


def test_another_character_set_is_refused_when_hdf5_refuses_it(compare, tmp_path):
    run = compare(read_as_ascii_before_and_after, write_words(tmp_path / "input.h5"))
    assert run.stats["reads_served"] >= 1


def read_two_at_once(path):
    with h5py.File(path) as f:
        x, y, text, allocator = f["x"].id, f["y"].id, vlen.string_type(), vlen.Allocator()
        buffers = [vlen.buffer_for(text, x.shape), np.zeros(y.shape)]
        libhdf5.call("H5Dread_multi", 2, [x, y], [text, h5t.NATIVE_DOUBLE], [0, 0], [0, 0], allocator.dxpl, buffers)
        return vlen.take_values(text, buffers[0], allocator.free), buffers[1], len(allocator.blocks)


def test_a_read_of_several_datasets_goes_native(compare, tmp_path):
    with h5py.File(write_words(tmp_path / "input.h5"), "r+") as f:
        f.create_dataset("y", data=np.arange(100.0), compression="gzip")
    run = compare(read_two_at_once, tmp_path / "input.h5")
    assert (run.value[2], run.reasons) == (0, {"variable_length": 1})
