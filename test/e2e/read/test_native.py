"""What h5jet cannot do exactly goes to the native connector, and the statistics say why."""

import ctypes

import h5py
import numpy as np
import pytest
from h5py import h5p

from harness import libhdf5
from harness.datasets import GZIP, make_file, outcome, read_prefilled, sample

pytestmark = pytest.mark.sanitize

CONVERSION_HANDLED, FILTER_CONTINUE, DISABLE_EDC = 1, 1, 0


def read_each(path):
    with h5py.File(path) as f:
        values = {name: f[name][...] for name in f if name != "references"}
        return values, [f[reference].name for reference in f["references"][...]]


def test_datasets_that_h5jet_leaves_alone(compare, tmp_path):
    data = sample((20, 30))
    with h5py.File(tmp_path / "input.h5", "w") as f:
        f["contiguous"], f["scalar"] = data, 1.5
        compact = h5p.create(h5p.DATASET_CREATE)
        compact.set_layout(h5py.h5d.COMPACT)
        f.create_dataset("compact", data=data, dcpl=compact)
        f.create_dataset("unfiltered", data=data, chunks=(8, 8))
        source = f.create_dataset("served", data=data, **GZIP)
        layout = h5py.VirtualLayout(data.shape, data.dtype)
        layout[...] = h5py.VirtualSource(source)
        f.create_virtual_dataset("virtual", layout)
        f.create_dataset("strings", data=["a", "bc"] * 9, compression="gzip")
        f.create_dataset("records", data=np.array([(1, "x")], [("n", "i4"), ("s", h5py.string_dtype())]), **GZIP)
        f.create_dataset("references", data=[source.ref], dtype=h5py.ref_dtype, compression="gzip")
    run = compare(read_each, tmp_path / "input.h5")
    assert run.reasons == {
        "not_chunked": 3,
        "unfiltered": 1,
        "variable_length": 2,
        "few_values": 1,
    }
    assert (run.stats["reads_served"], run.stats["reads_native"]) == (2, 7)


def read_with_transfer_properties(path):
    overflows = []

    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int, *[ctypes.c_int64] * 2, *[ctypes.c_void_p] * 3)
    def on_overflow(kind, source_type, target_type, source, target, context):
        overflows.append(kind)
        ctypes.c_int8.from_address(target).value = -1
        return CONVERSION_HANDLED

    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p)
    def on_filter_failure(*_):
        return FILTER_CONTINUE

    transform, conversion, failure = (h5p.create(h5p.DATASET_XFER) for _ in range(3))
    libhdf5.call("H5Pset_data_transform", transform, "2*x+1")
    libhdf5.call("H5Pset_type_conv_cb", conversion, on_overflow, None)
    libhdf5.call("H5Pset_filter_callback", failure, on_filter_failure, None)
    with h5py.File(path) as f:
        x = f["x"]
        results = [x[...], x[...], read_prefilled(x, dxpl=transform), read_prefilled(x, dxpl=conversion, dtype="i1")]
        results.append(read_prefilled(x, dxpl=failure))
        # A list that is changed after its first use must be looked at again.
        reused = h5p.create(h5p.DATASET_XFER)
        results.append(read_prefilled(x, dxpl=reused))
        libhdf5.call("H5Pset_data_transform", reused, "x-5")
        return [*results, read_prefilled(x, dxpl=reused)], len(overflows)


def test_transforms_and_callbacks(compare, tmp_path):
    data = sample((20, 30))
    run = compare(read_with_transfer_properties, make_file(tmp_path / "input.h5", data, (8, 8)))
    np.testing.assert_array_equal(run.value[0][2], 2 * data + 1)
    assert run.value[1] == np.count_nonzero(data > 127)
    assert run.reasons == {"transfer_property": 4}
    assert run.stats["reads_served"] == 3


def read_with_and_without_checksums(path):
    unchecked = h5p.create(h5p.DATASET_XFER)
    libhdf5.call("H5Pset_edc_check", unchecked, DISABLE_EDC)
    results = []
    for dxpl in (None, unchecked, None):
        with h5py.File(path) as f:
            results.append(outcome(read_prefilled, f["x"], dxpl=dxpl))
    return results


def test_a_wrong_checksum_is_ignored_only_on_request(compare, tmp_path):
    data = sample((8, 8))
    path = make_file(tmp_path / "input.h5", data, data.shape, fletcher32=True)
    with h5py.File(path, "a") as f:
        _, stored = f["x"].id.read_direct_chunk((0, 0))
        f["x"].id.write_direct_chunk((0, 0), stored[:-4] + b"oops")
    before, unchecked, after = compare(read_with_and_without_checksums, path).value
    np.testing.assert_array_equal(unchecked, data)
    assert before == after
    assert before.startswith("OSError")


def read_natively_and_then_not(path):
    transform = h5p.create(h5p.DATASET_XFER)
    libhdf5.call("H5Pset_data_transform", transform, "x+1")
    with h5py.File(path) as f:
        x = f["x"]
        return read_prefilled(x, dxpl=transform), x[9, 9]


def test_an_unallocated_chunk_that_native_has_cached_is_still_served(compare, tmp_path):
    with h5py.File(tmp_path / "input.h5", "w") as f:
        f.create_dataset("x", (16, 16), "i4", chunks=(8, 8), fillvalue=7, **GZIP)[0, 0] = 1
    run = compare(read_natively_and_then_not, tmp_path / "input.h5")
    assert (run.reasons, run.stats["reads_served"]) == ({"transfer_property": 1}, 1)


def read_with_own_allocator(written):
    blocks = []

    @ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p)
    def allocate(size, _):
        blocks.append(ctypes.create_string_buffer(size))
        return ctypes.addressof(blocks[-1])

    release = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)(lambda *_: None)
    transfer = h5p.create(h5p.DATASET_XFER)
    libhdf5.call("H5Pset_vlen_mem_manager", transfer, allocate, None, release, None)
    with h5py.File("strings.h5", "w") as f:
        x = f.create_dataset("x", (4,), h5py.string_dtype(), fillvalue="fill", compression="gzip")
        if written:
            x[1] = "text"
    with h5py.File("strings.h5") as f:
        x, pointers = f["x"].id, np.zeros(4, "u8")
        libhdf5.call("H5Dread", x, x.get_type(), libhdf5.H5S_ALL, libhdf5.H5S_ALL, transfer, pointers)
    return [ctypes.string_at(int(p)) for p in pointers], set(pointers) <= set(map(ctypes.addressof, blocks))


@pytest.mark.parametrize("written", [False, True])
def test_describing_a_dataset_leaves_the_call_its_own_allocator(compare, written):
    run = compare(read_with_own_allocator, written)
    assert run.value == ([b"fill", b"text" if written else b"fill", b"fill", b"fill"], True)
    assert run.reasons == {"few_values": 1 + written}
