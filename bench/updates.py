#!/usr/bin/env python3
"""Update a file over many opens, and compare its size and the time with stock HDF5, persist=true and h5repack.

    updates.py --plugins build/plugins [--rounds 100] [--seeds 5] [--only sizes|times] [PATTERN ...]

Sizes are those after the last round, averaged over the seeds. A time is the median of --runs on the first seed, from
each open to its close. The targets leave out h5jet's syncs and checks of holes; the last column does not. The limit is
stock HDF5 and the bare system calls that give the deleted datasets' blocks back, after an untimed sync. Every file is
read back by stock HDF5. Exits 1 if a value differs, if a size misses its target, or if a time both misses its target
and is more than 15% from the limit.
"""

import argparse
import ctypes
import hashlib
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median
from typing import Any

import h5py
import numpy as np

SIZE_TARGET, BLOCKS_TARGET, TIME_TARGET, LIMIT_SLACK = 1.2, 1.1, 1.25, 1.15
DATASETS, CHUNK, GRID = 8, 128, 12
BLOCK, SPARED_BYTES = 4096, 8192
LIBC, PUNCH_HOLE = ctypes.CDLL(None), 3
RECLAIM = "reclaim=on"
WITHOUT = {"no small": "punched plain", "no punched": "small plain", "no plain": "small punched"}

Extents = set[tuple[int, int]]
Contender = tuple[str | None, str]  # the `options` and `mode` of `run`


