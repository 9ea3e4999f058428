"""Prints the statistics of a parent, and of its workers, which start one by one and each read before the next."""

import json
import multiprocessing
import sys
import time

import h5py
from common import is_right, stats, write_planes

WORKERS = 3


def read_all(dataset):
    assert all(is_right(dataset, index) for index in range(64))


def work(answers, all_started, parent_budget):
    with h5py.File("planes.h5") as f:
        read_all(f["x"])
        answers.put(None)
        all_started.wait()
        deadline = time.monotonic() + (0 if "fixed" in sys.argv else 30)
        while stats()["budget_bytes"] > parent_budget // WORKERS and time.monotonic() < deadline:
            assert is_right(f["x"], 0)
            time.sleep(0.01)
        read_all(f["x"])
    answers.put(stats())
    all_started.wait()


if __name__ == "__main__":
    write_planes("planes.h5")
    with h5py.File("planes.h5") as f:
        read_all(f["x"])
    context = multiprocessing.get_context(sys.argv[1])
    answers, barrier = context.Queue(), context.Barrier(WORKERS + 1, timeout=120)
    for _ in range(WORKERS):
        context.Process(target=work, args=(answers, barrier, stats()["budget_bytes"])).start()
        answers.get(timeout=120)
    barrier.wait()
    workers = [answers.get(timeout=120) for _ in range(WORKERS)]
    barrier.wait()
    print(json.dumps({"parent": stats(), "workers": workers}))
