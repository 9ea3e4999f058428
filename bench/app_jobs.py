"""Whole jobs as people write them, and the data that they run on. Each returns the arrays that are its result."""

import multiprocessing
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from twins import GZIP, waves

Result = list[Any]
MONTHS, MODULES, SAMPLES = 6, 8, 6000


def make_climate(folder: Path) -> None:
    import pandas
    import xarray

    for month in range(MONTHS):
        times = pandas.date_range("2020-01-01", periods=120, freq="6h") + pandas.Timedelta(days=30 * month)
        fields = {name: (("time", "y", "x"), waves((120, 180, 360), month + i)) for i, name in enumerate(("t", "p"))}
        encoding = {name: {"zlib": True, "complevel": 4, "chunksizes": (24, 90, 90)} for name in fields}
        xarray.Dataset(fields, {"time": times}).to_netcdf(folder / f"month{month}.nc", encoding=encoding)


def make_cells(folder: Path) -> None:
    import anndata
    import pandas
    import scipy.sparse

    rng = np.random.default_rng(0)
    counts = scipy.sparse.vstack(
        [scipy.sparse.csr_matrix(rng.poisson(0.1, (5000, 2000)), dtype="f4") for _ in range(12)]
    )
    names = pandas.Index([f"AAACCTGAG{i:09}-1" for i in range(counts.shape[0])], dtype=object)
    cells = pandas.DataFrame({"depth": rng.random(len(names))}, index=names)
    anndata.AnnData(counts.tocsr(), cells).write_h5ad(folder / "cells.h5ad", compression="gzip")


def make_table(folder: Path) -> None:
    import pandas

    frame = pandas.DataFrame(waves((6, 2_000_000)).T, columns=list("abcdef"))
    frame.to_hdf(
        folder / "table.h5", key="t", format="table", complib="zlib", complevel=4, data_columns=["a"], index=False
    )


def make_detector(folder: Path) -> None:
    rng = np.random.default_rng(0)
    layout = h5py.VirtualLayout((100, MODULES, 256, 512), "u2")
    for i in range(MODULES):
        with h5py.File(folder / f"module{i}.h5", "w") as f:
            f.create_dataset("x", data=rng.poisson(3, (100, 256, 512)).astype("u2"), chunks=(1, 256, 512), **GZIP)
        layout[:, i] = h5py.VirtualSource(f"module{i}.h5", "x", (100, 256, 512))
    with h5py.File(folder / "detector.h5", "w") as f:
        f.create_virtual_dataset("frames", layout)


def make_samples(folder: Path) -> None:
    images = np.random.default_rng(0).integers(0, 4, (SAMPLES, 64, 64, 3), "u1").cumsum(2, "u1")
    with h5py.File(folder / "samples.h5", "w") as f:
        f.create_dataset("images", data=images, chunks=(16, 64, 64, 3), **GZIP)


MAKERS = (make_climate, make_cells, make_table, make_detector, make_samples)


def xarray_merge() -> Result:
    import xarray

    with xarray.open_mfdataset([f"month{month}.nc" for month in range(3)]) as data:
        data.to_netcdf("output.nc")
    return [Path("output.nc")]


def xarray_resample() -> Result:
    import xarray

    with xarray.open_mfdataset("month*.nc") as data:
        return [data["t"].resample(time="10D").max().to_numpy()]


def nccopy() -> Result:
    subprocess.run(
        [Path(sys.prefix, "bin", "nccopy"), "-d4", "-s", "-c", "time/120,y/18,x/18", "month0.nc", "output.nc"],
        check=True,
    )
    return [Path("output.nc")]


def anndata_read() -> Result:
    import anndata

    cells = anndata.read_h5ad("cells.h5ad")
    return [cells.X.data, cells.X.indices, cells.obs_names.to_numpy().astype("S")]


def anndata_write() -> Result:
    import anndata

    anndata.read_h5ad("cells.h5ad")[::2].write_h5ad("output.h5ad", compression="gzip")
    return [Path("output.h5ad")]


def pandas_query() -> Result:
    import pandas

    return [pandas.read_hdf("table.h5", "t", where="a > 0").to_numpy()]


def detector_sum() -> Result:
    with h5py.File("detector.h5") as f:
        return [sum(frame.astype("u4") for frame in f["frames"])]


def load_epoch(seed: int) -> Any:
    with h5py.File("samples.h5") as f:
        images = f["images"]
        return np.array([images[i].sum() for i in np.random.default_rng(seed).permutation(SAMPLES)])


def loader() -> Result:
    with multiprocessing.Pool(2) as pool:
        return pool.map(load_epoch, range(2))


JOBS: dict[str, Callable[[], Result]] = {
    job.__name__: job
    for job in (xarray_merge, xarray_resample, nccopy, anndata_read, anndata_write, pandas_query, detector_sum, loader)
}
