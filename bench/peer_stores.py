"""Other array libraries behind as much of h5py's interface as the yardstick's workloads use.

Each is set up as its manual advises for speed. The Zarr arrays have the HDF5 datasets' chunks, byte shuffle and
deflate level, through Blosc, which is the one way to say that to both tensorstore and zarr-python.
"""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Self

import h5py
import hidefix
import numcodecs
import numpy as np
import tensorstore as ts
import zarr

CACHE_BYTES = 1 << 30


class CannotRun(Exception):
    """The library has no way to do what the workload asks."""


def blosc_for(chunks: tuple[int, ...], dtype: np.dtype) -> dict[str, Any]:
    block = int(np.prod(chunks)) * dtype.itemsize
    return {"id": "blosc", "cname": "zlib", "clevel": 4, "shuffle": 1, "blocksize": block}


class Array:
    """Reads through `source`, which takes NumPy's indices."""

    def __init__(self, source: Any, shape: tuple[int, ...], after: Any = None) -> None:
        self.source, self.shape, self.after = source, tuple(shape), after

    def __len__(self) -> int:
        return self.shape[0]

    def read(self, key: Any) -> Any:
        return self.source[key]

    def __getitem__(self, key: Any) -> Any:
        values = self.read(key)
        return self.after(values) if self.after else values

    def __setitem__(self, key: Any, values: np.ndarray) -> None:
        self.source[key] = values

    def astype(self, dtype: str) -> "Array":
        return type(self)(self.source, self.shape, lambda values: values.astype(dtype))

    def fields(self, name: str) -> "Array":
        return type(self)(self.source, self.shape, lambda values: values[name])

    def resize(self, size: Any, axis: int | None = None) -> None:
        self.shape = tuple(size) if axis is None else (size, *self.shape[1:])
        self.grow()

    def grow(self) -> None:
        self.source.resize(self.shape)


class Store(AbstractContextManager["Store"]):
    """One folder of arrays, in the place of both a yardstick `Run` and the file that it opens."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.place = folder, folder / "input.zarr"

    def open(self) -> Self:
        return self

    def create(self) -> Self:
        self.place = self.folder / "output.zarr"
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def __getitem__(self, name: str) -> Array:
        raise NotImplementedError

    def new_array(self, name: str, shape: tuple[int, ...], dtype: np.dtype, chunks: tuple[int, ...]) -> Array:
        raise CannotRun

    def create_dataset(self, name: str, shape: Any = None, dtype: Any = None, **options: Any) -> Array:
        data = options.get("data")
        if data is None:
            return self.new_array(name, shape, dtype, options["chunks"])
        array = self.new_array(name, data.shape, data.dtype, options["chunks"])
        array[...] = data
        return array


class Zarr(Store):
    def __getitem__(self, name: str) -> Array:
        array = zarr.open_array(self.place / name, zarr_format=2)
        return Array(array, array.shape)

    def new_array(self, name: str, shape: tuple[int, ...], dtype: np.dtype, chunks: tuple[int, ...]) -> Array:
        if dtype.names and any(dtype[field].names or dtype[field].shape for field in dtype.names):
            raise CannotRun
        codec = numcodecs.get_codec(blosc_for(chunks, dtype))
        place = self.place / name
        return Array(
            zarr.create_array(place, shape=shape, dtype=dtype, chunks=chunks, compressors=codec, zarr_format=2), shape
        )


class TensorstoreArray(Array):
    def read(self, key: Any) -> Any:
        return self.source[key].read().result()

    def astype(self, dtype: str) -> Array:
        return TensorstoreArray(ts.cast(self.source, np.dtype(dtype)), self.shape)

    def grow(self) -> None:
        self.source = self.source.resize(exclusive_max=self.shape).result()


class Tensorstore(Store):
    """One cache for the whole run, no syncs, and one transaction for all that is written to a file."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.context = ts.Context({"cache_pool": {"total_bytes_limit": CACHE_BYTES}, "file_io_sync": False})
        self.transaction: Any = None

    def create(self) -> Self:
        self.transaction = ts.Transaction()
        return super().create()

    def __exit__(self, *_: object) -> None:
        if self.transaction:
            self.transaction.commit_sync()

    def attach(self, name: str, metadata: dict[str, Any] | None = None) -> Array:
        spec = {"driver": "zarr", "kvstore": {"driver": "file", "path": str(self.place / name)}}
        options = {"metadata": metadata, "create": True} if metadata else {"recheck_cached_data": "open"}
        source = ts.open(spec | options, context=self.context, transaction=self.transaction).result()
        return TensorstoreArray(source, source.shape)

    def __getitem__(self, name: str) -> Array:
        return self.attach(name)

    def new_array(self, name: str, shape: tuple[int, ...], dtype: np.dtype, chunks: tuple[int, ...]) -> Array:
        if dtype.names:
            raise CannotRun
        compressor = blosc_for(chunks, dtype)
        return self.attach(name, {"shape": shape, "chunks": chunks, "dtype": dtype.str, "compressor": compressor})


class HidefixArray(Array):
    def read(self, key: Any) -> Any:
        if isinstance(key, np.ndarray):
            return np.stack([self.read(row) for row in key])
        parts = () if key is Ellipsis else key if isinstance(key, tuple) else (key,)
        parts += (slice(None),) * (len(self.shape) - len(parts))
        bounds = zip(parts, self.shape, strict=True)
        return self.source[
            tuple(slice(*p.indices(n)[:2]) if isinstance(p, slice) else slice(p, p + 1) for p, n in bounds)
        ]


class Hidefix(Store):
    """It indexes a whole file as it opens it, so each dataset has a file of its own."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.indexes: dict[str, Any] = {}

    def __exit__(self, *_: object) -> None:
        self.indexes.clear()

    def __getitem__(self, name: str) -> Array:
        if name not in self.indexes:
            self.indexes[name] = hidefix.Index(str(self.folder / "apart" / f"{name}.h5"))
        dataset = self.indexes[name].dataset(name)
        return HidefixArray(dataset, tuple(int(size) for size in dataset.shape()))


PEERS: dict[str, type[Store]] = {"tensorstore": Tensorstore, "zarr": Zarr, "hidefix": Hidefix}


def copy_inputs(folder: Path) -> None:
    """Store the yardstick's compressed datasets again, for each peer."""
    (folder / "apart").mkdir(exist_ok=True)
    store = Zarr(folder)
    store.place = folder / "partial.zarr"
    with h5py.File(folder / "input.h5") as f:
        for name, dataset in f.items():
            if dataset.compression is None or dataset.dtype.names:
                continue
            with h5py.File(folder / "apart" / f"{name}.h5", "w") as apart:
                f.copy(dataset, apart)
            store.create_dataset(name, data=dataset[...], chunks=dataset.chunks)
    store.place.rename(folder / "input.zarr")
