#!/usr/bin/env python3
"""Time ordinary h5py and netCDF4 programs with and without h5jet, side by side.

    yardstick.py --plugins build/plugins [--runs 5] [WORKLOAD ...]

No workload knows about h5jet. Each run is a fresh process, timed from file
open to file close with the OS page cache warm. The contenders take turns, and
each one's best time counts, since noise on a shared machine only adds time:

    stock   HDF5 with its default settings
    tuned   HDF5 with a 1 GiB chunk cache per dataset, as an expert would set it
    h5jet   default settings, enabled through the environment alone

What a workload returns, and any file it writes (read back by stock HDF5), must
be the same for all three. Exits 1 if a result differs or a target is missed.
Targets are for two cores and an HDF5 built on classic zlib.
"""

import argparse
import hashlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import netCDF4
import numpy as np

GZIP: dict[str, Any] = {"compression": "gzip", "compression_opts": 4, "shuffle": True}
FIELD_CHUNKS = (24, 90, 120)
TUNED_BYTES, TUNED_SLOTS = 1 << 30, 100_003
SIZE_SLACK = 1.02  # a file written through h5jet may be this much larger than stock's


def field(steps: int) -> np.ndarray:
    """A temperature-like grid: smooth, noisy, and rounded as model output is."""
    rng = np.random.default_rng(1)
    y, x = np.linspace(0, 3, 360)[:, None], np.linspace(0, 6, 720)[None, :]
    out = np.empty((steps, 360, 720), "f4")
    for t in range(steps):
        smooth = 280 + 15 * np.sin(x + t / 9) * np.cos(y - t / 17)
        out[t] = np.round((smooth + rng.normal(0, 0.3, smooth.shape)) * 64) / 64
    return out


def events(count: int) -> np.ndarray:
    """A table of detector events with a nested record and an array member."""
    rng = np.random.default_rng(2)
    position = [("x", "f4"), ("y", "f4")]
    out = np.zeros(count, [("id", "i8"), ("energy", "f4"), ("at", position), ("adc", "u2", (6,))])
    out["id"] = np.arange(count)
    out["energy"] = np.round(rng.gamma(2, 40, count), 1)
    out["at"]["x"], out["at"]["y"] = rng.integers(0, 900, (2, count))
    out["adc"] = rng.poisson(30, (count, 6))
    return out


def make_inputs(folder: Path) -> None:
    rng = np.random.default_rng(3)
    grid = field(192)
    with netCDF4.Dataset(folder / "input.nc", "w") as nc:
        for name, size in zip(("time", "lat", "lon"), grid.shape, strict=True):
            nc.createDimension(name, size)
        nc.createVariable("t", "f4", ("time", "lat", "lon"), zlib=True, chunksizes=FIELD_CHUNKS)[:] = grid
    with h5py.File(folder / "partial.h5", "w") as f:
        f.create_dataset("field", data=grid, chunks=FIELD_CHUNKS, **GZIP)
        f.create_dataset("huge_chunks", data=grid[:48], chunks=(16, 360, 720), **GZIP)
        f.create_dataset("raw_chunks", data=grid, chunks=FIELD_CHUNKS)
        f.create_dataset("contiguous", data=grid)
        glow = 0.5 + 20 * np.exp(-np.add.outer(*2 * [np.linspace(-3, 3, 512) ** 2]))
        f.create_dataset("frames", data=rng.poisson(glow, (300, 512, 512)).astype("u2"), chunks=(1, 512, 512), **GZIP)
        f.create_dataset("samples", data=rng.poisson(2, (40_000, 512)).astype("f4"), chunks=(256, 512), **GZIP)
        f.create_dataset("events", data=events(4_000_000), chunks=(16_384,), **GZIP)
        f.create_dataset("small_chunks", data=grid[:96].reshape(-1), chunks=(512,), **GZIP)
    (folder / "partial.h5").rename(folder / "input.h5")


@dataclass(frozen=True)
class Run:
    """Where one timed run finds its files, and whether it tunes HDF5's own cache."""

    folder: Path
    tuned: bool

    def open(self, name: str = "input.h5", mode: str = "r") -> h5py.File:
        cache = {"rdcc_nbytes": TUNED_BYTES, "rdcc_nslots": TUNED_SLOTS} if self.tuned else {}
        return h5py.File(self.folder / name, mode, **cache)

    def create(self) -> h5py.File:
        return self.open("output.h5", "w")


Body = Callable[..., Any]


@dataclass(frozen=True)
class Workload:
    body: Body
    over_stock: float
    over_tuned: float
    prepare: Callable[[], Any] | None


WORKLOADS: dict[str, Workload] = {}


def workload(over_stock: float, over_tuned: float, prepare: Callable[[], Any] | None = None) -> Callable[[Body], Body]:
    """Register a workload with its speed-up targets; `prepare` makes its data, untimed."""

    def register(body: Body) -> Body:
        WORKLOADS[body.__name__] = Workload(body, over_stock, over_tuned, prepare)
        return body

    return register


