"""rasterio beside the packages of three_packages.py, on their files. Prints what h5jet served for it."""

import json
import sys

import h5jet
import h5py
import numpy as np

if "enable" in sys.argv:
    h5jet.enable(threads=2)

import netCDF4
import rasterio
import rasterio.shutil
import tables

with h5py.File("h5py.h5") as f:
    DATA = f["x"][...]

before = h5jet.stats()
for name in ('HDF5:"h5py.h5"://x', 'HDF5:"tables.h5"://x', 'NETCDF:"netcdf.nc":x'):
    with rasterio.Env(GDAL_NETCDF_BOTTOMUP="NO"), rasterio.open(name) as source:
        assert np.array_equal(source.read(), DATA), name
with rasterio.open("plane", "w", "MEM", DATA.shape[2], DATA.shape[1], 1, dtype="float32") as plane:
    plane.write(DATA[:1])
    rasterio.shutil.copy(plane, "raster.nc", driver="netCDF", FORMAT="NC4", COMPRESS="DEFLATE", WRITE_BOTTOMUP="NO")
after = h5jet.stats()

with netCDF4.Dataset("raster.nc") as f:
    assert np.array_equal(f["Band1"][...], DATA[0])
with tables.open_file("tables.h5") as f:
    assert np.array_equal(f.root.x[...], DATA)
print(json.dumps({name: after[name] - before[name] for name in ("reads_served", "writes_served")}))
