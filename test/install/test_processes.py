"""Pools, Dask and MPI: right values, served reads, and a share of the node for each process."""

import sys

import numpy as np
import pytest
from programs.common import plane
from shell import ENVS, H5JET, PROGRAMS, report, run

from harness.datasets import read_file


def assert_share(workers, whole):
    for worker in workers:
        assert worker["budget_bytes"] == whole["budget_bytes"] // len(workers)
        assert worker["threads"] == max(whole["threads"] // len(workers), 1)
        assert worker["reads_served"] > 0


def test_data_loader_forks_while_threads_read(tmp_path):
    done = run(H5JET, "run", "--threads=3", "--budget=4MiB", sys.executable, PROGRAMS / "data_loader.py", cwd=tmp_path)
    assert done.stdout == "100\n"


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_pool_shares_the_node(tmp_path, method):
    found = report(H5JET, "run", "--", sys.executable, PROGRAMS / "pool.py", method, cwd=tmp_path)
    assert_share(found["workers"], found["parent"])
    assert all(worker["reads_native"] == 0 for worker in found["workers"])


@pytest.mark.parametrize("settings", [["--processes=1"], ["--budget=200MiB", "--threads=4"]])
def test_pool_keeps_what_the_user_set(tmp_path, settings):
    found = report(H5JET, "run", *settings, sys.executable, PROGRAMS / "pool.py", "fork", "fixed", cwd=tmp_path)
    for worker in found["workers"]:
        assert_share([worker], found["parent"])


def test_dask_cluster(tmp_path):
    found = report(H5JET, "run", "--", sys.executable, PROGRAMS / "dask_cluster.py", cwd=tmp_path)
    assert len(found["workers"]) == 2
    assert_share(found["workers"], found["parent"])
    assert all(worker["reads_native"] == 0 for worker in found["workers"])


def test_two_mpi_ranks(tmp_path):
    programs = ENVS / "mpi" / "bin"
    launcher = [programs / "mpiexec", "-launcher", "fork", "-hosts", "127.0.0.1", "-n", "2"]
    shared_memory = {"UCX_TLS": "self,sm", "FI_PROVIDER": "shm"}
    ranks = [programs / "python", PROGRAMS / "mpi_ranks.py"]
    found = report(H5JET, "run", "--", *launcher, *ranks, cwd=tmp_path, env=shared_memory)

    nothing = {"reads_served": 0, "reads_native": 0, "writes_served": 0, "writes_native": 0}
    assert found["collective_write"] == [nothing | {"writes_native": 1}] * 2
    assert found["collective_read"] == [nothing | {"reads_native": 1}] * 2
    for name in ("independent_read", "serial_read"):
        assert found[name] == [nothing | {"reads_served": 33}, nothing | {"reads_served": 1}]
    assert [rank["native_reasons"] for rank in found["ranks"]] == [{"mpi": 2}] * 2
    assert_share(found["ranks"], report(H5JET, "doctor", "--json", programs / "h5dump"))
    assert np.array_equal(read_file(tmp_path / "planes.h5"), [plane(index) for index in range(32)])
