"""What waits in the cache, what it costs, and who sees it."""

import ctypes
import hashlib
import json
import os
import time
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest
from h5py import h5d, h5p, h5s

from harness import PLUGINS, faults, libhdf5
from harness.datasets import GZIP, create, creation_list, make_file, read_file, sample, status_kib

DATA = sample((64, 256))
CHUNKS = (16, 256)
STORED_AT_LEAST = 4 * 4000  # bytes of DATA's chunks


def assert_writes_served(run, count):
    assert (run.stats["writes_served"], run.stats["writes_native"]) == (count, 0), run.reasons


def new_dataset(f, name="x", **settings):
    settings = {"chunks": CHUNKS, "maxshape": (None, 256), "track_times": False} | GZIP | settings
    return f.create_dataset(name, DATA.shape, DATA.dtype, **settings)


def append_rows(reopen):
    with h5py.File("a.h5", "w") as f:
        dataset = f.create_dataset("x", (0, 256), "i4", chunks=(128, 256), maxshape=(None, 256), **GZIP)
        f.flush()
        before = faults.bytes_written()
        for row, values in enumerate(DATA):
            if reopen:
                dataset.id.close()
                dataset = f["x"]
            dataset.resize(row + 1, axis=0)
            dataset[row] = values
        return faults.bytes_written() - before


def test_growing_a_dataset_stores_nothing(jet):
    run = jet.call(append_rows, False, env=faults.PRELOAD)
    assert_writes_served(run, 64)
    assert (run.value, run.stats["flushes"], run.stats["inits"]) == (0, 1, 1)
    np.testing.assert_array_equal(read_file(jet.folder / "a.h5"), DATA)


def test_each_close_stores_the_chunk_and_no_reopening_decodes_it(jet):
    run = jet.call(append_rows, True, env=faults.PRELOAD)
    assert_writes_served(run, 64)
    assert (run.stats["flushes"], run.stats["revalidations"], run.stats["inits"]) == (64, 63, 1)
    np.testing.assert_array_equal(read_file(jet.folder / "a.h5"), DATA)


def rewrite_columns(path, read_first):
    with h5py.File(path, "r+") as f:
        x = f["x"]
        stored = x.id.get_storage_size()
        before = faults.bytes_read()
        if read_first:
            x[:, 0]
        for column in range(0, 256, 8):
            x[:, column] = -1
    return (faults.bytes_read() - before) / stored


@pytest.mark.parametrize("read_first", [False, True])
def test_partial_writes_read_their_chunk_once(jet, tmp_path, read_first):
    data = sample((1024, 256))
    path = make_file(tmp_path / "a.h5", data, (256, 256))
    run = jet.call(rewrite_columns, path, read_first, env=faults.PRELOAD)
    assert_writes_served(run, 32)
    assert (run.stats["misses"], run.stats["flushes"]) == (4, 4)
    # The rest is one chunk that is read to check the table of addresses.
    assert 1 <= run.value < 1.6
    data[:, ::8] = -1
    np.testing.assert_array_equal(read_file(path), data)


def write_and_count_bytes():
    with h5py.File("a.h5", "w") as f:
        dataset = new_dataset(f)
        written = []
        for rows in (slice(0, 1), slice(1, 40), slice(40, 64)):
            before = faults.bytes_written()
            dataset[rows] = DATA[rows]
            written.append(faults.bytes_written() - before)
        return written


def test_without_write_behind_each_call_stores_its_chunks(jet):
    run = jet.call(write_and_count_bytes, options="write_behind=off", env=faults.PRELOAD)
    assert_writes_served(run, 3)
    assert all(run.value)
    assert run.stats["flushes"] == 1 + 3 + 2
    np.testing.assert_array_equal(read_file(jet.folder / "a.h5"), DATA)
    assert jet.call(write_and_count_bytes, env=faults.PRELOAD).value == [0, 0, 0]


def task_microseconds():
    """The statistic as it is now. Asking for it makes no HDF5 call and runs no task."""
    text = ctypes.create_string_buffer(1 << 16)
    ctypes.CDLL(PLUGINS / "libh5jet.so").h5jet_stats_json(text, ctypes.c_size_t(len(text)))
    return json.loads(text.value)["task_microseconds"]


