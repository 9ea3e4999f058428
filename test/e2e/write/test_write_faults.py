"""A fault at each write or allocation in turn: the program sees an error, or the file holds the data."""

import errno
import itertools
import os
import shutil
from dataclasses import dataclass, field

import h5py
import numpy as np
import pytest

from harness import faults, libhdf5
from harness.datasets import GZIP, sample

pytestmark = pytest.mark.slow

OLD = np.full((8, 64), 7, "i4")  # so that every rewritten chunk grows, and moves
NEW = sample((8, 64))
CHUNKS = (2, 64)
EXPECTED = {
    "bystander": NEW + 1,
    "rewritten": np.concatenate([NEW[:5], OLD[5:]]),
    "fresh": NEW + 2,
    "log": NEW[:4] + 3,
    "masked": NEW[:2] + 4,
}


def make_original(libver):
    with h5py.File("original.h5", "w", libver=libver) as f:
        f.create_dataset("bystander", data=EXPECTED["bystander"], chunks=CHUNKS, **GZIP)
        f.create_dataset("rewritten", data=OLD, chunks=CHUNKS, **GZIP)
        f.create_dataset("fresh", NEW.shape, "i4", chunks=CHUNKS, **GZIP)
        f.create_dataset("log", (4, 64), "i4", chunks=CHUNKS, maxshape=(None, 64), **GZIP)
        masked = f.create_dataset("masked", CHUNKS, "i4", chunks=CHUNKS, **GZIP)
        masked.id.write_direct_chunk((0, 0), OLD[:2].tobytes(), filter_mask=3)


@dataclass
class Trial:
    name: str
    injected: int = 0
    errors: list = field(default_factory=list)  # under the fault
    later_errors: list = field(default_factory=list)  # after it
    flushed_under_fault: bool = False
    bystander: object = None


def attempt(errors, step, *arguments):
    try:
        step(*arguments)
    except (OSError, RuntimeError, ValueError, KeyError) as error:
        errors.append(str(error))
        return False
    return True


def run_trial(name, inject):
    """Writes under a fault, then does again only the calls that failed, and flushes and closes."""
    trial = Trial(shutil.copy("original.h5", name))
    f = h5py.File(name, "r+")
    rewritten, fresh, log, masked = (f[name] for name in ("rewritten", "fresh", "log", "masked"))

    def write(dataset, rows, values):
        dataset[rows] = values[rows]

    def write_and_close(dataset, rows, values):
        write(dataset, rows, values)
        dataset.id.close()

    steps = [
        (write, rewritten, slice(0, 3), NEW),
        (write, fresh, slice(0, 6), EXPECTED["fresh"]),
        (write_and_close, log, slice(0, 4), EXPECTED["log"]),
        (f.flush,),
        (write, rewritten, slice(3, 5), NEW),
        (write_and_close, masked, slice(0, 2), EXPECTED["masked"]),
        (write, fresh, slice(6, 8), EXPECTED["fresh"]),
    ]
    inject()
    failed = [step for step in steps if not attempt(trial.errors, *step)]
    trial.flushed_under_fault = attempt(trial.errors, f.flush) and not failed
    if trial.flushed_under_fault:
        shutil.copy(name, f"flushed-{name}")
    trial.injected = faults.failures()
    faults.fail_allocations(count=0)
    attempt(trial.errors, lambda: setattr(trial, "bystander", f["bystander"][...]))

    faults.heal()
    for step in [*failed, (f.flush,), (f.close,)]:
        attempt(trial.later_errors, *step)
    return trial


def run_trials(libver, fault):
    """One fork for each point at which the fault can begin."""
    faults.in_fork(make_original, libver)
    h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    results = []
    for point in itertools.count():
        status, trial = faults.in_fork(run_trial, f"{point}.h5", lambda point=point: fault.inject(point))
        results.append((status, trial))
        if trial and not trial.injected:
            return results
        assert point < 2000


