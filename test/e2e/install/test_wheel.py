"""The wheel that `make wheel` leaves, in a clean virtual environment with wheels from PyPI."""

import importlib.metadata
import platform
import re

import pytest
from licenses import NOTICE, check_expression, check_licenses
from shell import ENVS, PROGRAMS, ROOT, check_main_job, make_venv, report, run

from harness import tool


@pytest.fixture(scope="module")
def wheel():
    (path,) = (ROOT / "dist").glob("h5jet-*.whl")
    return path


@pytest.fixture(scope="module")
def venv(wheel, tmp_path_factory):
    return make_venv(tmp_path_factory.mktemp("venv"), wheel, "netCDF4", "tables")


@pytest.fixture
def python(venv, data_file):
    return lambda source, **settings: run(venv / "bin" / "python", "-c", source, cwd=data_file.parent, **settings)


def test_three_wheels_in_one_process(venv, tmp_path):
    assert len(check_main_job(venv, tmp_path)) == 3


def test_rasterio_beside_the_three(wheel, tmp_path):
    venv = make_venv(tmp_path / "venv", wheel, "netCDF4", "tables", "rasterio")
    python, launch = venv / "bin" / "python", [venv / "bin" / "h5jet", "run", "--"]
    run(*launch, python, PROGRAMS / "three_packages.py", "write", cwd=tmp_path)
    for command in ([*launch, python, PROGRAMS / "rasters.py"], [python, PROGRAMS / "rasters.py", "enable"]):
        served = report(*command, cwd=tmp_path)
        assert served["reads_served"] >= 3 and served["writes_served"] > 0, served


def test_tag_is_true(wheel):
    assert wheel.name.endswith(f"-py3-none-manylinux_2_28_{platform.machine()}.whl")
    shown = " ".join(run(tool("auditwheel"), "show", wheel).stdout.split())
    assert int(re.search(r'consistent with the following platform tag: "manylinux_2_(\d+)_', shown)[1]) <= 28


def test_licenses_are_carried_and_named(venv):
    (folder,) = venv.glob("lib/python*/site-packages/h5jet-*.dist-info")
    check_licenses(folder.parent / "h5jet")
    metadata = importlib.metadata.Distribution.at(folder).metadata
    check_expression(metadata["License-Expression"])
    assert NOTICE in [(folder / "licenses" / name).read_text() for name in metadata.get_all("License-File")]


def test_command_passes_on_signals_and_variables(venv):
    show = ["sh", "-c", "grep SigIgn /proc/self/status; env | grep -v -e ^HDF5_ -e ^_= | sort; exit 3"]
    plain = {"env": {"LANG": "C", "LC_ALL": ""}, "status": 3}
    assert run(venv / "bin" / "h5jet", "run", "--", *show, **plain).stdout == run(*show, **plain).stdout


READ = "h5py.File('data.h5')['x'][...]; s = h5jet.stats(); print(s['reads_served'], s['threads'])"


@pytest.mark.parametrize(
    "start",
    [
        "import h5jet; assert h5jet.stats() == {}; h5jet.enable(threads=5); import h5py",
        "import h5py, netCDF4, tables, h5jet; h5jet.enable(threads=5)",
        "import h5py, h5jet; h5py.File('data.h5').close(); h5jet.enable(threads=5); h5jet.enable(threads=5)",
        "import h5jet; h5jet.enable(threads=5, read_ahead=False); import h5py; h5jet.enable()",
        # The system's libraries may well be older than the plugin's.
        "import ctypes, ctypes.util as u;"
        "[ctypes.CDLL(u.find_library(n), ctypes.RTLD_GLOBAL) for n in ('stdc++', 'zstd', 'lz4', 'deflate', 'tbb')];"
        "import h5jet; h5jet.enable(threads=5); import h5py",
    ],
)
def test_enable(python, start):
    done = python(f"{start}; {READ}")
    assert (done.stdout, done.stderr) == ("1 5\n", "")


def test_enable_after_netcdf_and_tables_have_run(python):
    reads = "netCDF4.Dataset('data.h5')['x'][0]; gc.collect(); f = tables.open_file('data.h5'); f.root.x[0]; f.close()"
    source = (
        f"import gc, netCDF4, tables, h5jet; {reads}; h5jet.enable(); {reads}; print(h5jet.stats()['reads_served'])"
    )
    assert python(source).stdout == "2\n"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import h5py; x = h5py.File('data.h5')['x']; h5jet.enable()", "EnableError: data.h5 is already open"),
        ("h5jet.enable(); import h5py; h5jet.enable(threads=1)", "reads its settings only once"),
        ("h5jet.enable(budget='lots')", "ValueError: --budget: expected a size"),
        ("h5jet.enable(budgit=1)", "budgit"),
        ("import os; os.environ['HDF5_VOL_CONNECTOR'] = 'async'; h5jet.enable()", "already names async"),
        (f"import ctypes; ctypes.CDLL('{ENVS}/hdf5-1.10/lib/libhdf5.so'); h5jet.enable()", "is HDF5 1.10"),
    ],
)
def test_enable_says_why_not(python, source, cause):
    assert cause in python(f"import h5jet; {source}", status=1).stderr.splitlines()[-1]


def test_command_uses_the_wheels_hdf5(venv, data_file):
    command = venv / "bin" / "h5jet"
    version = run(venv / "bin" / "python", "-c", "import h5py; print(h5py.version.hdf5_version)").stdout.strip()
    assert report(command, "inspect", "--json", data_file)["hdf5"] == version
    assert report(command, "space", "--json", data_file)["data_bytes"] > 0
