"""Programs whose work is in proportion to one count. Each checks every value that it reads."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import h5py
import numpy as np

from yardstick import FIELD_CHUNKS, GZIP, field

SLAB = FIELD_CHUNKS[0]
TINY = 16  # elements in each of a million chunks
SMALL = (8, 512)  # the shape of each of many datasets, in two chunks

Body = Callable[[Path, int], None]


@dataclass(frozen=True)
class Workload:
    body: Body
    full_count: int
    needs: str | None  # the workload that writes its input


WORKLOADS: dict[str, Workload] = {}


def workload(full_count: int, needs: str | None = None) -> Callable[[Body], Body]:
    def register(body: Body) -> Body:
        WORKLOADS[body.__name__] = Workload(body, full_count, needs)
        return body

    return register


def check(actual: np.ndarray, expected: np.ndarray | int) -> None:
    if not np.array_equal(actual, expected):
        raise SystemExit("WRONG RESULT")


@cache
def slab() -> np.ndarray:
    return field(SLAB)


@workload(1920)
def data_write(folder: Path, steps: int) -> None:
    with h5py.File(folder / "data.h5", "w") as f:
        data = f.create_dataset("field", (steps, *slab().shape[1:]), "f4", chunks=FIELD_CHUNKS, **GZIP)
        for t in range(0, steps, SLAB):
            data[t : t + SLAB] = slab() + t // SLAB % 8


@workload(1920, "data_write")
def data_read_slices(folder: Path, steps: int) -> None:
    with h5py.File(folder / "data.h5", rdcc_nbytes=32 << 20) as f:  # or stock decodes each chunk 24 times
        data = f["field"]
        for t in range(steps):
            check(data[t], slab()[t % SLAB] + t // SLAB % 8)


@workload(1_000_000)
def chunks_write(folder: Path, chunks: int) -> None:
    with h5py.File(folder / "chunks.h5", "w") as f:
        f.create_dataset("x", data=np.arange(chunks * TINY, dtype="i4"), chunks=(TINY,), **GZIP)


@workload(1_000_000, "chunks_write")
def chunks_read(folder: Path, chunks: int) -> None:
    with h5py.File(folder / "chunks.h5") as f:
        for _ in range(2):  # whole chunks are cached on their second use
            check(f["x"][...], np.arange(chunks * TINY, dtype="i4"))


@workload(1_000_000, "chunks_write")
def chunks_update(folder: Path, chunks: int) -> None:
    with h5py.File(folder / "chunks.h5", "r+") as f:
        data = f["x"]
        for i in np.random.default_rng(1).integers(0, chunks * TINY, chunks // 100):
            check(data[i], i)
            data[i] = i


def small(i: int) -> np.ndarray:
    return np.arange(i, i + SMALL[0] * SMALL[1], dtype="i4").reshape(SMALL)


def create(f: h5py.File, i: int) -> h5py.Dataset:
    return f.create_dataset(str(i), SMALL, "i4", chunks=(SMALL[0] // 2, SMALL[1]), **GZIP)


def write_in_halves(datasets: list[h5py.Dataset]) -> None:
    """Leaves every dataset with unfinished chunks at once."""
    for half in (np.s_[:, ::2], np.s_[:, 1::2]):
        for i, dataset in enumerate(datasets):
            dataset[half] = small(i)[half]


def read_twice(datasets: list[h5py.Dataset]) -> None:
    for _ in range(2):
        for i, dataset in enumerate(datasets):
            check(dataset[...], small(i))


@workload(10_000)
def datasets_write_open(folder: Path, count: int) -> None:
    with h5py.File(folder / "open.h5", "w") as f:
        write_in_halves([create(f, i) for i in range(count)])


@workload(10_000, "datasets_write_open")
def datasets_read_open(folder: Path, count: int) -> None:
    with h5py.File(folder / "open.h5") as f:
        read_twice([f[str(i)] for i in range(count)])


@workload(10_000)
def datasets_write_each(folder: Path, count: int) -> None:
    with h5py.File(folder / "each.h5", "w") as f:
        for i in range(count):
            create(f, i)[...] = small(i)


@workload(10_000, "datasets_write_each")
def datasets_read_each(folder: Path, count: int) -> None:
    with h5py.File(folder / "each.h5") as f:
        for i in range(count):
            check(f[str(i)][...], small(i))


@workload(10_000)
def datasets_barriers(folder: Path, count: int) -> None:
    """After each write, with all datasets open, the calls that need a whole file or every file to be up to date."""
    with h5py.File(folder / "barriers.h5", "w") as f, h5py.File(folder / "view.h5", "w") as other:
        source = other.create_dataset("source", data=small(0))
        layout = h5py.VirtualLayout(SMALL, "i4")
        layout[...] = h5py.VirtualSource(source)
        view = other.create_virtual_dataset("view", layout)
        datasets = []
        for i in range(count):
            datasets.append(create(f, i))
            datasets[i][...] = small(i)
            if i % 4 == 0:
                f.id.get_filesize()
            elif i % 4 == 1:
                h5py.h5o.get_info(datasets[i].id)
            elif i % 4 == 2:
                view[0, 0] = i
            else:
                check(view[0, 0], i - 1)


def files(folder: Path, count: int, name: str, mode: str) -> Iterator[h5py.File]:
    return (h5py.File(folder / f"{name}{i}.h5", mode) for i in range(count))


@workload(1000)
def files_write_open(folder: Path, count: int) -> None:
    with ExitStack() as stack:
        write_in_halves([create(stack.enter_context(f), 0) for f in files(folder, count, "open", "w")])


@workload(1000, "files_write_open")
def files_read_open(folder: Path, count: int) -> None:
    with ExitStack() as stack:
        read_twice([stack.enter_context(f)["0"] for f in files(folder, count, "open", "r")])


@workload(1000)
def files_write_each(folder: Path, count: int) -> None:
    for i, f in enumerate(files(folder, count, "each", "w")):
        with f:
            create(f, 0)[...] = small(i)


@workload(1000, "files_write_each")
def files_read_each(folder: Path, count: int) -> None:
    for i, f in enumerate(files(folder, count, "each", "r")):
        with f:
            check(f["0"][...], small(i))
