"""Under mpiexec, h5jet gives stock's answers and makes no collective call of its own.

The programs in programs/mpi/ log their answers and count their collective calls. Each runs on stock HDF5 and through
h5jet, and the logs must be equal. A collective call by a rank that works alone stops the job at once.
"""

import itertools
import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import pytest
from programs.common import plane
from shell import ENVS, H5JET, PROGRAMS, report, run
from test_processes import assert_share

from harness import tool
from harness.datasets import read_file

MPI = ENVS / "mpi"
MPIEXEC = [MPI / "bin" / "mpiexec", "-launcher", "fork", "-hosts", "127.0.0.1", "-n", "2"]
# Shared memory only. mpiexec keeps the time itself, so that it can stop ranks that hang.
MPI_SETTINGS = {"UCX_TLS": "self,sm", "FI_PROVIDER": "shm", "MPIEXEC_TIMEOUT": 90}

LENGTH, CHUNK = 400, 100  # as in shared_file.h
LAYOUTS = {
    "compressed": {"chunks": (CHUNK,), "compression": "gzip", "shuffle": True},
    "unfiltered": {"chunks": (CHUNK,)},
    "contiguous": {},
}
DATASETS = [*LAYOUTS, "external", "virtual"]

# The calls of lone_calls.cc, by the metadata that HDF5 broadcasts for them when it reads metadata collectively.
READ_THE_HEADER = ["creation_list", "read_attribute", "object_info"]
READ_THE_INDEX = ["storage_size", "space_status", "chunk_count", "chunk_info", "chunk_info_by_coord", "iterate_chunks"]
READS = ["read", "read_part", "read_multi"]
OTHER_CALLS = ["write", "space", "type", "access_list", "chunk_size", "read_chunk", "file_name"]
CALLS = [*READS, *OTHER_CALLS, *READ_THE_HEADER, *READ_THE_INDEX]


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """The folder of the compiled programs."""
    folder, sources = tmp_path_factory.mktemp("mpi"), PROGRAMS / "mpi"
    compiler = [tool("g++"), "-std=c++17", "-Wall", "-Werror", "-isystem", MPI / "include"]
    libraries = [f"-L{MPI}/lib", f"-Wl,-rpath,{MPI}/lib", "-lnetcdf", "-lhdf5", "-lmpi"]
    run(*compiler, "-c", sources / "collectives.cc", cwd=folder)
    for name in ("parallel_netcdf", "lone_calls", "private_file"):
        run(*compiler, sources / f"{name}.cc", "collectives.o", "-o", name, *libraries, cwd=folder)
    return folder


def make_inputs(folder):
    """shared.h5, whose external link and virtual dataset lead to the compressed dataset of other.h5."""
    values = np.arange(LENGTH, dtype="i4")
    for name in ("other.h5", "shared.h5"):
        with h5py.File(folder / name, "w") as f:
            for layout, settings in LAYOUTS.items():
                f.create_dataset(layout, data=values, **settings).attrs["note"] = 7
    with h5py.File(folder / "shared.h5", "r+") as f:
        f["external"] = h5py.ExternalLink("other.h5", "compressed")
        mapping = h5py.VirtualLayout(values.shape, values.dtype)
        mapping[:] = h5py.VirtualSource("other.h5", "compressed", values.shape)
        f.create_virtual_dataset("virtual", mapping).attrs["note"] = 7


@dataclass
class Job:
    """What two ranks left behind."""

    folder: Path
    logs: list  # each rank's lines
    stats: list  # each rank's report, in no order; empty on stock

    def total(self, counter):
        return sum(rank[counter] for rank in self.stats)

    @property
    def reasons(self):
        return sum((Counter(rank["native_reasons"]) for rank in self.stats), Counter())

    def values(self):
        """Every dataset of every file, as stock HDF5 reads it."""
        found = {}
        for path in [*self.folder.glob("*.h5"), *self.folder.glob("*.nc")]:
            with h5py.File(path) as f:
                found |= {(path.name, name): f[name][...].tolist() for name in f}
        return found


def run_job(folder, command, options=None, *, profile=False):
    """Runs on stock HDF5 if `options` is None, and else through h5jet. A profile goes to profile.json."""
    reports = folder / "stats"
    reports.mkdir(parents=True)
    make_inputs(folder)
    launcher, settings = [], MPI_SETTINGS
    if options is not None:
        launcher = [H5JET, "profile", "--json=profile.json", "--"] if profile else [H5JET, "run", "--"]
        settings = settings | {"H5JET_OPTIONS": ",".join(filter(None, [f"stats={reports}/%p", options]))}
    done = run(*launcher, *MPIEXEC, *command, cwd=folder, env=settings, timeout=120)
    assert done.stderr.startswith("\nh5jet profile:") if profile else done.stderr == ""
    logs = [(folder / f"rank-{rank}.log").read_text().splitlines() for rank in (0, 1)]
    return Job(folder, logs, [json.loads(path.read_text()) for path in reports.iterdir()])


def assert_as_on_stock(job, stock):
    assert all("MPI_File_open" in log[0] for log in stock.logs), "the collective calls were not counted"
    assert job.logs == stock.logs
    assert job.values() == stock.values()
    assert len(job.stats) == 2


