"""Flushes, closes, exits, kills and forks with chunks still dirty."""

import ctypes
import itertools
import os
import signal
from pathlib import Path

import h5py
import numpy as np
import pytest
from h5py import h5f, h5p, h5s

from harness import faults, libhdf5
from harness.datasets import GZIP, make_file, read_file, sample

DATA = sample((60, 256))
CHUNKS = (16, 256)
WEAK, SEMI, STRONG = h5f.CLOSE_WEAK, h5f.CLOSE_SEMI, h5f.CLOSE_STRONG
GLOBAL = h5f.SCOPE_GLOBAL


def open_file(name, degree=WEAK):
    """A bare id, which Python never closes."""
    fapl = h5p.create(h5p.FILE_ACCESS)
    fapl.set_fclose_degree(degree)
    return libhdf5.call_for_id("H5Fopen", str(name), h5f.ACC_RDWR, fapl)


def write(location, path="x", data=DATA):
    dataset = libhdf5.call_for_id("H5Dopen2", location, path, 0)
    libhdf5.call("H5Dwrite", dataset, h5py.h5t.NATIVE_INT32, 0, 0, 0, data)
    return dataset


def blank(name):
    make_file(name, np.zeros_like(DATA), CHUNKS)
    return name


def flush_and_die(seed):
    """Leaves chunks open, waiting and being encoded, flushes in one of five ways, and is killed."""
    rng = np.random.default_rng(seed)
    name, way = f"{seed}.h5", seed % 5
    f = h5py.File(name, "w")
    f.create_dataset("x", (96, 256), "i4", chunks=(int(rng.choice([2, 16, 96])), 256), **GZIP)[:8] = -1
    f.flush()
    for rows in pieces(seed):
        f["x"][rows] = killed_data(seed)[rows]
    if way == 0:
        f.flush()
    elif way == 1:
        parent = h5py.File(f"{seed}-parent", "w", driver="core", backing_store=False)
        libhdf5.call("H5Fmount", parent, parent.create_group("mount").name, f, 0)
        h5f.flush(parent.id, GLOBAL)
    elif way == 2:
        h5f.flush(f["x"].id)
    elif way == 3:
        f.close()
    else:
        libhdf5.call("H5close")
    os.kill(os.getpid(), signal.SIGKILL)


def pieces(seed):
    cuts = sorted({0, 96, *np.random.default_rng(seed).integers(1, 96, 5).tolist()})
    return [slice(start, stop) for start, stop in itertools.pairwise(cuts)]


def killed_data(seed):
    return np.arange(96 * 256, dtype="i4").reshape(96, 256) // 7 + seed


def kill_writers(count):
    return [faults.in_fork(flush_and_die, seed)[0] for seed in range(count)]


@pytest.mark.slow
def test_a_writer_that_is_killed_after_a_flush_loses_nothing(jet):
    assert jet.call(kill_writers, 200, options="threads=2").value == [-signal.SIGKILL] * 200
    for seed in range(200):
        np.testing.assert_array_equal(read_file(jet.folder / f"{seed}.h5"), killed_data(seed))


def flush_one_way(way):
    """Without compression each chunk keeps its place, so nothing waits for a flush of the superblock."""
    file = open_file(make_file(f"{way}.h5", np.zeros_like(DATA), CHUNKS, compression=None, compression_opts=None))
    dataset = write(file)
    before = Path(f"{way}.h5").read_bytes()
    libhdf5.call(way, dataset, *[h5f.SCOPE_LOCAL] * (way == "H5Fflush"))
    Path(f"before-{way}.h5").write_bytes(before)
    os.kill(os.getpid(), signal.SIGKILL)


def flush_each_way(ways):
    return [faults.in_fork(flush_one_way, way)[0] for way in ways]


def test_each_flush_commits(jet):
    ways = ["H5Dflush", "H5Oflush", "H5Fflush"]
    assert jet.call(flush_each_way, ways).value == [-signal.SIGKILL] * 3
    for way in ways:
        assert not read_file(jet.folder / f"before-{way}.h5").any()
        np.testing.assert_array_equal(read_file(jet.folder / f"{way}.h5"), DATA, way)


