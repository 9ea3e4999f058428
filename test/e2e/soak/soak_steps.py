"""Random steps on a few files, each checked against NumPy arrays that hold what the files should."""

import math
import os
import random
import traceback
from collections import Counter
from dataclasses import dataclass

import h5py
import numpy as np
from h5py import h5f, h5p

from harness import libhdf5
from harness.datasets import sample

NAMES = ("a", "b", "c", "d")
TYPES = ("u1", "<i2", ">i4", "<f4", "<f8", [("id", "<i4"), ("value", "<f8")])
PIPELINES = (
    {"compression": "gzip", "compression_opts": 1},
    {"compression": "gzip", "compression_opts": 4, "shuffle": True},
    {"compression": "gzip", "compression_opts": 1, "fletcher32": True},
    {"compression": "lzf", "shuffle": True},
)
SHAPES = ((120_000,), (400, 300), (40, 50, 60))
WEIGHTS = {
    "read": 300,
    "write": 300,
    "sweep": 15,
    "resize": 30,
    "hold_or_release": 60,
    "flush": 10,
    "query_storage": 10,
    "replace_dataset": 10,
    "copy_dataset": 3,
    "reopen_file": 20,
    "replace_file": 1,
    "fork_reader": 3,
    "fork_writer": 3,
}


@dataclass
class Expected:
    values: np.ndarray
    fill: np.ndarray


class File:
    def __init__(self, path):
        self.path = path
        self.handle = h5py.File(path, "w")
        self.expected = {}
        self.held = {}  # the other datasets are opened for each call

    def dataset(self, name):
        return self.held[name] if name in self.held else self.handle[name]

    def close(self):
        self.held.clear()
        self.handle.close()

    def open(self, mode="r+"):
        self.handle = h5py.File(self.path, mode)

    def audit(self):
        """Read the closed file with HDF5's native connector, which knows nothing of h5jet's cache."""
        access = h5p.create(h5p.FILE_ACCESS)
        native = libhdf5.call_for_id("H5VLget_connector_id_by_name", "native")
        libhdf5.call("H5Pset_vol", access, native, None)
        libhdf5.call("H5VLclose", native)
        with h5py.File(h5f.open(os.fsencode(self.path), h5f.ACC_RDONLY, access)) as f:
            for name, expected in self.expected.items():
                assert np.array_equal(f[name][...], expected.values), f"{self.path} stores wrong values in {name}"


def in_child(action):
    if (pid := os.fork()) == 0:
        try:
            action()
            os._exit(0)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)
    assert os.waitpid(pid, 0)[1] == 0, "a forked child failed"


