#!/usr/bin/env python3
"""Time the yardstick's workloads on h5jet, on other array libraries, and at the limit.

    peers.py --plugins build/plugins --limit build/bench/limit [--runs 3] [WORKLOAD ...]

The method is that of yardstick.py. Each peer runs the same workload on the same
arrays and chunks, and must give the same result. The limit is the bare codec and
one copy on all cores; for read_reopened_file, also stock HDF5's opens and closes,
and its reads of the stored bytes, which another process may have changed.
Exits 1 if a peer is ahead, or the limit more than 15% away.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.random import default_rng  # numpy would load it inside the timed part, except where a peer already has

import yardstick

PEER_NAMES = ("tensorstore", "zarr", "hidefix")
LIMIT_SLACK = 1.15
LIMIT_ARGUMENTS = {
    "read_all": ("read", "field", 192),
    "write_all": ("write", "field", 96),
    "read_reopened_file": ("read", "samples", 8000),
}
NO_PEER = ("read_record_fields",)  # none of them reads records with nested or array members


def read_netcdf_slices(run: Any) -> Any:
    """The netCDF file holds the same array as `field`, in the same chunks."""
    with run.open() as f:
        data = f["field"]
        return [data[t] for t in range(96)]


class HollowRun(yardstick.Run):
    """Finds no chunk stored, which leaves what no connector can take out of a workload."""

    def open(self, name: str = "hollow.h5", mode: str = "r") -> h5py.File:
        return super().open(name, mode)


def make_hollow(folder: Path) -> None:
    with h5py.File(folder / "input.h5") as full, h5py.File(folder / "hollow.h5", "w") as hollow:
        hollow.create_dataset_like("samples", full["samples"])


def time_stored_reads(run: yardstick.Run) -> float:
    seconds = 0.0
    for row in default_rng(7).integers(0, 8000, 500):
        with run.open() as f:
            samples = f["samples"]
            offset, dataset = (int(row - row % samples.chunks[0]), 0), samples.id
            start = time.perf_counter()
            dataset.read_direct_chunk(offset)
            seconds += time.perf_counter() - start
    return seconds


def run_peer_here(name: str, peer: str, folder: Path) -> None:
    import peer_stores

    work = yardstick.WORKLOADS[name]
    body = read_netcdf_slices if name == "read_netcdf_slices" else work.body
    data = [work.prepare()] if work.prepare else []
    output = folder / "output.zarr"
    shutil.rmtree(output, ignore_errors=True)
    np.ones(1 << 30, "u1")
    start = time.perf_counter()
    try:
        result = body(peer_stores.PEERS[peer](folder), *data)
    except peer_stores.CannotRun:
        print("null")
        return
    seconds = time.perf_counter() - start
    if result is None:
        written = peer_stores.Zarr(folder).create()
        result = [written[array.name][...] for array in sorted(output.iterdir())]
    print(json.dumps({"seconds": seconds, "digest": yardstick.digest(result)}))


def run_apart(name: str, contender: str, args: argparse.Namespace) -> Any:
    if contender == "h5jet":
        return yardstick.run_apart(name, contender, args.data, args.plugins.resolve())
    if contender == "limit":
        parts = ["codec", "opens", "stored"] if name == "read_reopened_file" else ["codec"]
        seconds = {part: run_apart(name, part, args)["seconds"] for part in parts}
        return {"seconds": sum(seconds.values()), "opens": seconds.get("opens")}
    if contender == "codec":
        mode, dataset, steps = LIMIT_ARGUMENTS[name]
        target = [args.data / "output.bin"] if mode == "write" else []
        command = [args.limit, mode, args.data / "input.h5", dataset, str(steps), *target]
    else:
        command = [sys.executable, __file__, name, "--data", args.data, "--child", contender]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def compare(name: str, args: argparse.Namespace) -> bool:
    contenders = ["h5jet", *(() if name in NO_PEER else PEER_NAMES)] + ["limit"] * (name in LIMIT_ARGUMENTS)
    best: dict[str, float] = {}
    digests = set()
    for _ in range(args.runs):
        for contender in list(contenders):
            report = run_apart(name, contender, args)
            if report is None:
                contenders.remove(contender)
                continue
            best[contender] = min(report["seconds"], best.get(contender, report["seconds"]))
            if opens := report.get("opens"):
                best["opens"] = min(opens, best.get("opens", opens))
            digests |= {report["digest"]} if report.get("digest") else set()
            if report["seconds"] > 5 * best["h5jet"]:  # more runs would not change the verdict
                contenders.remove(contender)
    ours = best.pop("h5jet")
    faults = ["WRONG RESULT"] * (len(digests) > 1)
    allowed = {c: seconds * (LIMIT_SLACK if c == "limit" else 1) for c, seconds in best.items() if c != "opens"}
    faults += [f"BEHIND {c}" for c, seconds in allowed.items() if ours > seconds]
    columns = "".join(f"{c} {seconds / ours:6.2f}x  " for c, seconds in best.items())
    print(f"{name:24}h5jet {ours:6.3f} s  {columns}{', '.join(faults)}", flush=True)
    return not faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help="a name, or the start of one (default: all)")
    parser.add_argument("--plugins", type=Path, default=Path("build/plugins"))
    parser.add_argument("--limit", type=Path, default=Path("build/bench/limit"))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--data", type=Path, default=Path(tempfile.gettempdir(), "h5jet-yardstick"))
    parser.add_argument("--child", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.child in PEER_NAMES:
        run_peer_here(args.names[0], args.child, args.data)
        return 0
    if args.child == "stored":
        print(json.dumps({"seconds": time_stored_reads(yardstick.Run(args.data, tuned=False))}))
        return 0
    if args.child:
        run = HollowRun if args.child == "opens" else yardstick.Run
        yardstick.run_here(args.names[0], run(args.data, tuned=False))
        return 0

    import peer_stores

    names = [name for name in yardstick.WORKLOADS if name.startswith(tuple(args.names or [""]))]
    names = [name for name in names if name.startswith(("read_", "write_"))]
    if not names:
        parser.error("no such read_ or write_ workload")
    args.data.mkdir(parents=True, exist_ok=True)
    if not (args.data / "input.h5").exists():
        yardstick.make_inputs(args.data)
    make_hollow(args.data)
    if not (args.data / "input.zarr").exists():
        shutil.rmtree(args.data / "partial.zarr", ignore_errors=True)
        peer_stores.copy_inputs(args.data)
    print(f"Each contender's time over h5jet's, best of {args.runs}")
    behind = [name for name in names if not compare(name, args)]
    return 1 if behind else 0


if __name__ == "__main__":
    sys.exit(main())