# Ways to end with dirty chunks. Each gets the name of a blank file, and a close degree.


def leave_everything_open(name, degree):
    write(open_file(name, degree))


def close_only_the_dataset(name, degree):
    libhdf5.call("H5Dclose", write(open_file(name, degree)))


def close_the_dataset_and_the_file(name, degree):
    file = open_file(name, degree)
    libhdf5.call("H5Dclose", write(file))
    libhdf5.call("H5Fclose", file)


def close_only_the_file(name, degree):
    file = open_file(name, degree)
    write(file)
    libhdf5.call("H5Eset_auto2", 0, 0, 0)
    assert (libhdf5.attempt("H5Fclose", file) < 0) == (degree == SEMI)


def write_after_the_file_closed(name, degree):
    file = open_file(name)
    root = libhdf5.call_for_id("H5Gopen2", file, "/", 0)
    libhdf5.call("H5Fclose", file)
    libhdf5.call("H5Dclose", write(root))
    if degree != WEAK:
        libhdf5.call("H5Gclose", root)


def close_one_of_two_ids(name, degree):
    first = open_file(name, degree)
    second = libhdf5.call_for_id("H5Freopen", first)
    libhdf5.call("H5Dclose", write(second))
    libhdf5.call("H5Fclose", second)


def write_through_an_external_link(name, degree):
    with h5py.File(f"link-{name}", "w") as f:
        f["link"] = h5py.ExternalLink(name, "x")
    dataset = write(open_file(f"link-{name}"), "link")
    if degree != WEAK:
        libhdf5.call("H5Dclose", dataset)


def write_through_a_mount(name, degree):
    with h5py.File(f"parent-{name}", "w") as f:
        f.create_group("mount")
    parent, child = open_file(f"parent-{name}", degree), open_file(name, degree)
    libhdf5.call("H5Fmount", parent, "mount", child, 0)
    libhdf5.call("H5Fclose", child)
    libhdf5.call("H5Dclose", write(parent, "mount/x"))


ENDINGS = [
    leave_everything_open,
    close_only_the_dataset,
    close_the_dataset_and_the_file,
    close_only_the_file,
    write_after_the_file_closed,
    close_one_of_two_ids,
    write_through_an_external_link,
    write_through_a_mount,
]
ENDED = {f"{ending.__name__}-{degree}.h5": (ending, degree) for ending in ENDINGS for degree in (WEAK, SEMI, STRONG)}


def end_in_every_way(last_call):
    for name, (ending, degree) in ENDED.items():
        ending(name, degree)
    if last_call == "H5close":
        libhdf5.call("H5close")
        os._exit(0)
    if last_call == "exit":
        ctypes.CDLL(None).exit(0)


@pytest.mark.sanitize
@pytest.mark.parametrize("last_call", ["H5close", "exit", "none"])
def test_every_ending_commits(jet, last_call):
    jet.folder.mkdir()
    for name in ENDED:
        blank(jet.folder / name)
    run = jet.call(end_in_every_way, last_call)
    assert run.stderr == ""
    if last_call != "H5close":
        assert (run.stats["writes_served"], run.stats["flushes"]) == (len(ENDED), 4 * len(ENDED))
    for name in ENDED:
        np.testing.assert_array_equal(read_file(jet.folder / name), DATA, name)


def write_again_after_h5close():
    """No h5py object survives H5close, so the ids are the library's own."""
    for name in ("a.h5", "b.h5"):
        file = libhdf5.call_for_id("H5Fopen", name, h5f.ACC_RDWR, 0)
        dataset = libhdf5.call_for_id("H5Dopen2", file, "x", 0)
        libhdf5.call("H5Dwrite", dataset, libhdf5.call_for_id("H5Dget_type", dataset), 0, 0, 0, DATA)
        libhdf5.call("H5close")
    ctypes.CDLL(None).exit(0)


