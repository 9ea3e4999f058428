#!/usr/bin/env python3
"""Time an xarray reduction on Dask over compressed netCDF files, with and without h5jet.

    dask_reduction.py --command build/bin/h5jet [--runs 3] [threads | distributed]

Each run is a fresh process, timed from opening the files to the result, after Dask has started and with the OS page
cache warm. The contenders take turns, and each one's best time counts. Exits 1 if the results differ or h5jet is not
twice as fast.
"""

import argparse
import contextlib
import hashlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import dask.array
import distributed
import xarray

from yardstick import FIELD_CHUNKS, field

FILES, STEPS_EACH = 4, 96
TARGET = 2.0
SCHEDULERS = ["threads", "distributed"]


def make_inputs(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    grid = field(STEPS_EACH)
    encoding = {"t2m": {"zlib": True, "complevel": 4, "shuffle": True, "chunksizes": FIELD_CHUNKS}}
    for part in range(FILES):
        times = range(part * STEPS_EACH, (part + 1) * STEPS_EACH)
        dataset = xarray.Dataset({"t2m": (("time", "lat", "lon"), grid + part)}, {"time": times})
        dataset.to_netcdf(folder / f"{part}.nc", encoding=encoding)


def warm_up() -> None:
    """Leaves imports out of the time."""
    xarray.backends.list_engines()
    xarray.DataArray(dask.array.ones(4)).mean().compute(scheduler="synchronous")


def reduce(scheduler: str, folder: Path) -> dict[str, Any]:
    with contextlib.ExitStack() as stack:
        if scheduler == "distributed":
            cluster: Any = distributed.LocalCluster(  # type: ignore[no-untyped-call]
                n_workers=2,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            )
            stack.enter_context(stack.enter_context(cluster).get_client()).run(warm_up)
        warm_up()
        started = time.perf_counter()
        with xarray.open_mfdataset(sorted(folder.glob("*.nc")), chunks={"time": 24, "lat": -1, "lon": -1}) as dataset:
            values = dataset.t2m.mean("time").to_numpy()
        return {"seconds": time.perf_counter() - started, "digest": hashlib.sha256(values.tobytes()).hexdigest()}


def compare(command: Path, scheduler: str, folder: Path, runs: int) -> bool:
    variables = {name: value for name, value in os.environ.items() if not name.startswith(("HDF5_", "H5JET_"))}
    job = [sys.executable, __file__, "--inputs", str(folder), scheduler]
    results: dict[str, list[dict[str, Any]]] = {"stock": [], "h5jet": []}
    for _ in range(runs):
        for name, launcher in (("stock", []), ("h5jet", [str(command), "run", "--"])):
            results[name].append(json.loads(subprocess.check_output([*launcher, *job], env=variables)))
    stock, jet = (min(run["seconds"] for run in results[name]) for name in ("stock", "h5jet"))
    equal = len({run["digest"] for side in results.values() for run in side}) == 1
    verdict = "DIFFERENT" if not equal else "ok" if stock / jet >= TARGET else "missed"
    print(f"{scheduler:12} stock {stock:.2f} s  h5jet {jet:.2f} s  {stock / jet:.2f}x (target {TARGET}x)  {verdict}")
    return verdict == "ok"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("schedulers", nargs="*", choices=SCHEDULERS, metavar="SCHEDULER")
    parser.add_argument("--command", type=Path, help="the h5jet command; without it, time one run as it is")
    parser.add_argument("--inputs", type=Path, help="where to keep the input files between runs")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    schedulers = arguments.schedulers or SCHEDULERS
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.inputs or Path(scratch)
        if not (folder / f"{FILES - 1}.nc").exists():
            make_inputs(folder)
        if arguments.command is None:
            print(json.dumps(reduce(schedulers[0], folder)))
            return 0
        verdicts = [compare(arguments.command, scheduler, folder, arguments.runs) for scheduler in schedulers]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