class Steps:
    """The first file stays open from start to finish, so that state which only a close frees shows as growth."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.taken = Counter()
        self.calls = Counter()  # this process's H5Dread and H5Dwrite
        self.files = [File(f"{number}.h5") for number in range(3)]
        for file in self.files:
            for name in NAMES:
                self.create(file, name)

    def take_one(self):
        (step,) = self.random.choices(list(WEIGHTS), list(WEIGHTS.values()))
        self.take(step)

    def take(self, step):
        closes_file = step in ("reopen_file", "replace_file", "fork_writer")
        file, name = self.random.choice(self.files[closes_file:]), self.random.choice(NAMES)
        self.taken[step] += 1
        try:
            getattr(self, step)(file, name)
        except Exception as error:
            error.add_note(f"in step {self.taken.total()}: {step} on {name} in {file.path}")
            raise

    def model_bytes(self):
        return sum(expected.values.nbytes for file in self.files for expected in file.expected.values())

    def finish(self):
        for file in self.files:
            file.close()
            file.audit()

    def create(self, file, name):
        shape, dtype = self.random.choice(SHAPES), np.dtype(self.random.choice(TYPES))
        # At least in two, so that a dirty chunk with its encoding always fits in the budget.
        cuts = self.random.choice((2, 8, 40, 300)) ** (1 / len(shape))
        chunks = tuple(math.ceil(size / cuts / self.random.uniform(1, 2)) for size in shape)
        fill = self.new_values((1,), dtype)
        maxshape = (None, *shape[1:]) if self.random.random() < 0.5 else (None,) * len(shape)
        pipeline = self.random.choice(PIPELINES)
        file.handle.create_dataset(name, shape, dtype, chunks=chunks, maxshape=maxshape, fillvalue=fill[0], **pipeline)
        file.expected[name] = Expected(np.full(shape, fill[0], dtype), fill)

    def new_values(self, shape, dtype):
        return sample(shape, dtype, self.random.getrandbits(32))

    def selection(self, shape):
        """All of it, a box, a strided box, or a box with a list of indices on one axis."""
        kind = self.random.choices(("all", "box", "strided", "list"), (1, 10, 3, 2))[0]
        axes = []
        for size in shape:
            length = size if kind == "all" else math.ceil(size * self.random.random() ** 2) or 1
            start = self.random.randint(0, size - length)
            axes.append(slice(start, start + length, self.random.randint(1, 7) if kind == "strided" else 1))
        if kind == "list":
            axis = self.random.randrange(len(shape))
            axes[axis] = sorted(self.random.sample(range(shape[axis]), min(shape[axis], 9)))
        return tuple(axes)

    def check(self, dataset, expected, where):
        self.calls["reads"] += 1
        assert np.array_equal(dataset[where], expected[where]), f"wrong values at {where}"

    def read(self, file, name):
        dataset, values = file.dataset(name), file.expected[name].values
        where = self.selection(values.shape)
        if self.random.random() < 0.8:
            self.check(dataset, values, where)
        elif values.dtype.names:
            self.check(dataset.fields("value"), values["value"], where)
        else:
            self.check(dataset.astype("f8"), values, where)

    def sweep(self, file, name):
        """Evenly spaced reads, which leave read-ahead under way for the next step to meet."""
        dataset, values = file.dataset(name), file.expected[name].values
        stride = dataset.chunks[0]
        for start in range(0, len(values), stride)[: self.random.randint(3, 12)]:
            self.check(dataset, values, np.s_[start : start + stride])

    def plan_write(self, file, name):
        values = file.expected[name].values
        where = self.selection(values.shape)
        values[where] = new = self.new_values(values[where].shape, values.dtype)
        return where, new

    def write(self, file, name):
        where, new = self.plan_write(file, name)
        file.dataset(name)[where] = new
        self.calls["writes"] += 1

    def resize(self, file, name):
        dataset, expected = file.dataset(name), file.expected[name]
        old = expected.values
        usual = SHAPES[old.ndim - 1]
        shape = [
            limit or int(size * self.random.uniform(0.7, 1.3))
            for size, limit in zip(usual, dataset.maxshape, strict=True)
        ]
        dataset.resize(shape)
        kept = tuple(slice(min(sizes)) for sizes in zip(shape, old.shape, strict=True))
        expected.values = np.full(shape, expected.fill[0], old.dtype)
        expected.values[kept] = old[kept]

    def hold_or_release(self, file, name):
        if file.held.pop(name, None) is None:
            file.held[name] = file.handle[name]

    def flush(self, file, name):
        self.random.choice((file.handle, file.dataset(name))).flush()

    def query_storage(self, file, name):
        self.write(file, name)
        assert file.dataset(name).id.get_storage_size() > 0

    def delete(self, file, name):
        del file.handle[name]  # perhaps while it is open
        file.held.pop(name, None)

    def replace_dataset(self, file, name):
        self.delete(file, name)
        self.create(file, name)

    def copy_dataset(self, file, name):
        source = self.random.choice([other for other in self.files if other is not file])
        self.delete(file, name)
        # HDF5 overruns a buffer when it copies checksummed chunks from its own cache, which a shrink fills.
        if source.dataset(name).fletcher32:
            source.held.pop(name, None)
        source.handle.copy(name, file.handle)
        file.expected[name] = Expected(source.expected[name].values.copy(), source.expected[name].fill)

    def reopen_file(self, file, name):
        file.close()
        if self.random.random() < 0.2:
            file.audit()
        if self.random.random() < 0.5:
            file.open("r")
            self.sweep(file, name)
            file.close()
        file.open()

    def replace_file(self, file, _):
        file.close()
        file.open("w")
        for name in NAMES:
            self.create(file, name)

    def fork_reader(self, file, _):
        """The child reads through inherited handles, and must see the writes that are not stored yet."""

        def read_everything():
            for name, expected in file.expected.items():
                self.check(file.dataset(name), expected.values, ...)

        in_child(read_everything)

    def fork_writer(self, file, name):
        """The child changes a file whose chunks the parent still has in its cache."""
        file.close()
        where, new = self.plan_write(file, name)

        def write():
            with h5py.File(file.path, "r+") as f:
                f[name][where] = new

        in_child(write)
        file.open()
        self.check(file.dataset(name), file.expected[name].values, where)
