"""Identifiers that a program holds, however it got them and whether or not it uses them, count as they do on stock."""

import resource
import shutil
import signal

import h5py
import numpy as np
import pytest
from h5py import h5d, h5f, h5i, h5p, h5s, h5t

from harness import libhdf5
from harness.datasets import GZIP, make_file, read_file, sample

pytestmark = pytest.mark.sanitize

DATA = sample((16, 8))
RECORD = np.dtype([("id", "i4"), ("energy", "f8")])


def use_committed_type(dtype):
    data = sample(DATA.shape, dtype)
    with h5py.File("x.h5", "w") as f:
        f["type"] = dtype
        f.create_dataset("x", data.shape, f["type"], chunks=(4, 8), **GZIP)[3:] = data[3:]
        first = f["x"][...]
    with h5py.File("x.h5") as f:
        return first, f["x"][...], h5f.get_obj_count(types=h5f.OBJ_ALL & ~h5f.OBJ_DATATYPE)


@pytest.mark.parametrize("options", ["", "reclaim=on"])
@pytest.mark.parametrize("dtype", [RECORD, np.dtype(">i2"), h5py.enum_dtype({"a": 1}, "i1")], ids=str)
def test_a_committed_type_is_served(compare, dtype, options):
    run = compare(use_committed_type, dtype, options=options)
    run.assert_reads_served(2)
    assert (run.stats["writes_served"], run.stats["writes_native"]) == (1, 0)


def write_beside_an_idle_handle(path):
    with h5py.File(path, "r+") as f:
        access = h5p.create(h5p.DATASET_ACCESS)
        access.set_efile_prefix(b"/somewhere")  # HDF5 then refuses an open with any other
        idle, used = (h5d.open(f.id, b"x", access) for _ in range(2))
        used.write(h5s.ALL, h5s.ALL, DATA)
        used.close()
        f.flush()
        shutil.copy(path, "flushed.h5")
        return idle.valid


def test_an_idle_handle_with_a_prefix_loses_no_write(jet, tmp_path):
    run = jet.call(write_beside_an_idle_handle, make_file(tmp_path / "x.h5", 0 * DATA, (4, 8)))
    assert (run.value, run.stats["writes_served"], run.stderr) == (True, 1, "")
    np.testing.assert_array_equal(read_file(jet.folder / "flushed.h5"), DATA)


def round_beside_an_idle_handle(opener):
    with h5py.File("x.h5", "w") as f:
        f.create_dataset("x", (4,), "f8", chunks=(4,), scaleoffset=1)
        idle = f["x"] if opener == "H5Oopen" else h5py.Dataset(h5d.open(f.id, b"x"))
        f["x"][:] = [0.123, 1.456, 2.789, 3.01]
        while_open = idle[:]
        idle.id.close()
        return while_open, f["x"][:]


@pytest.mark.parametrize("opener", ["H5Oopen", "H5Dopen"])
def test_an_idle_handle_keeps_the_unrounded_values(compare, opener):
    run = compare(round_beside_an_idle_handle, opener)
    assert run.value[0][1] == 1.456 != run.value[1][1]
    assert (run.stats["reads_served"], run.stats["reads_native"]) == (1, 1)


def close_a_revived_identifier(path):
    with h5py.File(path, "r+") as f:
        second = h5f.open(bytes(path), h5f.ACC_RDWR, f.id.get_access_plist())
        x = h5d.open(second, b"x")
        second.close()
        revived = h5i.get_file_id(x)
        x.write(h5s.ALL, h5s.ALL, DATA)
        revived.close()
        shutil.copy(path, "closed.h5")


def test_closing_a_revived_file_identifier_stores_the_writes(jet, tmp_path):
    run = jet.call(close_a_revived_identifier, make_file(tmp_path / "x.h5", 0 * DATA, (4, 8)))
    assert run.stats["writes_served"] == 1
    np.testing.assert_array_equal(read_file(jet.folder / "closed.h5"), DATA)


def close_after_a_refusal(path):
    access = h5p.create(h5p.FILE_ACCESS)
    access.set_fclose_degree(h5f.CLOSE_SEMI)
    first = libhdf5.call_for_id("H5Fopen", str(path), h5f.ACC_RDWR, access)
    x = h5d.DatasetID(libhdf5.call_for_id("H5Dopen2", first, "x", libhdf5.H5P_DEFAULT))
    assert libhdf5.attempt("H5Fclose", first) < 0
    second = libhdf5.call_for_id("H5Fopen", str(path), h5f.ACC_RDWR, access)
    x.write(h5s.ALL, h5s.ALL, DATA)
    x.close()
    libhdf5.call("H5Fclose", first)
    shutil.copy(path, "closed.h5")
    libhdf5.call("H5Fclose", second)


def test_a_close_that_was_once_refused_stores_the_writes(jet, tmp_path):
    run = jet.call(close_after_a_refusal, make_file(tmp_path / "x.h5", 0 * DATA, (4, 8)))
    assert run.stats["writes_served"] == 1
    np.testing.assert_array_equal(read_file(jet.folder / "closed.h5"), DATA)


def name_a_dataset_twice(path):
    buffers = [0 * DATA, 0 * DATA]
    with h5py.File(path) as f:
        x, whole = f["x"], [libhdf5.H5S_ALL] * 2
        types = [h5t.NATIVE_INT32] * 2
        return libhdf5.attempt("H5Dread_multi", 2, [x, x], types, whole, whole, libhdf5.H5P_DEFAULT, buffers), buffers


def test_a_call_that_names_a_dataset_twice_is_left_to_hdf5(compare, tmp_path):
    assert compare(name_a_dataset_twice, make_file(tmp_path / "x.h5", DATA, (4, 8))).reasons == {"selection": 1}


def write_under_a_linked_files_identifier(path):
    with h5py.File("links.h5", "w") as f:
        f["x"] = h5py.ExternalLink(path, "x")
        x = f["x"]
        linked = libhdf5.call_for_id("H5Iget_file_id", x)
        x[:9] = DATA[:9]
        x.id.close()
        f["x"][9:] = DATA[9:]
        libhdf5.call("H5Fclose", linked)
        return h5f.get_obj_count(types=h5f.OBJ_FILE), read_file(path)


def test_a_linked_file_that_was_given_an_identifier_closes_with_its_writes(stock, jet, tmp_path):
    for host in (stock, jet):
        run = host.call(write_under_a_linked_files_identifier, str(make_file(tmp_path / "x.h5", 0 * DATA, (4, 8))))
        assert run.value[0] == 1
        np.testing.assert_array_equal(run.value[1], DATA)
    assert run.stats["writes_served"] == 2


def close_again_after_a_failed_flush(path):
    with h5py.File(path, "w") as f:
        f.create_dataset("x", DATA.shape, DATA.dtype, chunks=(4, 8), **GZIP)
        f["plain"] = DATA
    file, other = h5py.File(path, "r+"), h5py.File(path, "r+")
    plain = file["plain"]
    plain[1] = 1  # waits in HDF5's sieve buffer
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (plain.id.get_offset(), limits[1]))
    assert libhdf5.attempt("H5Fclose", file.id) < 0
    resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    other["x"][...] = DATA
    libhdf5.call("H5Fclose", file.id)
    with h5py.File(shutil.copy(path, "copy.h5"), locking=False) as copy:
        return copy["x"][...]


def test_a_close_that_failed_in_its_flush_commits_when_tried_again(compare):
    run = compare(close_again_after_a_failed_flush, "x.h5")
    assert np.array_equal(run.value, DATA)
    assert run.stats["writes_served"] == 1
