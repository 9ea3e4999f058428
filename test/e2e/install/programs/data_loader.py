"""Forks workers, a hundred times, while other threads read. Prints how many rounds were right."""

import itertools
import multiprocessing
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import h5py
from common import is_right, stats, write_planes

write_planes("planes.h5")
inherited = h5py.File("planes.h5")["x"]
stop = threading.Event()


def keep_reading(stride):
    for count in itertools.count():
        assert is_right(inherited, count * stride % 64)
        if stop.wait(0.001):
            return count


def work(start, reopen):
    dataset = h5py.File("planes.h5")["x"] if reopen else inherited
    right = all(is_right(dataset, (start + step) % 64) for step in range(10))
    sys.exit(0 if right and stats()["reads_served"] == 10 else 1)


def one_round(number):
    workers = [multiprocessing.get_context("fork").Process(target=work, args=(7 * number, i)) for i in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join(120)
        worker.kill()
    return all(worker.exitcode == 0 for worker in workers)


with ThreadPoolExecutor(2) as pool:
    readers = [pool.submit(keep_reading, stride) for stride in (1, 13)]
    try:
        print(len(list(itertools.takewhile(one_round, range(100)))))
    finally:
        stop.set()
    assert all(reader.result() > 0 for reader in readers)
assert stats()["read_ahead_started"] > 0 and stats()["evictions"] > 0
