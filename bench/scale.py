#!/usr/bin/env python3
"""Show that time grows in proportion to the work, and that memory stays within the budget.

    scale.py --plugins build/plugins [--clock wall] [--no-stock] [WORKLOAD ...]

Each workload runs in a fresh process at a tenth of its size and at its full size, on stock HDF5 and through h5jet.
Its growth is the second time over the first, so 10 is in proportion. Exits 1 if a value is wrong, h5jet leaves a
filtered dataset to HDF5, or h5jet's growth or memory is over its limit.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scale_workloads import WORKLOADS, slab

MIB = 1 << 20
CLOCKS = {"cpu": time.process_time, "wall": time.perf_counter}
GROWTH_SLACK = 1.5  # over 10, or over stock's growth where HDF5 or h5py is itself worse than in proportion
OUTSIDE_BUDGET_MIB = 16  # the plugin's code, and the threads' stacks and codec contexts


@dataclass(frozen=True)
class Measure:
    seconds: float
    rss_mib: float
    stats: dict[str, Any]


def run_here(name: str, folder: Path, count: int, clock: str) -> None:
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    if name.startswith("data_"):
        slab()
    start = CLOCKS[clock]()
    WORKLOADS[name].body(folder, count)
    seconds = CLOCKS[clock]() - start
    # Unlike ru_maxrss, this peak is not inherited.
    peak_kib = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    print(json.dumps([seconds, peak_kib / 1024]))


def run_apart(name: str, folder: Path, count: int, with_h5jet: bool, args: argparse.Namespace) -> Measure:
    folder = folder / f"{'h5jet' if with_h5jet else 'stock'}-{count}"
    folder.mkdir(exist_ok=True)
    report = folder / "stats.json"
    report.unlink(missing_ok=True)
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    if with_h5jet:
        env |= {"HDF5_PLUGIN_PATH": str(args.plugins.resolve()), "HDF5_VOL_CONNECTOR": "h5jet"}
        env |= {"H5JET_OPTIONS": f"budget={args.budget}MiB,strict=on,stats={report}"}
    command = [sys.executable, __file__, name, "--clock", args.clock, "--child", str(folder), str(count)]
    seconds, rss_mib = json.loads(subprocess.run(command, env=env, stdout=subprocess.PIPE, check=True).stdout)
    return Measure(seconds, rss_mib, json.loads(report.read_text()) if with_h5jet else {})


def faults_of(h5jet: list[Measure], stock: list[Measure], budget_mib: int) -> list[str]:
    stock_growth = stock[1].seconds / stock[0].seconds if stock else 0
    reasons = {reason for m in h5jet for reason, count in m.stats["native_reasons"].items() if count}
    faults = {
        "NOT SERVED": reasons - {"not_chunked", "virtual_dataset"}
        or any(m.stats["reads_served"] + m.stats["writes_served"] == 0 for m in h5jet),
        "OUT OF PROPORTION": h5jet[1].seconds / h5jet[0].seconds > GROWTH_SLACK * max(10, stock_growth),
        "OVER BUDGET": any(m.stats["peak_bytes"] > budget_mib * MIB for m in h5jet),
        "RSS TOO HIGH": any(
            ours.rss_mib > theirs.rss_mib + budget_mib + OUTSIDE_BUDGET_MIB
            for ours, theirs in zip(h5jet, stock, strict=False)
        ),
    }
    return [fault for fault, found in faults.items() if found]


def columns(measures: list[Measure]) -> str:
    tenth, full = measures
    return f"{full.seconds:7.2f} s {full.seconds / tenth.seconds:5.1f}x  RSS {tenth.rss_mib:4.0f} {full.rss_mib:4.0f}"


def compare(name: str, folder: Path, args: argparse.Namespace) -> bool:
    """Print one workload's row, and say whether it is within its limits."""
    counts = (WORKLOADS[name].full_count // 10, WORKLOADS[name].full_count)
    stock = [] if args.no_stock else [run_apart(name, folder, count, False, args) for count in counts]
    h5jet = [run_apart(name, folder, count, True, args) for count in counts]
    faults = faults_of(h5jet, stock, args.budget)
    peaks = " ".join(f"{m.stats['peak_bytes'] / MIB:3.0f}" for m in h5jet)
    row = f"{name:20} h5jet {columns(h5jet)}  peak {peaks}" + (f"  | stock {columns(stock)}" if stock else "")
    print(row, *faults, sep="  ", flush=True)
    return not faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help="a name, or the start of one (default: all)")
    parser.add_argument("--plugins", type=Path, default=Path("build/plugins"), help="folder with the h5jet plugin")
    parser.add_argument("--budget", type=int, default=64, help="in MiB; the default is small enough to be reached")
    parser.add_argument("--clock", choices=CLOCKS, default="cpu", help="cpu (the default) adds up all threads")
    parser.add_argument("--no-stock", action="store_true", help="leave out stock HDF5, which takes most of the time")
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.child:
        run_here(args.names[0], Path(args.child[0]), int(args.child[1]), args.clock)
        return 0
    if "HDF5_VOL_CONNECTOR" in os.environ:
        parser.error("unset HDF5_VOL_CONNECTOR: the comparison is with stock HDF5")
    asked = [name for name in WORKLOADS if name.startswith(tuple(args.names or [""]))]
    if not asked:
        parser.error(f"no such workload; choose from {', '.join(WORKLOADS)}")
    names = [name for name in WORKLOADS if any(name in (other, WORKLOADS[other].needs) for other in asked)]
    print(f"{args.clock} time at full size and its growth from a tenth; MiB at both sizes, budget {args.budget}")
    with tempfile.TemporaryDirectory(prefix="h5jet-scale-") as folder:
        over = [name for name in names if not compare(name, Path(folder), args)]
    print(f"{len(names) - len(over)} of {len(names)} within their limits")
    return 1 if over else 0


if __name__ == "__main__":
    sys.exit(main())
