"""What the programs that run under `h5jet run` share."""

import ctypes
import json
import os

import h5py
import numpy as np


def stats():
    plugin = ctypes.CDLL(os.environ["HDF5_PLUGIN_PATH"].split(":")[0] + "/libh5jet.so", os.RTLD_NOLOAD)
    text = ctypes.create_string_buffer(1 << 14)
    plugin.h5jet_stats_json(text, ctypes.c_size_t(len(text)))
    return json.loads(text.value)


def plane(index):
    return (np.arange(128 * 256, dtype="i4").reshape(128, 256) * (index + 1)) % 2003


def write_planes(path, count=64):
    with h5py.File(path, "w") as f:
        data = np.stack([plane(index) for index in range(count)])
        f.create_dataset("x", data=data, chunks=(4, 64, 128), compression="gzip", shuffle=True)


def is_right(dataset, index):
    return np.array_equal(dataset[index], plane(index))