@workload(5, 5)
def read_all(run: Run) -> Any:
    with run.open() as f:
        return f["field"][...]


@workload(50, 3)
def read_time_slices(run: Run) -> Any:
    with run.open() as f:
        data = f["field"]
        return [data[t] for t in range(48)]


@workload(20, 3.5)
def read_point_series(run: Run) -> Any:
    places = np.random.default_rng(4).integers(0, (360, 720), (150, 2))
    with run.open() as f:
        data = f["field"]
        return [data[:, y, x] for y, x in places]


@workload(4, 4)
def read_frame_stream(run: Run) -> Any:
    with run.open() as f:
        frames = f["frames"]
        return [frames[i].max() for i in range(len(frames))]


@workload(10, 10)
def read_reopened_rows(run: Run) -> Any:
    rows = np.random.default_rng(5).integers(0, 40_000, 1000)
    with run.open() as f:
        return [f["samples"][i] for i in rows]


@workload(5, 5)
def read_reopened_file(run: Run) -> Any:
    def sample(i: int) -> Any:
        with run.open() as f:
            return f["samples"][i]

    return [sample(i) for i in np.random.default_rng(7).integers(0, 8000, 500)]


@workload(20, 2.5)
def read_huge_chunks(run: Run) -> Any:
    with run.open() as f:
        data = f["huge_chunks"]
        return [data[t] for t in range(48)]


@workload(15, 3)
def read_row_batches(run: Run) -> Any:
    rng = np.random.default_rng(6)
    batches = [np.sort(rng.choice(40_000, 256, replace=False)) for _ in range(12)]
    with run.open() as f:
        samples = f["samples"]
        return [samples[batch] for batch in batches]


@workload(8, 3)
def read_record_fields(run: Run) -> Any:
    with run.open() as f:
        table = f["events"]
        return [table.fields(name)[...] for name in ("energy", "at", "adc")]


@workload(4, 4)
def read_as_double(run: Run) -> Any:
    with run.open() as f:
        return f["field"].astype("f8")[:96]


@workload(3, 3)
def read_small_chunks(run: Run) -> Any:
    with run.open() as f:
        return f["small_chunks"][...]


@workload(3, 3)
def read_netcdf_slices(run: Run) -> Any:
    if run.tuned:
        netCDF4.set_chunk_cache(TUNED_BYTES, TUNED_SLOTS)
    with netCDF4.Dataset(run.folder / "input.nc") as nc:
        nc.set_auto_maskandscale(False)
        return [nc["t"][t] for t in range(96)]


@workload(4, 4, prepare=lambda: field(96))
def write_all(run: Run, grid: np.ndarray) -> None:
    with run.create() as f:
        f.create_dataset("field", data=grid, chunks=FIELD_CHUNKS, **GZIP)


@workload(50, 3, prepare=lambda: field(24))
def write_time_slices(run: Run, grid: np.ndarray) -> None:
    with run.create() as f:
        data = f.create_dataset("field", grid.shape, grid.dtype, chunks=FIELD_CHUNKS, **GZIP)
        for t, plane in enumerate(grid):
            data[t] = plane


@workload(3.5, 3.5, prepare=lambda: events(2_000_000))
def write_appended_records(run: Run, table: np.ndarray) -> None:
    with run.create() as f:
        data = f.create_dataset("events", (0,), table.dtype, maxshape=(None,), chunks=(16_384,), **GZIP)
        for start in range(0, len(table), 5000):
            data.resize((start + 5000,))
            data[start:] = table[start : start + 5000]


@workload(2.75, 2.75, prepare=lambda: field(1).reshape(-1, 720))
def write_reopened_rows(run: Run, rows: np.ndarray) -> None:
    with run.create() as f:
        f.create_dataset("log", (0, 720), rows.dtype, maxshape=(None, 720), chunks=(180, 720), **GZIP)
        for i, row in enumerate(rows):
            f["log"].resize(i + 1, axis=0)
            f["log"][i] = row


@workload(0.95, 0.95)
def plain_hot_elements(run: Run) -> Any:
    with run.open() as f:
        samples = f["samples"]
        return np.array([samples[i % 256, i % 509] for i in range(100_000)])


@workload(0.95, 0.95)
def plain_raw_chunks(run: Run) -> Any:
    with run.open() as f:
        return f["raw_chunks"][...]


@workload(0.9, 0.9)
def plain_contiguous(run: Run) -> Any:
    with run.open() as f:
        return f["contiguous"][...]


@workload(0.9, 0.9)
def plain_many_objects(run: Run) -> None:
    with run.create() as f:
        for i in range(3000):
            group = f.create_group(f"g{i}")
            group.attrs["index"] = i
            group["values"] = np.arange(8) + i