def test_the_library_can_start_again(jet):
    jet.folder.mkdir()
    paths = [blank(jet.folder / name) for name in ("a.h5", "b.h5")]
    assert jet.call(write_again_after_h5close).stats["writes_served"] == 2
    for path in paths:
        np.testing.assert_array_equal(read_file(path), DATA)


# What a forked child does with the file f, whose dataset "x" is dirty. Each returns what it read.


def child_reads(f):
    return f["x"][...]


def child_reads_natively(f):
    dxpl = h5p.create(h5p.DATASET_XFER)
    libhdf5.call("H5Pset_data_transform", dxpl, "x+1")
    values = np.zeros_like(DATA)
    f["x"].id.read(h5s.ALL, h5s.ALL, values, dxpl=dxpl)
    return values - 1


def child_writes_another_file(f):
    """More than the budget."""
    make_file("other.h5", np.tile(DATA, (40, 1)), CHUNKS)
    assert (read_file("other.h5") == np.tile(DATA, (40, 1))).all()
    return f["x"][...]


def child_deletes_in_another_file(f):
    with h5py.File(blank("other.h5"), "r+") as other:
        other.copy("x", "y")
        del other["x"]
    return f["x"][...]


def child_closes(f):
    values = f["x"][...]
    f.close()
    return values


def child_exits(f):
    np.save("seen.npy", f["x"][...])
    ctypes.CDLL(None).exit(0)


def child_flushes(f):
    f.flush()
    return f["x"][...]


def child_writes(f):
    f["x"][0] = DATA[0]
    values = f["x"][...]
    f.close()
    return values


def contents(name):
    """All but the superblock's mark of an open file, which stock HDF5 clears in any process that closes it."""
    image = Path(name).read_bytes()
    return image[:20] + image[24:]


def fork_with_dirty_chunks(child):
    """Returns what the child read, or is killed if the child changed the file."""
    f = h5py.File("a.h5", "r+")
    dataset = f["x"]
    dataset[...] = DATA
    before = contents("a.h5")
    if child is child_exits:
        if (process := os.fork()) == 0:
            child(f)
        status, seen = os.waitpid(process, 0)[1], np.load("seen.npy")
    else:
        status, seen = faults.in_fork(child, f)
    assert status == 0
    if contents("a.h5") != before:
        os.kill(os.getpid(), signal.SIGKILL)  # two writers would ruin the file, as they do on stock
    f.close()
    return seen


@pytest.mark.parametrize(
    "child", [child_reads, child_reads_natively, child_writes_another_file, child_deletes_in_another_file]
)
@pytest.mark.parametrize("is_stored", [False, True])
def test_a_child_reads_every_write_and_leaves_the_file_alone(jet, child, is_stored):
    jet.folder.mkdir()
    path = jet.folder / "a.h5"
    with h5py.File(path, "w") as f:
        data = np.zeros_like(DATA) if is_stored else None
        f.create_dataset("x", DATA.shape, DATA.dtype, data, chunks=CHUNKS, compression=1)
    run = jet.call(fork_with_dirty_chunks, child, options="budget=1MiB,threads=2")
    assert run.stderr == ""
    # With an edge chunk in the file, the parent hands its chunks to HDF5 at the fork.
    assert (run.stats["writes_served"], run.stats["flushes"]) == (1, 0 if is_stored else 4)
    np.testing.assert_array_equal(run.value, DATA)
    np.testing.assert_array_equal(read_file(path), DATA)


@pytest.mark.parametrize("child", [child_flushes, child_writes, child_closes, child_exits])
def test_a_child_that_flushes_or_closes_stores_them_as_on_stock(stock, jet, child):
    for host in (stock, jet):
        host.folder.mkdir()
        path = blank(host.folder / "a.h5")
        run = host.call(fork_with_dirty_chunks, child, check=False)
        assert (run.returncode, run.stderr) == (-signal.SIGKILL, "")
        np.testing.assert_array_equal(read_file(path), DATA)
