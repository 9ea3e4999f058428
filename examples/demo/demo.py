"""Run reader.py with and without h5jet, and compare the times and the bytes. Then updater.py, and the sizes."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import h5py
import numpy as np

import reader
import updater


def generate(path: Path) -> None:
    """Four days of hourly temperatures on a half-degree grid."""
    rng = np.random.default_rng(0)
    hour, latitude, longitude = np.ix_(np.arange(96), np.arange(-90, 90, 0.5), np.arange(0, 360, 0.5))
    kelvin = 255 + 45 * np.cos(np.radians(latitude)) + 5 * np.sin(np.radians(longitude + 15 * hour))
    values = np.round((kelvin + rng.normal(0, 0.3, kelvin.shape)) * 64).astype("f4") / 64
    with h5py.File(path, "w") as file:
        file.create_dataset("temperature", data=values, chunks=(24, 90, 120), compression="gzip", shuffle=True)


def why_unusable(path: Path) -> str | None:
    try:
        with path.open("rb") as stream:
            if stream.read(3) == b"CDF":
                return "a classic netCDF file is not HDF5; `nccopy -k nc4 -d 4 IN OUT` converts and compresses it"
        if not h5py.is_hdf5(path):
            return "not an HDF5 or netCDF-4 file"
        with h5py.File(path) as file:
            if not reader.compressed_datasets(file):
                return "no compressed dataset of fixed-size elements; `h5repack -f GZIP=4 IN OUT` compresses a file"
    except (OSError, RuntimeError) as error:
        return getattr(error, "strerror", None) or str(error)
    return None


def run_reader(path: Path, variables: dict[str, str]) -> Any:
    command = [sys.executable, reader.__file__, str(path)]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"demo: reading {path} {'with' if variables else 'without'} h5jet failed: {done.stderr.strip()}")
    return json.loads(done.stdout)


def compare_updates(folder: Path, switch: dict[str, str]) -> None:
    print(
        f"\nRunning {os.path.relpath(updater.__file__)}, which replaces a dataset {updater.ROUNDS} times\n", flush=True
    )
    for label, variables in (("stock HDF5", {}), ("reclaim=on", switch | {"H5JET_OPTIONS": "reclaim=on"})):
        path = folder / f"{label}.h5"
        live = int(subprocess.check_output([sys.executable, updater.__file__, path], env=os.environ | variables))
        size, on_disk = path.stat().st_size / 1e6, path.stat().st_blocks * 512 / 1e6
        print(f"  {label}  {size:5.1f} MB file, {on_disk:5.1f} MB on disk, for {live / 1e6:.1f} MB of data")


def compare(path: Path, switch: dict[str, str], report: Path) -> int:
    print(f"Running {os.path.relpath(reader.__file__)} on {path}, first as it is and then with")
    print("  " + " ".join(f"{name}={value}" for name, value in switch.items()), end="\n\n", flush=True)
    # Each runs twice and its better time counts, so that neither pays for a cold page cache.
    turns = [(run_reader(path, {}), run_reader(path, switch | {"H5JET_OPTIONS": f"stats={report}"})) for _ in range(2)]
    stock, jet = (min(run["seconds"] for run in runs) for runs in zip(*turns, strict=True))
    print(f"  stock HDF5  {stock:7.3f} s")
    print(f"  with h5jet  {jet:7.3f} s   {stock / jet:.1f} times the speed\n")

    print("h5jet's statistics:")
    for name, value in json.loads(report.read_text()).items():
        print(f"  {name:20}{value:,}" if isinstance(value, int) else f"  {name:20}{json.dumps(value)}")

    if len({run["sha256"] for turn in turns for run in turn}) > 1:
        print("\nTHE BYTES DIFFER. This is a bug in h5jet.")
        return 1
    result = turns[0][0]
    print(f"\nThe bytes are equal: {result['bytes']:,} read, SHA-256 {result['sha256'][:16]}...")
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, help="an HDF5 or netCDF-4 file (default: generate one)")
    parser.add_argument("--plugins", type=Path, required=True, help="the folder with the h5jet plugin")
    args = parser.parse_args()
    if "HDF5_VOL_CONNECTOR" in os.environ:
        parser.error("unset HDF5_VOL_CONNECTOR: the first run is on stock HDF5")
    if not any(args.plugins.glob("libh5jet*.so")):
        parser.error(f"no h5jet plugin in {args.plugins}")
    with tempfile.TemporaryDirectory() as folder:
        path = args.file.expanduser() if args.file else Path(folder, "temperature.h5")
        if not args.file:
            generate(path)
        elif problem := why_unusable(path):
            sys.exit(f"demo: {path}: {problem}")
        switch = {"HDF5_PLUGIN_PATH": str(args.plugins.resolve()), "HDF5_VOL_CONNECTOR": "h5jet"}
        status = compare(path, switch, Path(folder, "stats.json"))
        compare_updates(Path(folder), switch)
        return status


if __name__ == "__main__":
    sys.exit(main())
