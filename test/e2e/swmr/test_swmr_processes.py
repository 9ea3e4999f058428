"""A SWMR writer and two polling readers in three processes, each on stock HDF5 or through h5jet."""

import ctypes
import json
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pytest
from h5py import h5s, h5t

from harness import PLUGINS
from harness.datasets import GZIP

pytestmark = pytest.mark.slow

APPENDS = 10_000
WIDTH = 4
CHUNK_ROWS = 24
FILL = 1
POLL_SECONDS = 0.005

# What the processes tell each other, as places in a shared array.
STARTED, FLUSHED, ENDED, FIRST_READER_IN, SECOND_READER_IN = range(5)


def rows():
    """Half noise, so that each append makes its chunk larger, but none is stored uncompressed. HDF5 rewrites a chunk of
    the same size in place, which tears reads."""
    return np.random.default_rng(0).integers(FILL + 1, 2**32, (2 * APPENDS, WIDTH), "i8")


def board_in(folder):
    return np.memmap(folder / "board", "i8", "r+")


def wait_for(board, *places):
    while not all(board[place] for place in places):
        assert not board[ENDED]
        time.sleep(POLL_SECONDS)


def print_stats():
    """A process that is killed writes no report."""
    text = ctypes.create_string_buffer(b"{}", 1 << 16)
    if "HDF5_VOL_CONNECTOR" in os.environ:
        ctypes.CDLL(str(PLUGINS / "libh5jet.so")).h5jet_stats_json(text, ctypes.c_size_t(len(text)))
    print(text.value.decode(), flush=True)


def write(folder, killed):
    board, data = board_in(folder), rows()
    memory, file = h5s.create_simple((1, WIDTH)), h5s.create_simple((0, WIDTH))
    with h5py.File(folder / "log.h5", "w", libver="latest") as f:
        x = f.create_dataset(
            "x", (0, WIDTH), "i8", maxshape=(None, WIDTH), chunks=(CHUNK_ROWS, WIDTH), fillvalue=FILL, **GZIP
        ).id
        f.swmr_mode = True
        board[STARTED] = 1
        wait_for(board, FIRST_READER_IN, SECOND_READER_IN)

        def append(row):
            x.set_extent((row + 1, WIDTH))
            file.set_extent_simple((row + 1, WIDTH))
            file.select_hyperslab((row, 0), (1, WIDTH))
            x.write(memory, file, data[row], h5t.NATIVE_INT64)
            # Runs of single appends take turns with bursts, in which whole chunks wait.
            if row % 250 < 100 or row % 250 in (170, 249):
                f.flush() if row % 7 == 0 else x.flush()
                board[FLUSHED] = row + 1

        for row in range(APPENDS):
            append(row)
        print_stats()
        if killed:
            threading.Timer(0.002, os.kill, (os.getpid(), signal.SIGKILL)).start()
            for row in range(APPENDS, len(data)):
                append(row)
            signal.pause()


def read(folder, place):
    """Checks every row as it comes, and all again at the end. Gives their number, and how often it had grown."""
    board, data = board_in(folder), rows()
    wait_for(board, STARTED)
    with h5py.File(folder / "log.h5", swmr=True) as f:
        x, seen, steps, ended = f["x"], 0, 0, False
        board[place] = 1
        while not ended:
            time.sleep(POLL_SECONDS)
            ended, flushed = board[ENDED], board[FLUSHED]
            x.refresh()
            count = len(x)
            assert count >= max(flushed, seen)
            if count > seen:
                start = max(seen - CHUNK_ROWS, 0)
                assert np.array_equal(x[start:count], data[start:count]), (start, count)
                seen, steps = count, steps + 1
        assert np.array_equal(x[...], data[:seen])
    return seen, steps


@pytest.mark.parametrize("killed", [False, True], ids=["closed", "killed"])
@pytest.mark.parametrize(
    "mix", ["jet jet jet", "jet jet stock", "jet stock stock", "stock jet jet", "stock jet stock", "stock stock stock"]
)
def test_no_reader_sees_a_wrong_value_or_misses_a_flushed_one(request, tmp_path, mix, killed):
    writer, *readers = map(request.getfixturevalue, mix.split())
    (tmp_path / "board").write_bytes(bytes(64))
    board = board_in(tmp_path)

    def call(host, *arguments, **settings):
        try:
            return host.call(*arguments, **settings)
        finally:
            board[ENDED] = 1

    with ThreadPoolExecutor() as pool:
        places = FIRST_READER_IN, SECOND_READER_IN
        reading = [pool.submit(call, host, read, tmp_path, place) for host, place in zip(readers, places, strict=True)]
        written = call(writer, write, tmp_path, killed, check=False)
        runs = [each.result() for each in reading]

    assert (written.returncode, written.stderr) == (-signal.SIGKILL if killed else 0, "")
    if writer.with_h5jet:
        stats = json.loads(written.stdout)
        assert (stats["writes_served"], stats["writes_native"]) == (APPENDS, 0)
    for host, run in zip(readers, runs, strict=True):
        seen, steps = run.value
        assert seen >= board[FLUSHED] >= APPENDS
        if host.with_h5jet:
            run.assert_reads_served(steps + 1)