def digest(result: Any) -> str:
    sha = hashlib.sha256()
    for part in result if isinstance(result, list) else [result]:
        sha.update(np.ascontiguousarray(part).tobytes())
    return sha.hexdigest()


def digest_file(path: Path) -> str:
    arrays = []
    with h5py.File(path) as f:
        f.visititems(lambda _, item: arrays.append(item[...]) if isinstance(item, h5py.Dataset) else None)
    return digest(arrays)


def run_here(name: str, run: Run) -> None:
    work = WORKLOADS[name]
    data = [work.prepare()] if work.prepare else []
    np.ones(1 << 30, "u1")  # a virtual machine's first touch of a page costs more than most workloads
    start = time.perf_counter()
    result = work.body(run, *data)
    seconds = time.perf_counter() - start
    loaded = "libh5jet" in Path("/proc/self/maps").read_text()
    print(json.dumps({"seconds": seconds, "digest": None if result is None else digest(result), "loaded": loaded}))


def run_apart(name: str, contender: str, folder: Path, plugins: Path | None) -> dict[str, Any]:
    env = dict(os.environ)
    if contender == "h5jet":
        env |= {"HDF5_PLUGIN_PATH": str(plugins), "HDF5_VOL_CONNECTOR": "h5jet"}
    output = folder / "output.h5"
    output.unlink(missing_ok=True)
    command = [sys.executable, sys.argv[0], name, "--data", str(folder), "--child", contender]
    report: dict[str, Any] = json.loads(subprocess.run(command, env=env, stdout=subprocess.PIPE, check=True).stdout)
    if report["loaded"] != (contender == "h5jet"):
        sys.exit(f"{name}: h5jet {'was' if report['loaded'] else 'was not'} loaded in the {contender} run")
    if output.exists():
        report |= {"digest": digest_file(output), "bytes": output.stat().st_size}
    return report


def compare(name: str, folder: Path, plugins: Path | None, runs: int) -> bool:
    """Print one workload's row, and say whether it meets its targets."""
    contenders = ["stock", "tuned"] + ["h5jet"] * (plugins is not None)
    rounds = [{c: run_apart(name, c, folder, plugins) for c in contenders} for _ in range(runs)]
    best = {c: min(r[c]["seconds"] for r in rounds) for c in contenders}
    row = f"{name:24}" + "".join(f"{c} {seconds:7.3f} s  " for c, seconds in best.items())
    faults = ["WRONG RESULT"] * (len({report["digest"] for r in rounds for report in r.values()}) > 1)
    if plugins:
        work = WORKLOADS[name]
        for rival, target in (("stock", work.over_stock), ("tuned", work.over_tuned)):
            ratio = best[rival] / best["h5jet"]
            row += f"{ratio:6.2f}x {rival} (target {target})  "
            faults += [f"SHORT of {rival}"] * (ratio < target)
        row += f"spread {max(r['h5jet']['seconds'] for r in rounds) / best['h5jet']:.2f}  "
        faults += ["LARGER FILE"] * (
            rounds[0]["h5jet"].get("bytes", 0) > SIZE_SLACK * rounds[0]["stock"].get("bytes", 0)
        )
    print(row + ", ".join(faults), flush=True)
    return not faults


def main(description: str | None, inputs: Callable[[Path], None], folder_name: str) -> int:
    """Time the registered workloads. `inputs` fills the data folder, and writes input.h5 last."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help="a name, or the start of one (default: all)")
    parser.add_argument("--plugins", type=Path, help="folder with the h5jet plugin (default: time the rivals only)")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument(
        "--data", type=Path, default=Path(tempfile.gettempdir(), folder_name), help="where inputs are kept"
    )
    parser.add_argument("--child", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.child:
        run_here(args.names[0], Run(args.data, args.child == "tuned"))
        return 0
    if "HDF5_VOL_CONNECTOR" in os.environ:
        parser.error("unset HDF5_VOL_CONNECTOR: results are checked with stock HDF5")
    names = [name for name in WORKLOADS if name.startswith(tuple(args.names or [""]))]
    if not names:
        parser.error(f"no such workload; choose from {', '.join(WORKLOADS)}")
    if not (args.data / "input.h5").exists():
        args.data.mkdir(parents=True, exist_ok=True)
        inputs(args.data)
    print(f"HDF5 {h5py.version.hdf5_version}, {len(os.sched_getaffinity(0))} cores, best of {args.runs}")
    plugins = args.plugins and args.plugins.resolve()
    short = [name for name in names if not compare(name, args.data, plugins, args.runs)]
    verdict = "meet their targets" if plugins else "agree"
    print(f"{len(names) - len(short)} of {len(names)} {verdict}" + (f"; short: {' '.join(short)}" if short else ""))
    return 1 if short else 0


if __name__ == "__main__":
    sys.exit(main(__doc__, make_inputs, "h5jet-yardstick"))
