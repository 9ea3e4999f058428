"""An ordinary h5py program: open a file 100 times, and delete a dataset or write it anew."""

import sys

import h5py
import numpy as np

ROUNDS, DATASETS = 100, 8


def update(path: str) -> int:
    """Returns the bytes of live data."""
    rng = np.random.default_rng(0)
    for turn in range(DATASETS + ROUNDS):
        name = str(turn if turn < DATASETS else rng.integers(DATASETS))
        with h5py.File(path, "a") as file:
            file.pop(name, None)
        with h5py.File(path, "a") as file:
            file[name] = np.arange(rng.integers(20_000, 80_000))
    with h5py.File(path) as file:
        if not all(np.array_equal(dataset, np.arange(len(dataset))) for dataset in file.values()):
            sys.exit("the values are wrong")
        return sum(dataset.nbytes for dataset in file.values())


if __name__ == "__main__":
    print(update(sys.argv[1]))
