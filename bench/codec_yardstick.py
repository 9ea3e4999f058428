#!/usr/bin/env python3
"""Time h5jet against the registered filter plugin of each codec.

    codec_yardstick.py --plugins build/plugins [--runs 5] [WORKLOAD ...]

The method, the contenders and the data are those of yardstick.py. Each codec
has a whole read, a read in time slices and, if h5jet encodes it, a whole
write. Only the ratio over stock has a target.
"""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import hdf5plugin
import numpy as np

import yardstick
from yardstick import FIELD_CHUNKS, Run, Workload, field

WHOLE_TARGET, SLICES_TARGET, NO_TARGET = 1.7, 10, 0

WRITTEN: dict[str, dict[str, Any]] = {
    "zstd": {"shuffle": True, **hdf5plugin.Zstd()},
    "lz4": {"shuffle": True, **hdf5plugin.LZ4()},
    "bitshuffle": {**hdf5plugin.Bitshuffle()},
    "blosc": {**hdf5plugin.Blosc()},
    "blosc2": {**hdf5plugin.Blosc2()},
    "lzf": {"shuffle": True, "compression": "lzf"},
}
CODECS: dict[str, dict[str, Any]] = {
    **WRITTEN,
    "szip": {"compression": "szip"},
}


def make_inputs(folder: Path) -> None:
    grid = field(192)
    with h5py.File(folder / "partial.h5", "w") as f:
        for codec, filters in CODECS.items():
            f.create_dataset(codec, data=grid, chunks=FIELD_CHUNKS, **filters)
    (folder / "partial.h5").rename(folder / "input.h5")


def read_all(codec: str, run: Run) -> Any:
    with run.open() as f:
        return f[codec][...]


def read_slices(codec: str, run: Run) -> Any:
    with run.open() as f:
        data = f[codec]
        return [data[t] for t in range(48)]


def write_all(codec: str, run: Run, grid: np.ndarray) -> None:
    with run.create() as f:
        f.create_dataset("field", data=grid, chunks=FIELD_CHUNKS, **CODECS[codec])


def workloads() -> dict[str, Workload]:
    rows = {}
    for codec in CODECS:
        rows[f"{codec}_read_all"] = Workload(partial(read_all, codec), WHOLE_TARGET, NO_TARGET, None)
        rows[f"{codec}_read_slices"] = Workload(partial(read_slices, codec), SLICES_TARGET, NO_TARGET, None)
        if codec in WRITTEN:
            write = partial(write_all, codec)
            rows[f"{codec}_write_all"] = Workload(write, WHOLE_TARGET, NO_TARGET, partial(field, 96))
    return rows


if __name__ == "__main__":
    hdf5plugin.register(force=True)  # HDF5 may have found netCDF's builds of the same filters first
    yardstick.WORKLOADS = workloads()
    sys.exit(yardstick.main(__doc__, make_inputs, "h5jet-codec-yardstick"))
