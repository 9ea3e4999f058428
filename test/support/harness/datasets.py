"""Test data, and the low-level steps that h5py's conveniences hide."""

import math
from pathlib import Path

import h5py
import numpy as np
from h5py import h5d, h5p, h5s, h5t

GZIP = {"compression": "gzip", "compression_opts": 1, "shuffle": True}

# Adds a filter to a dataset creation list.
FILTERS = {
    "deflate": lambda dcpl: dcpl.set_deflate(1),
    "shuffle": lambda dcpl: dcpl.set_shuffle(),
    "fletcher32": lambda dcpl: dcpl.set_fletcher32(),
}


def sample(shape, dtype="i4", seed=0):
    """Values that compress, and that differ enough for a misplaced element to show."""
    rng = np.random.default_rng(seed)
    dtype, shape = np.dtype(dtype), np.broadcast_shapes(shape)
    if dtype.kind in "iuf":
        return rng.integers(1, 120 if dtype.itemsize == 1 else 2000, shape).astype(dtype)
    return rng.integers(48, 64, math.prod(shape) * dtype.itemsize, "u1").view(dtype).reshape(shape)


def make_file(path, data, chunks, **settings):
    """Write `data` as the compressed dataset "x" of a new file."""
    with h5py.File(path, "w") as f:
        f.create_dataset("x", data=data, chunks=chunks, **(GZIP | settings))
    return path


def read_file(path, selection=...):
    with h5py.File(path) as f:
        return f["x"][selection]


def creation_list(chunks, filters=("shuffle", "deflate")):
    dcpl = h5p.create(h5p.DATASET_CREATE)
    dcpl.set_chunk(tuple(chunks))
    for name in filters:
        FILTERS[name](dcpl)
    return dcpl


def create(group, name, shape, dtype, dcpl, maxshape=None):
    """Create a dataset with exactly this creation list. None in `maxshape` means unlimited."""
    limits = tuple(h5s.UNLIMITED if size is None else size for size in maxshape or shape)
    space = h5s.create_simple(tuple(shape), limits)
    return h5py.Dataset(h5d.create(group.id, name.encode(), h5t.py_create(np.dtype(dtype)), space, dcpl))


def prefilled(shape, dtype):
    """A buffer in which the bytes that a read leaves alone can be told from zeros."""
    buffer = np.empty(shape, dtype)
    buffer.reshape(-1).view("u1")[:] = 0xA5
    return buffer


def read_prefilled(dataset, file_space=h5s.ALL, memory_space=None, dxpl=None, dtype=None):
    """One H5Dread, by default into a packed buffer."""
    if memory_space is None:
        shape = dataset.shape if file_space is h5s.ALL else (file_space.get_select_npoints(),)
        memory_space = h5s.create_simple(shape)
    buffer = prefilled(memory_space.shape, dtype or dataset.dtype)
    dataset.id.read(memory_space, file_space, buffer, dxpl=dxpl)
    return buffer


def outcome(function, *arguments, **keywords):
    """What a call returns, or the error that it raises."""
    try:
        return function(*arguments, **keywords)
    except (OSError, ValueError, KeyError, RuntimeError, TypeError) as error:
        return f"{type(error).__name__}: {error}"


def status_kib(field):
    """A figure of this process's memory, such as VmHWM, which unlike ru_maxrss is not inherited."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{field}:"))
