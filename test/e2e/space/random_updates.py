"""Seeded programs that update a file over many opens, and the content that they leave."""

import hashlib

import h5py
import numpy as np

OPENS = 50


class Program:
    """Its choices depend only on the seed, so it does the same on any HDF5."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.names = [f"g{n % 3}/d{n}" if n % 2 else f"d{n}" for n in range(self.rng.choice([1, 2, 4, 10]))]
        self.scale = int(self.rng.choice([300, 5000, 40_000]))
        steps = [self.numbers, self.compressed, self.strings, self.partly_written, self.delete, self.delete_group]
        steps += [self.attribute, self.resize, self.overwrite, self.flush]
        weights = self.rng.random(len(steps)) ** 3  # so that programs differ in their habits
        self.steps, self.weights = steps, weights / weights.sum()
        self.steady = self.rng.random() < 0.3

    def size(self):
        return self.scale if self.steady else int(self.scale * self.rng.uniform(0.1, 2)) + 1

    def values(self, size):
        return self.rng.integers(1, 1 << self.rng.integers(2, 30), size, "i4")

    def create(self, f, name, **settings):
        f.pop(name, None)
        return f.create_dataset(name, **settings)

    def numbers(self, f, name):
        chunked = {"chunks": (self.scale // 3,), "maxshape": (None,)} if self.rng.random() < 0.4 else {}
        self.create(f, name, data=self.values(self.size()), **chunked)

    def compressed(self, f, name):
        self.create(f, name, data=self.values(self.size()), chunks=(self.scale // 4,), maxshape=(None,), compression=1)

    def strings(self, f, name):
        self.create(f, name, data=[str(value) for value in self.values(self.size() // 50 + 1)])

    def partly_written(self, f, name):
        dataset = self.create(f, name, shape=(self.size(),), dtype="i4")
        dataset[self.rng.integers(len(dataset))] = -1
        dataset.attrs["partly_written"] = True

    def delete(self, f, name):
        f.pop(name, None)

    def delete_group(self, f, name):
        f.pop(name.split("/")[0], None)

    def attribute(self, f, name):
        value = "x" * self.rng.integers(3000) if self.rng.random() < 0.5 else self.values(self.rng.integers(1, 500))
        f.get(name, f).attrs[f"a{self.rng.integers(3)}"] = value

    def resize(self, f, name):
        if name in f and f[name].chunks:
            dataset, old = f[name], len(f[name])
            dataset.resize((self.size(),))
            dataset[old:] = self.values(max(len(dataset) - old, 0))

    def overwrite(self, f, name):
        if name in f and f[name].dtype == "i4" and "partly_written" not in f[name].attrs:
            f[name][len(f[name]) // 2 :] = self.values((len(f[name]) + 1) // 2)

    def flush(self, f, name):
        f.flush()

    def run(self, path):
        """Returns the content at every tenth open, and the file's final size."""
        contents = []
        for number in range(OPENS):
            with h5py.File(path, "a") as f:
                for _ in range(self.rng.integers(1, 5)):
                    step = self.steps[self.rng.choice(len(self.steps), p=self.weights)]
                    step(f, self.names[self.rng.integers(len(self.names))])
                if number % 10 == 9:
                    contents.append(content_of(f))
        return contents, path.stat().st_size


def content_of(f):
    """A digest of each object, or for a partly written dataset the places of its values that are not zero."""
    content = {}

    def add(name, member):
        values = member[...] if isinstance(member, h5py.Dataset) else np.zeros(0)
        attributes = [(key, np.asarray(value).tolist()) for key, value in member.attrs.items()]
        if "partly_written" in member.attrs:
            content[name + " shows"] = np.packbits(values != 0)
            values = values[:0]
        data = b"\0".join(values) if values.dtype.hasobject else values.tobytes()
        content[name] = hashlib.sha1(data + repr(attributes).encode()).hexdigest()

    add("/", f)
    f.visititems(add)
    return content