def write_large_chunks(f, name, count):
    data = sample((count, 256, 1024))
    dataset = f.create_dataset(name, data.shape, "i4", chunks=(1, 256, 1024), compression="gzip", compression_opts=6)
    dataset[...] = data
    return dataset


def a_task_ends_after_a_write_returns():
    with h5py.File("a.h5", "w") as f:
        for attempt in range(10):  # on a busy machine, the workers may be done before this thread looks
            dataset = write_large_chunks(f, f"x{attempt}", 4)  # past four, the caller would help to shorten the queue
            before = task_microseconds()
            for _ in range(100):
                time.sleep(0.02)
                if task_microseconds() > before:
                    return True
            dataset.id.close()
    return False


def test_workers_encode_while_the_program_goes_on(jet):
    run = jet.call(a_task_ends_after_a_write_returns, options="threads=2,budget=256MiB")
    assert run.stats["writes_native"] == 0, run.reasons
    assert run.value


def count_threads_started_by_a_write():
    with h5py.File("a.h5", "w") as f:
        before = len(os.listdir("/proc/self/task"))
        write_large_chunks(f, "x", 16)
        return len(os.listdir("/proc/self/task")) - before


def test_without_write_behind_a_write_still_starts_workers(jet):
    run = jet.call(count_threads_started_by_a_write, options="threads=4,write_behind=off")
    assert_writes_served(run, 1)
    assert run.value > 0


def finish_chunks_around_one():
    """Finishes each chunk twice, so that it stays, while one unfinished chunk is written now and then."""
    with h5py.File("a.h5", "w") as f:
        dataset = f.create_dataset("x", (200, 4096), "i4", chunks=(1, 4096), **GZIP)
        for row in range(1, 200):
            dataset[row] = dataset[row] = row
            if row % 66 == 1:
                dataset[0, row] = row


def test_w0_keeps_an_unfinished_chunk_while_finished_ones_go(jet):
    run = jet.call(finish_chunks_around_one, options="budget=1MiB,w0=1")
    assert run.stats["writes_native"] == run.stats["misses"] == 0
    assert run.stats["peak_bytes"] <= 2**20
    assert read_file(jet.folder / "a.h5", (0, [1, 67, 133, 199])).tolist() == [1, 67, 133, 199]


def write_budgets(budgets, pattern):
    """Writes that many times 8 MiB, and returns how far the process grew beyond its size after a small write."""
    block = sample((64, 1024))
    with h5py.File("a.h5", "w") as f:
        f.create_dataset("warm", data=np.tile(block, (2, 1)), chunks=block.shape, **GZIP)
        f.flush()
        dataset = f.create_dataset("x", (budgets * 32 * 64, 1024), "i4", chunks=block.shape, **GZIP)
        Path("/proc/self/clear_refs").write_text("5")
        before = status_kib("VmRSS")
        for start in range(0, len(dataset), 64):
            if pattern == "unfinished":
                dataset[start : start + 63] = block[:63]
            else:
                dataset[start : start + 32], dataset[start + 32 : start + 64] = block[:32], block[32:]
    return (status_kib("VmHWM") - before) * 1024


@pytest.mark.parametrize("pattern", ["finished", "unfinished"])
@pytest.mark.slow
def test_ten_budgets_take_one_budget_of_memory_and_work_in_proportion(jet, pattern):
    run = jet.call(write_budgets, 10, pattern, options="budget=8MiB,threads=2")
    assert run.stats["writes_native"] == 0
    assert run.stats["peak_bytes"] <= 8 * 2**20
    assert run.value <= 12 * 2**20  # also HDF5's metadata cache, Python's garbage and the rest of a huge page
    # Each chunk is made once and stored once, and none is read back.
    assert (run.stats["inits"], run.stats["flushes"], run.stats["misses"]) == (322, 322, 0)
    with h5py.File(jet.folder / "a.h5") as f:
        assert f["x"].id.get_num_chunks() == 320
        for start in range(0, 320 * 64, 29 * 64):
            np.testing.assert_array_equal(f["x"][start : start + 63], sample((64, 1024))[:63])


