"""The command-line tools of HDF5 and netCDF cannot tell h5jet from stock."""

import re
import shutil

import h5py
import netCDF4
import numpy as np
import pytest

from harness import tool
from harness.datasets import GZIP, sample

pytestmark = pytest.mark.slow

REFERENCE_ADDRESSES = re.compile(r"(?<=DATASET )\d+|(?<=GROUP )\d+|0x[0-9a-f]+")


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    with h5py.File(folder / "a.h5", "w") as f:
        grid = f.create_dataset("group/grid", data=sample((9, 20, 30), "f4"), chunks=(4, 8, 8), **GZIP)
        grid.attrs["units"] = "K"
        f.create_dataset("big_endian", data=sample(500, ">i2"), chunks=(64,), fletcher32=True, **GZIP)
        f.create_dataset("table", data=sample(90, "i8,f4,S5"), chunks=(32,), maxshape=(None,), **GZIP)
        f.create_dataset("sparse", (30, 30), "i4", chunks=(8, 8), fillvalue=-1, **GZIP)[9, 9] = 1
        f.create_dataset("strings", data=["a", "bc"] * 9, compression="gzip")
        f["contiguous"], f["soft"] = np.arange(5), h5py.SoftLink("/group/grid")
        f.attrs["reference"] = grid.ref
    with h5py.File(shutil.copy(folder / "a.h5", folder / "b.h5"), "a") as f:
        f["group/grid"][8, 19, 29] = -5
    with h5py.File(shutil.copy(folder / "a.h5", folder / "corrupt.h5"), "a") as f:
        f["group/grid"].id.write_direct_chunk((4, 8, 8), b"not deflate")
    with netCDF4.Dataset(folder / "a.nc", "w") as nc:
        for name, size in {"time": None, "lat": 20, "lon": 30}.items():
            nc.createDimension(name, size)
        nc.createVariable("time", "f8", ("time",), zlib=True)[:] = np.arange(9)
        nc.createVariable("t", "f4", ("time", "lat", "lon"), zlib=True, chunksizes=(4, 8, 8))[:] = sample((9, 20, 30))
    return folder


@pytest.fixture
def same_output(stock, jet):
    """Runs a tool both ways, asserts the same output and exit status, and returns h5jet's run."""

    def run_both(name, *arguments):
        runs = [host.run([tool(name), *arguments], check=False) for host in (stock, jet)]
        expected, actual = ((run.returncode, REFERENCE_ADDRESSES.sub("", run.stdout), run.stderr) for run in runs)
        if actual != expected:  # pytest would take minutes to explain a difference between long texts
            lines = zip(*(str(each).split("\\n") for each in (actual, expected)), strict=False)
            pytest.fail(f"{name} {arguments}: {next((pair for pair in lines if pair[0] != pair[1]), 'length')}")
        return runs[1]

    return run_both


@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("command", "status", "reads_values"),
    [
        ("h5dump -p {}/a.h5", 0, True),
        ("h5dump -d /group/grid -s 1,2,3 -S 3,5,7 -c 2,3,3 -k 2,2,2 {}/a.h5", 0, True),
        ("h5dump {}/corrupt.h5", 1, True),
        ("h5dump {}/absent.h5", 1, False),
        ("h5ls -rv {}/a.h5", 0, False),
        ("h5ls -rd {}/a.h5", 0, True),
        ("h5diff -v {}/a.h5 {}/b.h5", 1, True),
        ("h5stat {}/a.h5", 0, False),
        ("ncdump -s {}/a.nc", 0, True),
    ],
)
def test_tools_that_print(same_output, inputs, command, status, reads_values):
    run = same_output(*(word.replace("{}", str(inputs)) for word in command.split()))
    assert run.returncode == status
    assert (run.stats.get("reads_served", 0) > 0) == reads_values


@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("command", "reads_values"),
    [
        ("h5repack {}/a.h5 out", False),
        ("h5repack -f SHUF -f GZIP=6 {}/a.h5 out", True),
        ("h5repack -f NONE -l CONTI {}/a.h5 out", True),
        ("h5copy -i {}/a.h5 -o out -s group -d copy", False),
        ("nccopy {}/a.nc out", True),
        ("nccopy -d 5 -s -c time/2,lat/7,lon/30 {}/a.nc out", True),
    ],
)
def test_tools_that_copy(stock, jet, same_output, inputs, command, reads_values):
    run = same_output(*(word.replace("{}", str(inputs)) for word in command.split()))
    assert run.returncode == 0
    assert run.stats["reads_served"] > 0 or not reads_values
    stock.run([tool("h5diff"), stock.folder / "out", jet.folder / "out"])


def first_of_each_suffix(corpus):
    """The smallest file of each kind, since printing all of them in full would take minutes."""
    by_size = sorted(corpus, key=lambda path: -path.stat().st_size)
    return list({path.suffix: path for path in by_size}.values())


def datasets_to_print(path, values=500_000):
    """h5dump's options for as many datasets as fit, since it takes seconds to format a million values."""
    options = []

    def visit(name, item):
        nonlocal values
        if isinstance(item, h5py.Dataset) and (item.size or 0) <= values:
            values -= item.size or 0
            options.append(f"--dataset=/{name}")

    with h5py.File(path) as f:
        f.visititems(visit)
    return options


def test_hdf5_tools_on_real_files(stock, jet, same_output, corpus):
    served = 0
    for path in corpus:
        same_output("h5ls", "-rv", path)
        same_output("h5stat", path)
    for number, path in enumerate(first_of_each_suffix(corpus)):
        if path.stat().st_size < 1 << 20:
            same_output("h5dump", "--onlyattr", path)
            if datasets := datasets_to_print(path):
                served += same_output("h5dump", *datasets, path).stats["reads_served"]
        same_output("h5repack", "-f", "GZIP=1", path, f"{number}.h5")
        served += same_output("h5diff", stock.folder / f"{number}.h5", jet.folder / f"{number}.h5").stats[
            "reads_served"
        ]
    assert served > 0


def test_netcdf_tools_on_real_files(stock, jet, same_output, corpus):
    for path in corpus:
        if path.suffix == ".nc":
            assert same_output("ncdump", "-c", path).returncode == 0
            assert same_output("nccopy", "-d", "0", path, "out.nc").stats["reads_served"] > 0
            stock.run([tool("h5diff"), stock.folder / "out.nc", jet.folder / "out.nc"])