class Updates:
    """The four patterns. Each method is one round."""

    def __init__(self, path: str, seed: int) -> None:
        self.path, self.seconds, self.rng = path, 0.0, np.random.default_rng(seed)

    @contextmanager
    def opened(self) -> Iterator[Any]:
        start = time.perf_counter()
        with h5py.File(self.path, "r+") as file:
            yield file
        self.seconds += time.perf_counter() - start

    def array(self) -> np.ndarray:
        """From 256 KiB to 4 MiB."""
        return np.arange(int(2 ** self.rng.uniform(15, 19))) + self.rng.integers(1 << 40)

    def tile(self) -> np.ndarray:
        """Compresses to between a twentieth and a half."""
        return self.rng.integers(1 << self.rng.integers(1, 13), size=(CHUNK, CHUNK), dtype="i4")

    def create(self, pattern: str, persist: bool) -> None:
        strategy = {"fs_strategy": "fsm", "fs_persist": True} if persist else {}
        with h5py.File(self.path, "w", **strategy) as file:
            if pattern == "rewrite_chunks":
                tiles = np.block([[self.tile() for _ in range(GRID)] for _ in range(GRID)])
                file.create_dataset("x", data=tiles, chunks=(CHUNK, CHUNK), compression="gzip", compression_opts=1)
            else:
                for name in range(DATASETS):
                    file[str(name)] = self.array()

    def recreate_later(self) -> None:
        name, values = str(self.rng.integers(DATASETS)), self.array()
        with self.opened() as file:
            del file[name]
        with self.opened() as file:
            file[name] = values

    def recreate_at_once(self, add_tiny: bool = False) -> None:
        name, values = str(self.rng.integers(DATASETS)), self.array()
        with self.opened() as file:
            del file[name]
            file[name] = values
            if add_tiny:
                file[f"tiny{len(file)}"] = values[:16]

    def recreate_and_add(self) -> None:
        self.recreate_at_once(add_tiny=True)

    def rewrite_chunks(self) -> None:
        tiles = {divmod(int(n), GRID): self.tile() for n in self.rng.choice(GRID**2, GRID**2 // 8, replace=False)}
        with self.opened() as file:
            dataset = file["x"]
            for (row, column), tile in tiles.items():
                dataset[row * CHUNK : (row + 1) * CHUNK, column * CHUNK : (column + 1) * CHUNK] = tile


class PunchingUpdates(Updates):
    """The limit: the same updates, and each hole punched as soon as a sync has made that safe."""

    places: Extents

    def create(self, pattern: str, persist: bool) -> None:
        super().create(pattern, persist)
        self.places = self.extents()

    def extents(self) -> Extents:
        with h5py.File(self.path) as file:
            places = [(dataset.id.get_offset(), dataset.id.get_storage_size()) for dataset in file.values()]
        return {(offset, offset + size) for offset, size in places if offset is not None}

    @contextmanager
    def opened(self) -> Iterator[Any]:
        with super().opened() as file:
            yield file
        before, after = self.places, self.extents()
        self.places = after
        with open(self.path, "r+b") as raw:
            os.fdatasync(raw)
            for begin, end in before - after:
                # The end of the hole that is left, without the metadata that HDF5 may have put just behind new values.
                begin = max([begin, *(stop + SPARED_BYTES for first, stop in after if first < end and stop > begin)])
                self.punch(raw.fileno(), begin + SPARED_BYTES, end)

    def punch(self, descriptor: int, begin: int, end: int) -> None:
        begin, end = -(-begin // BLOCK) * BLOCK, end // BLOCK * BLOCK
        start = time.perf_counter()
        if begin < end and LIBC.fallocate(descriptor, PUNCH_HOLE, ctypes.c_long(begin), ctypes.c_long(end - begin)):
            sys.exit("this file system cannot punch holes")
        self.seconds += time.perf_counter() - start


PATTERNS = ["recreate_later", "recreate_at_once", "recreate_and_add", "rewrite_chunks"]


def work(path: str, pattern: str, seed: int, rounds: int, mode: str) -> None:
    updates = (PunchingUpdates if mode == "limit" else Updates)(path, seed)
    updates.create(pattern, persist=mode == "persist")
    np.ones(1 << 28, "u1")  # as in the yardstick: a virtual machine's first touch of a page costs more than a round
    for _ in range(rounds):
        getattr(updates, pattern)()
    print(updates.seconds)


@dataclass
class Result:
    size: int
    blocks: int
    live: int
    repacked: int
    digest: str
    seconds: float
    syncs: float
    checks: float


def run(args: argparse.Namespace, pattern: str, seed: int, options: str | None, mode: str = "") -> Result:
    """`options` is for h5jet; None runs stock HDF5, for which `mode` can be "persist" or "limit"."""
    with tempfile.TemporaryDirectory(dir=args.folder) as folder:
        path, report, repacked = (Path(folder, name) for name in ("file.h5", "stats.json", "repacked.h5"))
        switch = {"HDF5_PLUGIN_PATH": str(args.plugins.resolve()), "HDF5_VOL_CONNECTOR": "h5jet"}
        variables = {} if options is None else switch | {"H5JET_OPTIONS": f"strict=on,stats={report},{options}"}
        job = json.dumps([str(path), pattern, seed, args.rounds, mode])
        seconds = float(subprocess.check_output([sys.executable, __file__, "--work", job], env=os.environ | variables))
        stats = json.loads(report.read_text()).get("reclaim", {}) if report.exists() else {}
        if options and not stats["ledgers_written"]:
            sys.exit(f"{pattern}: h5jet reclaimed nothing: {stats}")
        subprocess.run([Path(sys.prefix, "bin", "h5repack"), path, repacked], check=True)
        with h5py.File(path) as file:
            digest = hashlib.sha256(b"".join(dataset[...].tobytes() for dataset in file.values())).hexdigest()
            live = sum(dataset.id.get_storage_size() for dataset in file.values())
        status = path.stat()
        apart = (stats.get(f"{name}_nanoseconds", 0) / 1e9 for name in ("sync", "check"))
        return Result(status.st_size, status.st_blocks * 512, live, repacked.stat().st_size, digest, seconds, *apart)


def judged(ratio: float, target: float, misses: list[float]) -> str:
    if ratio > target:
        misses.append(ratio)
    return f"{ratio:.2f}{' MISS' if ratio > target else ''}"


def row(*cells: object) -> None:
    texts = [f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells]
    print(f"{texts[0]:18}" + "".join(f"{text:>14}" for text in texts[1:]), flush=True)


def sizes(args: argparse.Namespace, misses: list[float]) -> None:
    print("File size / blocks on disk, over the live data")
    row("", "stock", "persist", "h5repack", "h5jet", "its seeds", "size/persist", "blocks/repack", *WITHOUT)
    for pattern in args.patterns:
        seeds = range(args.seeds)
        stock, persist = ([run(args, pattern, seed, None, mode) for seed in seeds] for mode in ("", "persist"))
        variants = [RECLAIM] + [f"{RECLAIM},section_classes={classes}" for classes in WITHOUT.values()]
        jet, *others = ([run(args, pattern, seed, options) for seed in seeds] for options in variants)
        if len({tuple(result.digest for result in results) for results in (stock, persist, jet, *others)}) > 1:
            sys.exit(f"{pattern}: the values differ")

        def size(results: list[Result]) -> float:
            return mean(result.size / result.live for result in results)

        def both(results: list[Result]) -> str:
            return f"{size(results):.2f} / {mean(result.blocks / result.live for result in results):.2f}"

        repacked = mean(result.repacked / result.live for result in stock)
        over_persist = judged(size(jet) / size(persist), SIZE_TARGET, misses)
        over_repacked = judged(mean(result.blocks / result.repacked for result in jet), BLOCKS_TARGET, misses)
        each = sorted(size([result]) for result in jet)
        figures = both(jet), f"{each[0]:.2f}-{each[-1]:.2f}", over_persist, over_repacked
        row(pattern, size(stock), size(persist), repacked, *figures, *map(both, others))


def take_turn(args: argparse.Namespace, pattern: str, contenders: list[Contender], seed: int) -> list[Result]:
    """Runs each once, in an order of its own, since a run's speed depends on the memory that the one before freed."""
    order = random.Random(seed).sample(contenders, len(contenders))
    results = {contender: run(args, pattern, 0, *contender) for contender in order}
    return [results[contender] for contender in contenders]


def times(args: argparse.Namespace, misses: list[float]) -> None:
    print("Milliseconds a round")
    names = ("stock", "persist", "limit", "reclaim=off", "reclaim=on")
    row("", *names, "over stock", "over limit", "+ syncs", "+ checks", "in all")
    contenders: list[Contender] = [(None, ""), (None, "persist"), (None, "limit"), ("", ""), (RECLAIM, "")]
    for pattern in args.patterns:
        turns = [take_turn(args, pattern, contenders, seed) for seed in range(args.runs)]
        columns = list(zip(*turns, strict=True))
        each = 1000 / args.rounds
        net = [median(r.seconds - r.syncs - r.checks for r in runs) * each for runs in columns]
        if len({result.digest for turn in turns for result in turn}) > 1:
            sys.exit(f"{pattern}: the values differ")
        over_stock, over_limit = net[-1] / net[0], net[-1] / net[2]
        verdicts = [judged(over_stock, TIME_TARGET, []), over_limit]
        if over_stock > TIME_TARGET:
            verdicts[1] = judged(over_limit, LIMIT_SLACK, misses)
        syncs, checks = median(r.syncs for r in columns[-1]) * each, median(r.checks for r in columns[-1]) * each
        row(pattern, *net, *verdicts, syncs, checks, net[-1] + syncs + checks)


def main() -> int:
    if sys.argv[1:2] == ["--work"]:
        work(*json.loads(sys.argv[2]))
        return 0
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("patterns", nargs="*", metavar="PATTERN", help=f"some of {', '.join(PATTERNS)}")
    parser.add_argument("--plugins", type=Path, required=True, help="the folder with the h5jet plugin")
    parser.add_argument("--folder", type=Path, help="where the files go (default: the temporary folder)")
    parser.add_argument("--only", choices=["sizes", "times"])
    for name, default in (("rounds", 100), ("seeds", 5), ("runs", 25)):
        parser.add_argument(f"--{name}", type=int, default=default)
    args = parser.parse_args()
    args.patterns = args.patterns or PATTERNS
    if unknown := set(args.patterns) - set(PATTERNS):
        parser.error(f"unknown pattern: {', '.join(sorted(unknown))}")
    if "HDF5_VOL_CONNECTOR" in os.environ:
        parser.error("unset HDF5_VOL_CONNECTOR: some runs are on stock HDF5")
    misses: list[float] = []
    for table in (sizes, times):
        if args.only in (None, table.__name__):
            table(args, misses)
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
