#!/usr/bin/env python3
"""Compare the size of h5jet's deflate output with zlib's at each level.

    codec_levels.py [--driver build/test/codec_driver] [FILE.h5 ...]

Rows are generated arrays, with and without the shuffle, and the deflate datasets
of any files given, with their own chunks and shuffle. A star marks an excess over 2%.
"""

import argparse
import struct
import subprocess
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import h5py
import numpy as np

from yardstick import SIZE_SLACK, events, field

LEVELS = range(1, 10)
CHUNKS_PER_DATASET = 4

Chunk = tuple[bytes, int]  # with the shuffle's element size


def generated() -> Iterator[tuple[str, list[Chunk]]]:
    rng = np.random.default_rng(0)
    y, x = np.mgrid[:256, :400]
    wave = np.sin(x / 50) * np.cos(y / 40)
    grid = field(24)
    arrays = {
        "field": [grid[:, :90, :120]],
        "field, 2 KiB chunks": list(grid[0].reshape(-1)[: 512 * 100].reshape(-1, 512)),
        "records": [events(16_384)],
        "photon counts": [rng.poisson(0.5 + 20 * wave**8).astype("u2")],
        "counts as floats": [rng.poisson(2, x.shape).astype("f4")],
        "random walk": [rng.normal(size=60_000).cumsum()],
        "decimals": [rng.normal(20, 3, 60_000).round(1)],
        "30 distinct floats": [rng.choice(rng.random(30), 100_000).astype("f4")],
        "smooth floats": [wave.astype("f4")],
        "smooth integers": [(3000 * wave).astype("i2")],
        "masked": [np.where(wave > 0.3, rng.normal(20, 2, x.shape), -999).astype("f4")],
        "sparse": [np.where(rng.random(x.shape) < 0.01, wave, 0).astype("f4")],
        "time stamps": [rng.poisson(30, 60_000).cumsum()],
        "coordinates": [x[:128] * 0.1],
        "labels": [((x // 37 + y // 23 * 3 + (rng.random(x.shape) < 0.05)) % 9).astype("i4")],
    }
    for name, chunks in arrays.items():
        yield name, [(chunk.tobytes(), 1) for chunk in chunks]
        yield f"{name}, shuffled", [(chunk.tobytes(), chunk.itemsize) for chunk in chunks]


def chunks_in(path: Path) -> list[Chunk]:
    chunks: list[Chunk] = []

    def visit(_: str, item: h5py.HLObject) -> None:
        if isinstance(item, h5py.Dataset) and item.compression == "gzip" and item.size and not item.dtype.hasobject:
            size = item.dtype.itemsize if item.shuffle else 1
            chunks.extend((item[where].tobytes(), size) for where in islice(item.iter_chunks(), CHUNKS_PER_DATASET))

    with h5py.File(path) as file:
        file.visititems(visit)
    return chunks


def h5jet_bytes(driver: Path, chunks: list[Chunk], level: int) -> int:
    """The layout of a case is that of test/support/codec_driver/case.h."""
    cases = [struct.pack("<IBBHBIHBI", len(data), 0, 2, 2, 1, size, 1, 1, level) + data for data, size in chunks]
    request = b"".join(struct.pack("<I", len(case)) + case for case in cases)
    reply = subprocess.run([driver, "encode"], input=request, stdout=subprocess.PIPE, check=True).stdout
    return len(reply) - 4 * len(cases)


def zlib_bytes(chunks: list[Chunk], level: int) -> int:
    planes = (np.frombuffer(data, "u1").reshape(-1, size).T.tobytes() for data, size in chunks)
    return sum(len(zlib.compress(data, level)) for data in planes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--driver", type=Path, default=Path("build/test/codec_driver"))
    parser.add_argument("files", type=Path, nargs="*")
    arguments = parser.parse_args()

    print(f"{'level':36}" + "".join(f"{level:6} " for level in LEVELS))
    real = [(path.name, chunks_in(path)) for path in arguments.files if h5py.is_hdf5(path)]
    for name, chunks in [*generated(), *real]:
        if chunks:
            ratios = (h5jet_bytes(arguments.driver, chunks, level) / zlib_bytes(chunks, level) for level in LEVELS)
            print(f"{name:36}" + "".join(f"{ratio:6.3f}{'*' if ratio > SIZE_SLACK else ' '}" for ratio in ratios))


if __name__ == "__main__":
    main()