@dataclass
class WriteFault:
    error: int
    lasting: bool

    def inject(self, point):
        full = self.lasting and self.error == errno.ENOSPC
        faults.fail_writes(self.error, point, faults.FOREVER if self.lasting else 1, only_growth=full)


@dataclass
class AllocationFault:
    lasting: bool

    def inject(self, point):
        for library in ["libh5jet", "libstdc++", "libdeflate"]:
            faults.watch(library)
        faults.fail_allocations(point, faults.FOREVER if self.lasting else 1)


def open_copy(path):
    """A copy of an open file carries its writer's mark, which `h5clear` would remove in the same way."""
    fapl = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    libhdf5.call("H5Pset", fapl, "clear_status_flags", np.ones(1, bool))
    return h5py.File(h5py.h5f.open(bytes(path), h5py.h5f.ACC_RDONLY, fapl))


def holds_the_data(path):
    """Whether stock HDF5 finds every value, through an index in which no two chunks overlap."""
    with open_copy(path) as f:
        places = []
        for name, values in EXPECTED.items():
            np.testing.assert_array_equal(f[name][...], values, f"{name} in {path}")
            f[name].id.chunk_iter(lambda chunk: places.append((chunk.byte_offset, chunk.size)))
    return all(start + size <= after for (start, size), (after, _) in itertools.pairwise(sorted(places)))


def check_trials(host, results):
    """Whatever was reported, one more try after the fault leaves every value in the file."""
    assert [status for status, _ in results] == [0] * len(results)
    for _, trial in results:
        assert holds_the_data(host.folder / trial.name)
        if trial.flushed_under_fault and not trial.errors:
            assert holds_the_data(host.folder / f"flushed-{trial.name}")
        np.testing.assert_array_equal(trial.bystander, EXPECTED["bystander"])
        # Once a flush of its metadata has failed, stock HDF5 reports this for every later one.
        assert all("slist already enabled" in error for error in trial.later_errors), trial


@pytest.mark.parametrize(
    ("libver", "options", "error", "lasting"),
    [
        ("earliest", "", errno.EIO, False),
        ("latest", "budget=12KiB", errno.ENOSPC, False),
        ("latest", "", errno.EIO, True),
        ("earliest", "budget=12KiB", errno.ENOSPC, True),
        ("latest", "write_behind=off", errno.ENOSPC, True),
    ],
)
def test_a_fault_at_each_write(jet, libver, options, error, lasting):
    results = jet.call(run_trials, libver, WriteFault(error, lasting), options=options, env=faults.PRELOAD).value
    check_trials(jet, results)
    # A second try may store the chunk before any call has had to fail.
    trials = [trial for _, trial in results if trial.errors or (lasting and trial.injected)]
    assert all(os.strerror(error) in trial.errors[0] for trial in trials)
    named = {name for name in EXPECTED for trial in trials if f'dataset "/{name}"' in trial.errors[0]}
    # A full disk still takes a chunk that fits into a hole.
    assert named >= ({"rewritten", "fresh", "log"} | (set() if error == errno.ENOSPC else {"masked"}))


@pytest.mark.parametrize(("options", "lasting"), [("threads=2", False), ("threads=2,budget=12KiB", True)])
def test_a_fault_at_each_allocation(jet, options, lasting):
    results = jet.call(run_trials, "latest", AllocationFault(lasting), options=options, env=faults.PRELOAD).value
    assert len(results) > 100
    check_trials(jet, results)


def write_while_tbb_starts(point):
    """Not in a fork, which would do without TBB."""
    values = sample((64, 16384))
    faults.watch("libtbb")
    faults.fail_allocations(point, faults.FOREVER)
    with h5py.File("started.h5", "w") as f:
        f.create_dataset("x", data=values, chunks=(4, 16384), **GZIP)
    with h5py.File("started.h5") as f:
        np.testing.assert_array_equal(f["x"][...], values)


