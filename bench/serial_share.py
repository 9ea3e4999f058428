#!/usr/bin/env python3
"""Measure the share of a large read and a large write that only the calling thread can do.

    serial_share.py --plugins build/plugins [--runs 5]

With threads=1, the serial share is the workload's time less the time inside h5jet's tasks. The speed-ups for more
cores are a projection by Amdahl's law, which knows nothing of memory or disk bandwidth.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import yardstick

CORES = (2, 8, 64)


def measure(name: str, plugins: Path, folder: Path) -> tuple[float, float]:
    """The workload's seconds, and those of them that are serial."""
    stats = folder / "stats.json"
    options = f"threads=1,stats={stats}"
    env = os.environ | {"HDF5_PLUGIN_PATH": str(plugins), "HDF5_VOL_CONNECTOR": "h5jet", "H5JET_OPTIONS": options}
    (folder / "output.h5").unlink(missing_ok=True)
    command = [sys.executable, yardstick.__file__, name, "--data", str(folder), "--child", "h5jet"]
    seconds = json.loads(subprocess.run(command, env=env, stdout=subprocess.PIPE, check=True).stdout)["seconds"]
    return seconds, seconds - json.loads(stats.read_text())["task_microseconds"] / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--plugins", type=Path, default=Path("build/plugins"))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--data", type=Path, default=Path(tempfile.gettempdir(), "h5jet-yardstick"))
    args = parser.parse_args()
    if not (args.data / "input.h5").exists():
        args.data.mkdir(parents=True, exist_ok=True)
        yardstick.make_inputs(args.data)
    for name in ("read_all", "write_all"):
        seconds, serial = min(measure(name, args.plugins.resolve(), args.data) for _ in range(args.runs))
        share = serial / seconds
        projection = ", ".join(f"{1 / (share + (1 - share) / cores):.1f}x on {cores}" for cores in CORES)
        print(f"{name:10} {seconds:.3f} s on one thread, {share:.1%} serial; projection: {projection} cores")


if __name__ == "__main__":
    main()
