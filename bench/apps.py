#!/usr/bin/env python3
"""Time whole jobs of real applications with and without h5jet.

    apps.py --command build/bin/h5jet [--runs 3] [JOB ...]

A job is timed from the start of its process to its end, imports included. The two sides take turns, and each one's best
time counts; the spread is its worst over its best. Exits 1 if results differ, or if h5jet is slower than stock.
"""

import argparse
import hashlib
import os
import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from app_jobs import JOBS, MAKERS

RESULT = Path("result.pickle")


def digest(parts: list[Any]) -> str:
    """Of arrays, and of the datasets in files, which stock HDF5 reads here."""
    sha = hashlib.sha256()

    def add(values: Any) -> None:
        values = np.asarray(values)
        sha.update(repr(values.tolist()).encode() if values.dtype.hasobject else values.tobytes())

    for part in parts:
        if not isinstance(part, Path):
            add(part)
            continue
        with h5py.File(part) as f:
            f.visititems(lambda _, member: add(member[()]) if isinstance(member, h5py.Dataset) else None)
        part.unlink()
    return sha.hexdigest()


def run(name: str, launcher: list[str]) -> tuple[float, str]:
    start = time.perf_counter()
    subprocess.run([*launcher, sys.executable, str(SCRIPT), "--child", name], check=True)
    return time.perf_counter() - start, digest(pickle.loads(RESULT.read_bytes()))


def compare(name: str, command: Path, runs: int) -> bool:
    turns = [(run(name, []), run(name, [str(command), "run", "--"])) for _ in range(runs)]
    stock, jet = ([turn[side][0] for turn in turns] for side in range(2))
    faults = ["WRONG RESULT"] * (len({result for turn in turns for _, result in turn}) > 1)
    faults += ["SLOWER than stock"] * (min(jet) > min(stock))
    times = "  ".join(
        f"{side} {min(each):6.2f} s (spread {max(each) / min(each):.2f})"
        for side, each in (("stock", stock), ("h5jet", jet))
    )
    print(f"{name:16} {times}  {min(stock) / min(jet):5.2f}x stock's speed  {', '.join(faults)}", flush=True)
    return not faults


def main() -> int:
    if sys.argv[1:2] == ["--child"]:
        RESULT.write_bytes(pickle.dumps(JOBS[sys.argv[2]]()))
        return 0
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="JOB", help=f"some of {', '.join(JOBS)}")
    parser.add_argument("--command", type=Path, required=True, help="the h5jet command")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--data", type=Path, default=Path(tempfile.gettempdir(), "h5jet-apps"), help="inputs' folder")
    args = parser.parse_args()
    if unknown := set(args.names) - set(JOBS):
        parser.error(f"unknown job: {', '.join(sorted(unknown))}")
    if "HDF5_VOL_CONNECTOR" in os.environ:
        parser.error("unset HDF5_VOL_CONNECTOR: half of the runs are on stock HDF5")
    command = args.command.resolve()
    args.data.mkdir(parents=True, exist_ok=True)
    os.chdir(args.data)
    if not Path("complete").exists():
        for make in MAKERS:
            make(Path())
        Path("complete").touch()
    short = [name for name in args.names or JOBS if not compare(name, command, args.runs)]
    return 1 if short else 0


SCRIPT = Path(__file__).resolve()

if __name__ == "__main__":
    sys.exit(main())