@pytest.mark.parametrize(("mode", "rank"), [("read", 0), ("write", 0), ("write", 1)])
def test_parallel_netcdf(programs, tmp_path, mode, rank):
    command = [programs / "parallel_netcdf", mode, rank]
    stock = run_job(tmp_path / "stock", command)
    job = run_job(tmp_path / "h5jet", command, "")
    assert_as_on_stock(job, stock)
    assert job.reasons == {"mpi": 1 if mode == "read" else 3}


def is_independent_on_stock(metadata, moment, dataset, call):
    """Whether one rank may do this alone. It may still fail, as a lone write to a compressed dataset does."""
    if moment == "unopened":
        # Following a link opens a file, and a virtual dataset copies the access list with its communicator.
        return metadata == "independent" and dataset in LAYOUTS
    if (dataset, call) == ("virtual", "creation_list"):
        return False
    if metadata == "independent":
        return True
    if call in READ_THE_INDEX:
        return dataset in ("contiguous", "virtual")  # which have none
    return moment != "flushed" or call not in READ_THE_HEADER


def lone_cases(access, metadata):
    moments = ["opened", "unopened" if access == "read_only" else "flushed"]
    return [
        f"{rank} {moment} {dataset} {call}"
        for moment, dataset, call in itertools.product(moments, DATASETS, CALLS)
        if is_independent_on_stock(metadata, moment, dataset, call)
        for rank in (0, 1)
    ]


@pytest.mark.parametrize("metadata", ["independent", "collective"])
@pytest.mark.parametrize("access", ["read_only", "writable"])
def test_one_rank_alone(programs, tmp_path, access, metadata):
    cases = lone_cases(access, metadata)
    command = [programs / "lone_calls", access, metadata, *cases]
    stock = run_job(tmp_path / "stock", command)
    assert len(stock.logs[1]) == len(cases)
    assert any(line.startswith(f"1 opened compressed read = {sum(range(LENGTH))} |") for line in stock.logs[1])

    job = run_job(tmp_path / "h5jet", command, "")
    assert_as_on_stock(job, stock)
    assert job.total("writes_served") == 0
    reads = [case.split()[2] for case in cases if case.split()[3] in READS]
    if (access, metadata) == ("read_only", "independent"):
        assert job.total("reads_served") >= reads.count("compressed"), job.reasons
    else:
        assert (job.total("reads_served"), job.total("reads_native")) == (0, len(reads))
        assert job.reasons.keys() == {"mpi"}


@pytest.mark.parametrize("metadata", ["independent", "collective"])
@pytest.mark.parametrize("access", ["read_only", "writable"])
def test_profile_of_one_rank_alone(programs, tmp_path, access, metadata):
    cases = [case for case in lone_cases(access, metadata) if case.split()[3] in (*READS, "write")]
    cases += [f"{rank} nameless {dataset} read" for dataset in LAYOUTS for rank in (0, 1)]
    command = [programs / "lone_calls", access, metadata, *cases]
    job = run_job(tmp_path / "h5jet", command, "", profile=True)
    assert_as_on_stock(job, run_job(tmp_path / "stock", command))

    found = json.loads((job.folder / "profile.json").read_text())
    rows = {row["path"]: row for row in found["datasets"] if row["file"] == "shared.h5"}
    assert found["processes"] == 2
    succeeded = [
        line.split()[3] for rank in (0, 1) for line in job.logs[rank] if line[0] == str(rank) and "= -1" not in line
    ]
    assert sum(row["reads"] for row in found["datasets"]) == sum(call in READS for call in succeeded)
    assert rows["/compressed"]["chunks"] == [CHUNK]
    assert [row["bytes_read"] for path, row in rows.items() if path.startswith("#")] == [2 * 4 * LENGTH] * len(LAYOUTS)


@pytest.mark.parametrize(("metadata", "rank"), [("independent", 0), ("collective", 1)])
def test_one_rank_has_a_private_file(programs, tmp_path, metadata, rank):
    command = [programs / "private_file", metadata, rank]
    stock = run_job(tmp_path / "stock", command)
    steps = [line.split()[0] for line in stock.logs[rank]]
    written = stock.values()
    assert steps and all(written[f"private-{step}.h5", "x"] == list(range(2, LENGTH + 2)) for step in steps)
    for reclaim in ("off", "on"):
        job = run_job(tmp_path / f"reclaim-{reclaim}", command, f"reclaim={reclaim}")
        assert_as_on_stock(job, stock)
        assert sorted(rank["writes_served"] for rank in job.stats) == [0, 2 * len(steps)]


def test_two_mpi_ranks(tmp_path):
    ranks = [MPI / "bin" / "python", PROGRAMS / "mpi_ranks.py"]
    found = report(H5JET, "run", "--", *MPIEXEC, *ranks, cwd=tmp_path, env=MPI_SETTINGS)

    nothing = {"reads_served": 0, "reads_native": 0, "writes_served": 0, "writes_native": 0}
    assert found["collective_write"] == [nothing | {"writes_native": 1}] * 2
    assert found["collective_read"] == [nothing | {"reads_native": 1}] * 2
    for name in ("independent_read", "serial_read"):
        assert found[name] == [nothing | {"reads_served": 33}, nothing | {"reads_served": 1}]
    assert [rank["native_reasons"] for rank in found["ranks"]] == [{"mpi": 2}] * 2
    assert_share(found["ranks"], report(H5JET, "doctor", "--json", MPI / "bin" / "h5dump"))
    assert np.array_equal(read_file(tmp_path / "planes.h5"), [plane(index) for index in range(32)])
