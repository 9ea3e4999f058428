"""h5py, netCDF4 and PyTables in one process. `write` prints what h5jet served for each; `check` reads the files."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import h5jet
import h5py
import numpy as np

if "enable" in sys.argv:
    h5jet.enable(threads=2)  # after one library has started, and before the others

import netCDF4
import tables

DATA = np.random.default_rng(0).integers(0, 2000, (48, 128, 256)).astype("f4")
CHUNKS = (4, 64, 128)


def fill(array):
    for step, plane in enumerate(DATA):
        array[step] = plane


def write_h5py():
    with h5py.File("h5py.h5", "w") as f:
        fill(f.create_dataset("x", DATA.shape, "f4", chunks=CHUNKS, compression="gzip", shuffle=True))


def write_netcdf():
    with netCDF4.Dataset("netcdf.nc", "w") as f:
        names = [f.createDimension(name, size).name for name, size in zip("tyz", DATA.shape, strict=True)]
        fill(f.createVariable("x", "f4", names, compression="zlib", chunksizes=CHUNKS))
        fill(f.createVariable("plugin", "f4", names, compression="zstd", chunksizes=CHUNKS))


def write_tables():
    with tables.open_file("tables.h5", "w") as f:
        filters = tables.Filters(complevel=4, complib="zlib")
        fill(f.create_carray("/", "x", tables.Float32Atom(), DATA.shape, filters=filters, chunkshape=CHUNKS))


def check_h5py():
    with h5py.File("h5py.h5") as f:
        assert np.array_equal(f["x"][...], DATA)


def check_netcdf():
    with netCDF4.Dataset("netcdf.nc") as f:
        assert f["plugin"].filters()["zstd"]
        assert np.array_equal(f["x"][...], DATA) and np.array_equal(f["plugin"][...], DATA)


def check_tables():
    with tables.open_file("tables.h5") as f:
        assert np.array_equal(f.root.x[...], DATA)


PACKAGES = {
    "h5py": (write_h5py, check_h5py),
    "netCDF4": (write_netcdf, check_netcdf),
    "tables": (write_tables, check_tables),
}


def counted(*steps):
    before = h5jet.stats()
    for step in steps:
        step()
    after = h5jet.stats()
    assert after["reads_native"] == after["writes_native"] == 0, after["native_reasons"]
    return {name: after[name] - before[name] for name in ("reads_served", "writes_served")}


def write_in_two_threads(first, second):
    with ThreadPoolExecutor(2) as pool:
        for job in [pool.submit(PACKAGES[name][0]) for name in (first, second)]:
            job.result()
    for name in (first, second):
        PACKAGES[name][1]()


if sys.argv[1] == "write":
    served = {name: counted(*steps) for name, steps in PACKAGES.items()}
    for pair in [("h5py", "netCDF4"), ("netCDF4", "tables"), ("tables", "h5py")]:
        together = counted(lambda pair=pair: write_in_two_threads(*pair))
        assert together["writes_served"] == sum(served[name]["writes_served"] for name in pair)
    print(json.dumps(served))
else:
    assert h5jet.stats() == {}
    for _, check in PACKAGES.values():
        check()
    print("right")
