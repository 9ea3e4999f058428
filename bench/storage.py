#!/usr/bin/env python3
"""Time the slow_ programs of twins.py against stock HDF5 on other storage.

    storage.py --plugins build/plugins [--runs 3] [STORAGE ...]

A STORAGE is `disk`, which is the data folder's own with a cold page cache, or the milliseconds that slowfs.c takes for
each request. Exits 1 if values differ, or if h5jet takes more than 1.1 times stock's time.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import twins


@contextmanager
def cold_disk() -> Iterator[None]:
    os.sync()  # the kernel keeps dirty pages
    Path("counters").write_bytes(bytes(16))
    if Path("slow").is_dir():
        Path("slow").rmdir()
    Path("slow").symlink_to(".")
    try:
        yield
    finally:
        Path("slow").unlink()


def compare(name: str, plugins: Path, runs: int) -> bool:
    """Print one row, and say whether it holds. Stock runs once if it takes over 3 s."""
    stock, jet = [twins.run_apart(name, "stock", plugins)], [twins.run_apart(name, "h5jet", plugins)]
    for _ in range(runs - 1):
        stock += [twins.run_apart(name, "stock", plugins)] if stock[0]["seconds"] < 3 else []
        jet.append(twins.run_apart(name, "h5jet", plugins))
    before, after = (min(report["seconds"] for report in reports) for reports in (stock, jet))
    faults = ["WRONG RESULT"] * (len({report["digest"] for report in stock + jet}) > 1)
    faults += ["SLOWER than stock"] * (after > 1.1 * before)
    print(f"  {name:23} stock {before:7.3f} s  h5jet {after:6.3f} s  {before / after:6.2f}x  {', '.join(faults)}")
    return not faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("storages", nargs="*", metavar="STORAGE", default=["disk", "0.5", "50"])
    parser.add_argument("--plugins", type=Path, required=True, help="folder with the h5jet plugin")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--data", type=Path, default=Path(tempfile.gettempdir(), "h5jet-twins"), help="inputs' folder")
    args = parser.parse_args()
    plugins = args.plugins.resolve()
    args.data.mkdir(parents=True, exist_ok=True)
    os.chdir(args.data)
    if not Path("input.h5").exists():
        twins.make_inputs(Path())
    holds = True
    for storage in args.storages:
        print("Cold disk" if storage == "disk" else f"{storage} ms a request", flush=True)
        with cold_disk() if storage == "disk" else twins.slow_mirror(float(storage) / 1e3):
            for name in (name for name, row in twins.ROWS.items() if row.slow_file):
                holds &= compare(name, plugins, args.runs)
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())
