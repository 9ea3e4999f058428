"""Reads /x of the given file 3 times itself, and 5, 7 and 11 times in a forked, a spawned and a killed worker."""

import multiprocessing
import os
import signal
import sys

import h5py


def read(dataset, times):
    for row in range(times):
        dataset[row]


def open_and_read(path, times):
    with h5py.File(path) as file:
        read(file["x"], times)


def read_and_die(dataset, times):
    read(dataset, times)
    os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    with h5py.File(sys.argv[1]) as file:
        x = file["x"]
        read(x, 3)
        fork, spawn = map(multiprocessing.get_context, ("fork", "spawn"))
        for worker in (
            fork.Process(target=read, args=(x, 5)),
            spawn.Process(target=open_and_read, args=(sys.argv[1], 7)),
            fork.Process(target=read_and_die, args=(x, 11)),
        ):
            worker.start()
            worker.join()
            print(worker.exitcode)
    with h5py.File("out.h5", "w") as file:
        plain = file.create_dataset("group/plain", data=[range(10)] * 4, dtype="i2")
        plain[0] = range(10)
        plain[1:3] = [range(10), range(10)]
    os.close(2)
