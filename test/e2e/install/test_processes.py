"""Pools and Dask: right values, served reads, and a share of the node for each process."""

import sys

import pytest
from shell import H5JET, PROGRAMS, report, run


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
