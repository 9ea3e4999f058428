"""Storage on which each request takes time: many are kept in flight, and faults end as on stock."""

import errno
import io
import os
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import assert_same, faults
from harness.datasets import GZIP, sample
from harness.versions import HAS_ADDRESS_TABLE

SHAPE = (256, 64, 256)
LAYOUTS = {"gzip": {"chunks": (2, 64, 64), **GZIP}, "raw": {"chunks": (2, 64, 64)}, "contiguous": {}}
LATENCY = 0.01
READS = {
    "whole": lambda data: data[...],
    "series": lambda data: data[:, 9, 9],
    "steps": lambda data: np.array([data[t] for t in range(len(data))]),
}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("slow") / "x.h5"
    with h5py.File(path, "w") as f:
        for name, layout in LAYOUTS.items():
            f.create_dataset(name, data=sample(SHAPE), **layout)
        f["strings"] = [f"{number:0300}" for number in range(10_000)]
        view = h5py.VirtualLayout(SHAPE, "i4")
        view[:100], view[100:] = h5py.VirtualSource(f["gzip"])[:100], h5py.VirtualSource(f["contiguous"])[100:]
        f.create_virtual_dataset("virtual", view)
    return path


def io_threads():
    return sum(path.read_text() == "h5jet-io\n" for path in Path("/proc/self/task").glob("*/comm"))


def read_slowly(path, name, how, latency=LATENCY):
    faults.slow_reads(latency)
    with h5py.File(path) as f:
        values = READS[how](f[name])
    return values, faults.slow_traffic() | {"io_threads": io_threads()}


@pytest.mark.parametrize(
    ("name", "how"), [*((name, how) for name in LAYOUTS for how in READS), ("virtual", "whole"), ("strings", "whole")]
)
def test_many_requests_are_in_flight(jet, path, name, how):
    run = jet.call(read_slowly, path, name, how, env=faults.PRELOAD, options="threads=2")
    values, traffic = run.value
    with h5py.File(path) as f:
        assert_same(values, READS[how](f[name]))
    if HAS_ADDRESS_TABLE or name in ("contiguous", "strings"):
        assert traffic["most_in_flight"] > 8
        assert run.stats["reads_served"] > run.stats["reads_native"]
        assert run.stats["requests"] > 8 and run.stats["storage_wait_microseconds"] > 0
        assert run.stats["bytes_fetched_unused"] < run.stats["bytes_fetched"] / 2


@pytest.mark.parametrize(("options", "depth"), [("io_depth=1", 1), ("io_depth=6", 6), ("processes=8", 8)])
def test_the_depth_is_a_setting_that_processes_share(jet, path, options, depth):
    run = jet.call(read_slowly, path, "gzip", "series", 0.004, env=faults.PRELOAD, options=f"{options},threads=1")
    assert run.stats["io_depth"] == depth
    if HAS_ADDRESS_TABLE:
        assert depth // 2 <= run.value[1]["most_in_flight"] <= depth


def test_bytes_in_flight_are_inside_the_budget(jet, path):
    run = jet.call(read_slowly, path, "raw", "whole", 0.002, env=faults.PRELOAD, options="budget=2MiB")
    if HAS_ADDRESS_TABLE:
        run.assert_reads_served(1)
    assert run.stats["peak_bytes"] <= 2 << 20


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_warm_file_starts_no_io_thread(jet, path, name):
    run = jet.call(read_slowly, path, name, "series", 0, env=faults.PRELOAD)
    if HAS_ADDRESS_TABLE or name != "raw":
        run.assert_reads_served(1)
    assert run.value[1]["io_threads"] == 0


def read_with_each_fault(path, name, error):
    """The values for each request that fails, until none does."""
    outcomes = []
    for first in range(1000):
        with h5py.File(path) as f:
            data = f[name]
            data[:8, :, :64]  # reads the index
            faults.slow_reads(0.0015)
            before = faults.failures()
            faults.fail_reads(error, first, 1)
            result = data[8:40, :, 64:192]
            faults.heal()
        if faults.failures() == before:
            return outcomes
        outcomes.append(result)
    raise AssertionError("the requests never end")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["gzip", "contiguous"])
@pytest.mark.parametrize("error", [faults.SHORT_READ, errno.EINTR, errno.EIO, errno.ESTALE])
def test_a_passing_fault_at_each_request_gives_the_values(jet, path, name, error):
    run = jet.call(read_with_each_fault, path, name, error, env=faults.PRELOAD)
    assert len(run.value) > 8
    for result in run.value:
        np.testing.assert_array_equal(result, sample(SHAPE)[8:40, :, 64:192])
    if error in (faults.SHORT_READ, errno.EINTR):
        assert "bad_chunk" not in run.reasons


def read_while_every_request_fails(path, name, error):
    with h5py.File(path) as f:
        data = f[name]
        data[:, 0, 0]
        faults.slow_reads(0.002)
        faults.fail_reads(error)
        try:
            data[:, :, 64:]
        except OSError as failure:
            return failure.errno
        finally:
            faults.heal()


