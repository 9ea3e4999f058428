"""A SWMR reader gets stock's answers, with a writer that takes each step when it is told to."""

import multiprocessing
from contextlib import contextmanager

import h5py
import numpy as np
import pytest
from h5py import h5f, h5p

from harness import faults, libhdf5
from harness.datasets import GZIP, read_prefilled, sample

NOISE = np.random.default_rng(0).integers(1, 2**31, 40_000, "i4")


def obey(pipe, settings):
    with h5py.File("a.h5", "w", libver="latest") as f:
        x = f.create_dataset("x", dtype="i4", **settings)
        f.swmr_mode = True
        pipe.send(None)
        for start, values in iter(pipe.recv, None):
            if start + len(values) > len(x):
                x.resize(start + len(values), axis=0)
            x[start : start + len(values)] = values
            x.flush()
            pipe.send(None)


@contextmanager
def writer(**settings):
    """Gives a function by which another process writes values to "x" in a.h5 from a given row on, and flushes."""
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    process = context.Process(target=obey, args=(theirs, settings), daemon=True)
    process.start()
    theirs.close()
    ours.recv()

    def write(start, values):
        ours.send((start, values))
        ours.recv()

    yield write
    ours.send(None)
    process.join()


def growing(chunk=10):
    return writer(shape=(0,), maxshape=(None,), chunks=(chunk,), **GZIP)


def read_all(x):
    return read_prefilled(h5py.Dataset(x.id))  # `x` itself remembers its shape


def open_evicting_on_close():
    fapl = h5p.create(h5p.FILE_ACCESS)
    libhdf5.call("H5Pset_evict_on_close", fapl, 1)
    return h5py.File(h5f.open(b"a.h5", h5f.ACC_RDONLY | h5f.ACC_SWMR_READ, fapl))


def follow(way):
    seen = []
    with growing() as write, open_evicting_on_close() if way == "reopen" else h5py.File("a.h5", swmr=True) as f:
        x = f["x"]
        for start, end in [(0, 3), (3, 7), (7, 35), (2, 4), (55, 58)]:
            write(start, NOISE[start + end : 2 * end])
            if way == "reopen":
                del x
                x = f["x"]
            else:
                libhdf5.call(way, x)
            seen.append(read_all(x))
    return seen


@pytest.mark.sanitize
@pytest.mark.parametrize("way", ["H5Drefresh", "H5Orefresh"])
def test_a_refresh_shows_appends_rewrites_and_gaps(compare, way):
    run = compare(follow, way)
    assert [len(each) for each in run.value] == [3, 7, 35, 35, 58]
    run.assert_reads_served(5)


def test_so_does_reopening_a_dataset_that_was_evicted(compare):
    if libhdf5.attempt("H5Pset_evict_on_close", h5p.create(h5p.FILE_ACCESS), 1) < 0:
        pytest.skip("this HDF5 cannot evict on close")
    run = compare(follow, "reopen")
    assert [len(each) for each in run.value] == [3, 7, 35, 35, 58]
    run.assert_reads_served(5)