@pytest.mark.parametrize("point", range(0, 16, 3))
def test_a_failed_allocation_while_tbb_starts_stops_nothing(jet, point):
    run = jet.call(write_while_tbb_starts, point, options="threads=2", env=faults.PRELOAD)
    assert run.stats["writes_served"] == 1


def flush_on_a_full_disk():
    make_original("latest")
    errors = []
    with h5py.File("original.h5", "r+") as f:
        rewritten = f["rewritten"]
        rewritten[:5] = NEW[:5]
        faults.fail_writes(errno.ENOSPC, only_growth=True)
        for _ in range(3):
            attempt(errors, f.flush)
        attempt(errors, f["fresh"].__setitem__, 0, 1)
        seen = f["bystander"][...], f["rewritten"][4]
        faults.heal()
        f.flush()
        shutil.copy("original.h5", "flushed.h5")
    return errors, seen


def test_flushes_and_writes_fail_until_the_data_is_stored(jet):
    run = jet.call(flush_on_a_full_disk, env=faults.PRELOAD)
    errors, (bystander, waiting) = run.value
    assert len(errors) == 4
    assert all('dataset "/rewritten" in "original.h5"' in error and "No space left" in error for error in errors)
    np.testing.assert_array_equal(bystander, EXPECTED["bystander"])
    np.testing.assert_array_equal(waiting, NEW[4])
    with open_copy(jet.folder / "flushed.h5") as f:
        np.testing.assert_array_equal(f["rewritten"][...], EXPECTED["rewritten"])
    assert run.stderr == ""


def lose_a_write(closes):
    make_original("earliest")
    file = libhdf5.call_for_id("H5Fopen", "original.h5", h5py.h5f.ACC_RDWR, 0)
    dataset = libhdf5.call_for_id("H5Dopen2", file, "rewritten", 0)
    libhdf5.call("H5Dwrite", dataset, h5py.h5t.NATIVE_INT32, 0, 0, 0, NEW)
    faults.fail_writes(errno.ENOSPC, only_growth=True)
    calls = [("H5Dclose", dataset), ("H5Fclose", file), ("H5Fclose", file)]
    print(*(libhdf5.attempt(*call) for call in calls[:closes]))


@pytest.mark.parametrize("closes", [0, 1, 2, 3])
def test_a_loss_goes_to_stderr_and_fails_the_process(jet, closes):
    run = jet.call(lose_a_write, closes, env=faults.PRELOAD, check=False)
    assert run.stdout.split()[:2] == ["-1", "-1"][:closes]
    assert run.returncode == os.EX_IOERR
    assert 'dataset "/rewritten" in "original.h5"' in run.stderr
    assert "No space left on device" in run.stderr
    assert "closed without those writes" in run.stderr
    with h5py.File(jet.folder / "original.h5") as f:
        np.testing.assert_array_equal(f["bystander"][...], EXPECTED["bystander"])


def close_after_a_passing_fault():
    make_original("earliest")
    file = libhdf5.call_for_id("H5Fopen", "original.h5", h5py.h5f.ACC_RDWR, 0)
    dataset = libhdf5.call_for_id("H5Dopen2", file, "rewritten", 0)
    libhdf5.call("H5Dwrite", dataset, h5py.h5t.NATIVE_INT32, 0, 0, 0, NEW)
    faults.fail_writes(errno.EIO, count=1)
    return (
        libhdf5.attempt("H5Dclose", dataset),
        libhdf5.attempt("H5Fclose", file),
        h5py.h5f.get_obj_count(types=h5py.h5f.OBJ_FILE),
    )


def test_the_files_close_stores_what_a_datasets_close_could_not(jet):
    assert jet.call(close_after_a_passing_fault, env=faults.PRELOAD).value == (-1, 0, 0)
    with h5py.File(jet.folder / "original.h5") as f:
        np.testing.assert_array_equal(f["rewritten"][...], NEW)