@pytest.mark.parametrize("name", LAYOUTS)
@pytest.mark.parametrize("error", [errno.EIO, errno.ESTALE])
def test_a_lasting_fault_gives_stocks_error(compare, path, name, error):
    run = compare(read_while_every_request_fails, path, name, error, env=faults.PRELOAD)
    assert run.value == error
    if HAS_ADDRESS_TABLE or name != "raw":
        assert run.reasons == {"bad_chunk": 1}


def leave_a_hung_prefetch(path, latency):
    """Returns with the file open, so that HDF5 closes it at exit."""
    global still_open
    faults.slow_reads(latency)
    still_open = data = h5py.File(path)["gzip"]
    steps = [data[t] for t in range(64)]
    time.sleep(0.1)
    faults.fail_reads(faults.HANG, count=1, only_workers=True)
    while faults.failures() == 0:
        steps.append(data[len(steps)])
        time.sleep(0.002)
    return steps, faults.in_fork(data.__getitem__, -1)


@pytest.mark.slow
@pytest.mark.parametrize("latency", [0, 0.002])
def test_a_request_that_hangs_blocks_neither_fork_nor_exit(jet, path, latency):
    run = jet.call(leave_a_hung_prefetch, path, latency, env=faults.PRELOAD, options="threads=2", timeout=60)
    steps, (status, last) = run.value
    np.testing.assert_array_equal(steps, sample(SHAPE)[: len(steps)])
    np.testing.assert_array_equal(last, sample(SHAPE)[-1])
    assert status == 0 and run.stats["read_ahead_started"] > 0


def close_while_prefetching(path):
    faults.slow_reads(0.02)
    with h5py.File(path) as f:
        data = f["gzip"]
        [data[t] for t in range(64)]
    at_close = faults.bytes_read()
    descriptor = os.open(path, os.O_RDONLY)  # takes the number that HDF5 had
    time.sleep(0.2)
    os.close(descriptor)
    return faults.bytes_read() - at_close


def test_no_request_follows_the_close(jet, path):
    run = jet.call(close_while_prefetching, path, env=faults.PRELOAD)
    assert run.value == 0
    if HAS_ADDRESS_TABLE:
        assert run.stats["read_ahead_started"] > run.stats["read_ahead_used"]


class Remote(io.FileIO):
    """Counts its requests. It may give at most so many bytes for each, or raise at one."""

    def __init__(self, path, most_bytes=None, raises_at=None):
        super().__init__(path)
        self.requests, self.most_bytes, self.raises_at = 0, most_bytes, raises_at

    def readinto(self, buffer):
        self.requests += 1
        if self.requests == self.raises_at:
            raise ConnectionError
        return super().readinto(memoryview(buffer)[: self.most_bytes])


def read_remote(path, name, most_bytes=None):
    with Remote(path, most_bytes) as remote, h5py.File(remote) as f:
        return [f[name][...], f[name][...]], remote.requests


@pytest.mark.parametrize("name", ["gzip", "raw"])
def test_a_file_object_gets_one_request_for_neighbouring_chunks(stock, jet, path, name):
    expected, actual = (host.call(read_remote, path, name) for host in (stock, jet))
    assert_same(actual.value[0], expected.value[0])
    if HAS_ADDRESS_TABLE:
        actual.assert_reads_served(2)
        assert actual.value[1] < expected.value[1] / 10


@pytest.mark.parametrize("name", ["gzip", "raw"])
def test_a_file_object_that_cuts_large_requests_short(stock, jet, path, name):
    expected, actual = (host.call(read_remote, path, name, 1 << 20) for host in (stock, jet))
    assert_same(actual.value[0], expected.value[0])
    if HAS_ADDRESS_TABLE:
        assert actual.reasons["bad_chunk"] == 1


class Limited(Remote):
    def readinto(self, buffer):
        if len(buffer) > 1 << 16:
            raise TimeoutError
        return super().readinto(buffer)


def read_again_after_a_timeout(path):
    with Limited(path) as remote, h5py.File(remote) as f:
        with pytest.raises(TimeoutError):
            f["gzip"][...]
        return f["gzip"][...]


@pytest.mark.skipif(not HAS_ADDRESS_TABLE, reason="no request is large enough to fail")
def test_a_file_object_that_fails_large_requests_gets_no_more(jet, path):
    assert_same(jet.call(read_again_after_a_timeout, path).value, sample(SHAPE))


def raise_at_each_request(path):
    outcomes = []
    while not outcomes or outcomes[-1] == "ConnectionError":
        with Remote(path) as remote, h5py.File(remote) as f:
            data = f["gzip"]
            remote.raises_at = remote.requests + len(outcomes) + 1
            try:
                outcomes.append(data[...].sum())
            except Exception as error:
                outcomes.append(type(error).__name__)
    return outcomes


def test_an_exception_at_each_request_reaches_the_program(jet, path):
    run = jet.call(raise_at_each_request, path)
    assert len(run.value) > 5 and run.value[-1] == sample(SHAPE).sum()
    assert run.stats["reads_served"] == 1
