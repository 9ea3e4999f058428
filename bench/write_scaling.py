"""Show that writing more than the budget takes time in proportion to the data."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np

BUDGET_MIB = 32
PLUGINS = Path(__file__).resolve().parents[1] / "build" / "plugins"


def seconds_per_mib(path: Path, mib: int, rows: int) -> float:
    """Write `rows` of the 256 rows of each 1 MiB chunk."""
    block = np.random.default_rng(0).integers(0, 2000, (rows, 1024), dtype="i4")
    started = time.perf_counter()
    with h5py.File(path, "w") as f:
        dataset = f.create_dataset("x", (mib * 256, 1024), "i4", chunks=(256, 1024), compression="gzip", shuffle=True)
        for start in range(0, mib * 256, 256):
            dataset[start : start + rows] = block
    seconds = time.perf_counter() - started
    path.unlink()
    return seconds / mib


def measure() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name, rows in {"finished": 256, "unfinished": 255}.items():
            few, many = (
                min(seconds_per_mib(Path(folder, "a.h5"), mib, rows) for _ in range(2))
                for mib in (BUDGET_MIB * 5 // 2, BUDGET_MIB * 10)
            )
            print(f"{name} chunks: a byte of 10 budgets takes {many / few:.2f} times as long as one of 2.5")


if __name__ == "__main__":
    if os.environ.get("HDF5_VOL_CONNECTOR") == "h5jet":
        measure()
    else:
        switch = {"HDF5_PLUGIN_PATH": str(PLUGINS), "HDF5_VOL_CONNECTOR": "h5jet"}
        options = {"H5JET_OPTIONS": f"budget={BUDGET_MIB}MiB"}
        subprocess.run([sys.executable, __file__], env={**os.environ, **switch, **options}, check=True)