def write_mixture(pause):
    """Reads with read-ahead, evictions and rewrites, all of which compete for the budget."""
    rng, block = np.random.default_rng(1), sample((32, 1024))
    with h5py.File("a.h5", "w") as f:
        sets = [
            f.create_dataset(name, (32 * 20, 1024), "i4", chunks=block.shape, track_times=False, **GZIP)
            for name in "ab"
        ]
        for step in range(60):
            start = step % 20 * 32
            sets[step // 20 % 2][start : start + 32] = block + step
            sets[1 - step // 20 % 2][start : start + 32]
            sets[step % 2][rng.integers(32 * 20), :100] = step
            time.sleep(pause * (step % 3))
    return hashlib.sha256(Path("a.h5").read_bytes()).hexdigest()


def on_one_core(function, *arguments):
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    return function(*arguments)


@pytest.mark.parametrize("budget", ["1200KiB", "3MiB"])
@pytest.mark.slow
def test_the_file_does_not_depend_on_the_workers_timing(jet, budget):
    options = f"budget={budget},threads=3"
    runs = [
        jet.call(write_mixture, 0, options=options),
        jet.call(write_mixture, 0.002, options=options),
        jet.call(on_one_core, write_mixture, 0, options=options),
    ]
    assert len({run.value for run in runs}) == 1
    assert all(run.stats["writes_native"] == 0 for run in runs)


def write_where_hdf5_must():
    """Growth turns a raw edge chunk into a filtered one."""
    with h5py.File("a.h5", "w", libver="latest") as f:
        dcpl = creation_list(CHUNKS)
        libhdf5.call("H5Pset_chunk_opts", dcpl, 2)
        dataset = create(f, "x", (20, 256), "i4", dcpl, (None, 256))
        dataset[...] = DATA[:20]
        f.flush()
        dataset.resize(64, axis=0)
        dataset[20:] = DATA[20:]


def test_unfiltered_edge_chunks_are_left_to_hdf5(jet):
    assert jet.call(write_where_hdf5_must).reasons == {"edge_chunks": 2}
    np.testing.assert_array_equal(read_file(jet.folder / "a.h5"), DATA)


def grow_over_padding():
    results = []
    with h5py.File("a.h5", "w") as f:
        for name, when in {"ifset": h5d.FILL_TIME_IFSET, "never": h5d.FILL_TIME_NEVER}.items():
            dcpl = creation_list(CHUNKS)
            dcpl.set_fill_value(np.array(-5, "i4"))
            dcpl.set_fill_time(when)
            dataset = create(f, name, (20, 256), "i4", dcpl, (None, 256))
            dataset[...] = DATA[:20]
            dataset.resize(32, axis=0)
            results.append(dataset[...])
    with h5py.File("a.h5") as f:
        return results, [f[name][...] for name in f]


def test_growth_uncovers_the_same_padding_as_stock(compare):
    assert_writes_served(compare(grow_over_padding), 2)


# Each of these is the first to look at dataset "x" of a.h5, which is open and has only dirty chunks.


def by_transform(f, x):
    dxpl = h5p.create(h5p.DATASET_XFER)
    libhdf5.call("H5Pset_data_transform", dxpl, "x+1")
    values = np.zeros_like(DATA)
    x.id.read(h5s.ALL, h5s.ALL, values, dxpl=dxpl)
    return values - 1


def by_another_file_id(f, x):
    with h5py.File("a.h5", "r+", libver="latest") as again:
        return again["x"][...]


def view_of(file_name):
    layout = h5py.VirtualLayout(DATA.shape, DATA.dtype)
    layout[...] = h5py.VirtualSource(file_name, "x", DATA.shape)
    return layout


def by_virtual_dataset(f, x):
    return f.create_virtual_dataset("view", view_of("."))[...]


def by_virtual_dataset_elsewhere(f, x):
    with h5py.File("b.h5", "w") as other:
        return other.create_virtual_dataset("view", view_of("a.h5"))[...]


def by_external_link(f, x):
    with h5py.File("b.h5", "w") as other:
        other["link"] = h5py.ExternalLink("a.h5", "x")
        return other["link"][...]


def by_reference(f, x):
    return f[x.ref][...]


def by_copy(f, x):
    with h5py.File("b.h5", "w") as other:
        f.copy("/", other, "copy")
        return other["copy/x"][...]


def by_direct_read(f, x):
    chunks = [zlib.decompress(x.id.read_direct_chunk((row, 0))[1]) for row in range(0, 64, 16)]
    return np.concatenate([np.frombuffer(chunk, "u1").reshape(4, -1).T.copy().view("i4") for chunk in chunks])


def by_direct_write(f, x):
    """The dirty chunk must not come back over it."""
    x.id.write_direct_chunk((0, 0), zlib.compress(bytes(DATA[:16].nbytes)))
    f.flush()
    values = x[...]
    values[:16] += DATA[:16]
    return values


def by_shrinking(f, x):
    x.resize(20, axis=0)
    x.resize(64, axis=0)
    values = x[...]
    values[20:] += DATA[20:]
    return values


def by_swmr(f, x):
    f.swmr_mode = True
    return read_copy()


def read_copy():
    """What another process would find in a.h5 now."""
    Path("copy.h5").write_bytes(Path("a.h5").read_bytes())
    with h5py.File("copy.h5", swmr=True) as copy:
        return copy["x"][...]


def image_size(f):
    return libhdf5.call("H5Fget_file_image", f, 0, 0, returns=ctypes.c_ssize_t)


READERS = [
    by_transform,
    by_another_file_id,
    by_virtual_dataset,
    by_virtual_dataset_elsewhere,
    by_external_link,
    by_reference,
    by_copy,
    by_direct_read,
    by_direct_write,
    by_shrinking,
    by_swmr,
]
QUERIES = {
    "number of chunks": lambda f, x: x.id.get_num_chunks() == 4,
    "chunk by index": lambda f, x: x.id.get_chunk_info(3).size > 0,
    "chunk by place": lambda f, x: x.id.get_chunk_info_by_coord((48, 0)).size > 0,
    "chunk iteration": lambda f, x: x.id.chunk_iter(lambda chunk: chunk.chunk_offset == (48, 0) or None),
    "storage size": lambda f, x: x.id.get_storage_size() > STORED_AT_LEAST,
    "space status": lambda f, x: x.id.get_space_status() == h5d.SPACE_STATUS_ALLOCATED,
    "index size": lambda f, x: h5py.h5o.get_info(f.id, b"x").meta_size.obj.index_size > 0,
    "file size": lambda f, x: f.id.get_filesize() > STORED_AT_LEAST,
    "image size": lambda f, x: image_size(f) > STORED_AT_LEAST,
}


def look_in_every_way():
    seen = {}
    for name, look in ({reader.__name__: reader for reader in READERS} | QUERIES).items():
        with h5py.File("a.h5", "w", libver="latest") as f:
            x = new_dataset(f)
            x[...] = DATA
            seen[name] = look(f, x)
    return seen


@pytest.mark.sanitize
@pytest.mark.slow
def test_whatever_looks_sees_every_earlier_write(jet):
    run = jet.call(look_in_every_way)
    assert_writes_served(run, len(READERS) + len(QUERIES))
    for reader in READERS:
        np.testing.assert_array_equal(run.value[reader.__name__].reshape(DATA.shape), DATA, reader.__name__)
    assert [name for name in QUERIES if not run.value[name]] == []


def write_many_datasets(count):
    with h5py.File("a.h5", "w") as f:
        for number in range(count):
            f.create_dataset(str(number), (8,), "i4", chunks=(8,), **GZIP)[:4] = number
        for number in range(count):
            f[str(number)][4:] = -number


@pytest.mark.slow
def test_more_closed_datasets_than_are_remembered(jet):
    assert_writes_served(jet.call(write_many_datasets, 1100), 2200)
    with h5py.File(jet.folder / "a.h5") as f:
        assert all(f[str(number)][...].tolist() == [number] * 4 + [-number] * 4 for number in range(1100))