def read_ahead_of_the_index():
    with writer(shape=NOISE.shape, chunks=(10,), **GZIP) as write:
        write(0, NOISE[:20_000])
        with h5py.File("a.h5", swmr=True) as f:
            x = f["x"]
            early = x[:10_000]
            write(11_000, -NOISE[:100] // 2**20)
            return early, x[11_000:11_100]


def test_a_part_of_the_index_that_was_not_read_yet_is_fresh_without_a_refresh(compare):
    run = compare(read_ahead_of_the_index)
    np.testing.assert_array_equal(run.value[1], -NOISE[:100] // 2**20)
    run.assert_reads_served(2)


def read_what_is_rewritten_in_place(cache_bytes):
    with writer(shape=(40,), chunks=(10,), fletcher32=True) as write:
        write(0, NOISE[:40])
        with h5py.File("a.h5", swmr=True, rdcc_nbytes=cache_bytes) as f:
            x = f["x"]
            seen = [x[5:35], x[5:35]]
            write(0, NOISE[40:80])
            seen.append(x[5:35])
            x.refresh()
            return [*seen, x[5:35]]


@pytest.mark.parametrize(("cache_bytes", "shows_at_once"), [(0, True), (20, True), (2**20, False)])
def test_a_rewrite_in_place_shows_when_it_does_on_stock(compare, cache_bytes, shows_at_once):
    run = compare(read_what_is_rewritten_in_place, cache_bytes)
    np.testing.assert_array_equal(run.value[2], NOISE[45:75] if shows_at_once else NOISE[5:35])
    np.testing.assert_array_equal(run.value[3], NOISE[45:75])
    run.assert_reads_served(4)


def read_a_chunk_that_outgrew_its_copy_in_hdf5():
    size = 10_000
    transform = h5p.create(h5p.DATASET_XFER)
    libhdf5.call("H5Pset_data_transform", transform, "x+0")
    with writer(shape=(2000 * size,), chunks=(size,), **GZIP) as write:
        write(0, np.ones(size))
        write(1500 * size, np.ones(size))
        with h5py.File("a.h5", swmr=True) as f:
            x = f["x"]
            first = x.id.get_space()
            first.select_hyperslab((0,), (size,))
            read_prefilled(x, first, dxpl=transform)
            config = f.id.get_mdc_config()
            config.set_initial_size = True
            config.initial_size = config.min_size = config.max_size = 1024
            f.id.set_mdc_config(config)
            x[1500 * size]  # evicts the first page of the index
            write(0, NOISE[:size])
            return x[:size]


@pytest.mark.sanitize
def test_a_chunk_that_outgrew_its_copy_in_hdf5_overruns_no_buffer(jet):
    run = jet.call(read_a_chunk_that_outgrew_its_copy_in_hdf5)
    np.testing.assert_array_equal(run.value, NOISE[: len(run.value)])
    assert run.reasons == {"transfer_property": 1, "bad_chunk": 1}


def refresh_one_of_two_handles():
    with writer(shape=(0,), maxshape=(None,), chunks=(10,), fletcher32=True) as write:
        write(0, NOISE[:4])
        with h5py.File("a.h5", swmr=True) as f:
            x, other = f["x"], f["x"]
            seen = [read_all(other)]
            write(4, NOISE[4:8])
            x.refresh()
            seen += [read_all(x), read_all(other)]
            write(0, NOISE[8:16])  # HDF5 now has no chunk cache for the dataset, so this shows at once
            return [*seen, read_all(x)]


@pytest.mark.sanitize
def test_a_refresh_reaches_every_handle(compare):
    run = compare(refresh_one_of_two_handles)
    np.testing.assert_array_equal(run.value[-1], NOISE[8:16])
    assert run.reasons == {"refreshed": 3}


def count_bytes_for_the_tail():
    with growing(chunk=4) as write:
        write(0, sample(40_000))
        with h5py.File("a.h5", swmr=True) as f:
            x = f["x"]
            before = faults.bytes_read()
            for _ in range(3):
                write(len(x), NOISE[:4000])
                x.refresh()
                np.testing.assert_array_equal(x[-4000:], NOISE[:4000])
            return faults.bytes_read() - before


@pytest.mark.slow
def test_polling_the_tail_does_not_read_the_whole_index(stock, jet):
    run = jet.call(count_bytes_for_the_tail, env=faults.PRELOAD)
    assert 0 < run.value < 1.1 * stock.call(count_bytes_for_the_tail, env=faults.PRELOAD).value
    run.assert_reads_served(3)


def read_row_by_row_while_the_file_grows():
    with writer(shape=(0, 8), maxshape=(None, 8), chunks=(20, 2), **GZIP) as write:
        write(0, sample((20, 8)))
        with h5py.File("a.h5", swmr=True) as f:
            x = f["x"]
            return [(write(20 + row, sample((1, 8))), x[row]) for row in range(20)]


def test_chunks_that_stock_would_hold_are_not_fetched_again(compare):
    run = compare(read_row_by_row_while_the_file_grows)
    run.assert_reads_served(20)
    assert (run.stats["misses"], run.stats["revalidations"]) == (4, 0)


def read_strides_of_unfiltered_data():
    with h5py.File("a.h5", "w", libver="latest") as f:
        f.create_dataset("chunked", data=NOISE, chunks=(4,))
        f.create_dataset("strings", data=["a", "b"] * 5000, dtype=h5py.string_dtype(), **GZIP)
    with h5py.File("a.h5", swmr=True) as f:
        return [f["chunked"][start::3] for start in range(3)], list(f["strings"][...])


def test_unfiltered_data_and_strings_go_native(compare):
    run = compare(read_strides_of_unfiltered_data)
    assert run.stats["reads_served"] == 0 and run.reasons["swmr"] > 0
