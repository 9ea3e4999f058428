"""h5jet as a guest in its process: fork, threads, a restart of HDF5, and the error stack."""

import ctypes
import os
import re
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pytest
from h5py import h5t

from harness import libhdf5
from harness.datasets import make_file, read_file, sample

pytestmark = pytest.mark.slow

DATA = sample((64, 128, 128))
CHUNKS = (4, 64, 64)


@pytest.fixture
def path(tmp_path):
    return make_file(tmp_path / "input.h5", DATA, CHUNKS)


def in_child(check):
    """Start a forked child that leaves through exit(), as a C program's does, and return its process id."""
    if pid := os.fork():
        return pid
    signal.alarm(120)
    try:
        ctypes.CDLL(None).exit(0 if check() else 1)
    finally:
        os._exit(2)


def wait_for(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def fork_readers(path, count):
    statuses = []
    with h5py.File(path) as f:
        x = f["x"]

        def check():
            return (x[:, 1:] == DATA[:, 1:]).all() and (read_file(path) == DATA).all()

        for plane in range(count):
            assert (x[plane * 4] == DATA[plane * 4]).all()  # a stride, so that each fork finds read-ahead under way
            statuses.append(wait_for(in_child(check)))
        statuses.append(wait_for(in_child(lambda: check() and wait_for(in_child(check)) == 0)))
        assert check()
    return statuses


def test_forked_children_read_inherited_and_new_handles(jet, path):
    run = jet.call(fork_readers, path, 12, options="threads=3,budget=3MiB")
    assert run.value == [0] * 13
    run.assert_reads_served(14)
    assert len(run.forked_stats) == 14
    assert all(stats["reads_served"] >= 2 and stats["reads_native"] == 0 for stats in run.forked_stats)


def fork_beside_a_reader(path, count):
    stop = threading.Event()

    def keep_reading():
        while not stop.is_set():
            assert (read_file(path, np.s_[:, 60:70]) == DATA[:, 60:70]).all()

    with ThreadPoolExecutor() as pool:
        reader = pool.submit(keep_reading)
        statuses = [wait_for(in_child(lambda: (read_file(path) == DATA).all())) for _ in range(count)]
        stop.set()
        reader.result()
    return statuses


def test_fork_while_another_thread_reads(jet, path):
    run = jet.call(fork_beside_a_reader, path, 10, options="threads=3,budget=3MiB")
    assert run.value == [0] * 10
    run.assert_reads_served()


def read_on_threads(path):
    with h5py.File(path) as f, ThreadPoolExecutor(4) as pool:
        return all(pool.map(lambda i: (f["x"][i % 64, :, i:] == DATA[i % 64, :, i:]).all(), range(120)))


@pytest.mark.sanitize
def test_reads_from_several_threads(jet, path):
    run = jet.call(read_on_threads, path, options="budget=2MiB")
    assert run.value
    run.assert_reads_served(120)


# Without h5py, which cannot survive H5close. Every other round leaves its file and dataset open.
RESTARTS = """
import ctypes, sys, zlib
hdf5 = ctypes.CDLL(sys.argv[1])
class Id(ctypes.c_int64): pass
hdf5.H5Fopen.restype = hdf5.H5Dopen2.restype = hdf5.H5Dget_type.restype = Id
for round, path in enumerate(sys.argv[3:]):
    file = hdf5.H5Fopen(path.encode(), 0, Id(0))
    dataset = hdf5.H5Dopen2(file, b"x", Id(0))
    for _ in range(3):
        buffer = ctypes.create_string_buffer(int(sys.argv[2]))
        print(hdf5.H5Dread(dataset, hdf5.H5Dget_type(dataset), Id(0), Id(0), Id(0), buffer), zlib.crc32(buffer))
    if round % 2:
        print(hdf5.H5Dclose(dataset), hdf5.H5Fclose(file))
    print(hdf5.H5close())
"""


@pytest.mark.sanitize
def test_hdf5_can_be_closed_and_started_again(stock, jet, path, tmp_path):
    other = make_file(tmp_path / "other.h5", DATA[::-1], CHUNKS)
    arguments = RESTARTS, libhdf5.path(), DATA.nbytes, path, other, other, path
    expected, actual = stock.script(*arguments), jet.script(*arguments)
    assert "-1" not in expected.stdout
    assert (actual.stdout, actual.stderr) == (expected.stdout, "")
    actual.assert_reads_served(12)


def provoke_errors(path, printing):
    """Make good and bad calls, and note each one's status and the depth of the error stack after it."""
    libhdf5.call("H5Eset_auto2", 0, libhdf5.library.H5Eprint2 if printing else None, None)
    notes = []

    def note(name, *arguments, returns=ctypes.c_int):
        result = libhdf5.attempt(name, *arguments, returns=returns)
        notes.append((name, result >= 0, libhdf5.call("H5Eget_num", 0)))
        return result

    buffer = np.zeros_like(DATA)
    file = note("H5Fopen", str(path), 0, 0, returns=ctypes.c_int64)
    note("H5Dopen2", file, "absent", 0, returns=ctypes.c_int64)
    for name in ("x", "sparse", "corrupt", "contiguous"):
        dataset = note("H5Dopen2", file, name, 0, returns=ctypes.c_int64)
        note("H5Dread", dataset, h5t.C_S1, 0, 0, 0, buffer)
        note("H5Dread", dataset, h5t.NATIVE_INT32, 0, 0, 0, buffer)
        note("H5Dread", dataset, h5t.NATIVE_INT32, 0, 0, 0, None)
        note("H5Dread", dataset, h5t.NATIVE_INT32, h5py.h5s.create_simple((3,)), 0, 0, buffer)
        note("H5Dread", dataset, h5t.NATIVE_INT32, 0, libhdf5.H5S_BLOCK, 0, buffer)
        note("H5Dwrite", dataset, h5t.NATIVE_INT32, 0, 0, 0, buffer)
        note("H5Dset_extent", dataset, (1, 1, 1))
        note("H5Dclose", dataset)
    note("H5Ldelete", file, "x", 0)
    note("H5Fclose", file)
    note("H5Fopen", "absent.h5", 0, 0, returns=ctypes.c_int64)
    handler = ctypes.c_void_p()
    libhdf5.call("H5Eget_auto2", 0, ctypes.byref(handler), None)
    return notes, handler.value is not None


@pytest.mark.sanitize
@pytest.mark.parametrize("printing", [True, False])
def test_the_error_stack_and_its_printing_are_stocks(stock, jet, path, printing):
    with h5py.File(path, "a") as f:
        f.create_dataset_like("sparse", f["x"])[0, 0, 0] = 1
        f.create_dataset_like("corrupt", f["x"]).id.write_direct_chunk((0, 0, 0), b"not deflate")
        f["contiguous"] = DATA
    expected, actual = (host.call(provoke_errors, path, printing) for host in (stock, jet))
    assert actual.value == expected.value
    assert ("HDF5-DIAG" in expected.stderr) == printing
    addresses = re.compile(r"0x[0-9a-f]+|thread \d+")
    assert addresses.sub("", actual.stderr) == addresses.sub("", expected.stderr)
    assert actual.stats["reads_served"] == 2
