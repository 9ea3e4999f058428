"""Slow: packages that are built from nothing. `make test-packages` runs these, on the last commit."""

import os

from licenses import check_licenses
from shell import ROOT, check_main_job, make_venv, run


def test_pip_installs_from_git(tmp_path):
    venv = make_venv(tmp_path / "venv", f"git+{ROOT.as_uri()}", "netCDF4", "tables")
    assert len(check_main_job(venv, tmp_path)) == 3
    (package,) = venv.glob("lib/python*/site-packages/h5jet")
    check_licenses(package)
    (description,) = package.parent.glob("h5jet-*.dist-info/WHEEL")
    assert "Tag: py3-none-linux_" in description.read_text()  # only auditwheel may promise more


def test_conda_package(tmp_path):
    prefix = tmp_path / "conda"
    channels = ["--override-channels", "-c", (ROOT / "dist" / "conda").as_uri(), "-c", "conda-forge"]
    packages = ["h5jet", "h5py", "netcdf4", "pytables"]
    run(os.environ["H5JET_CONDA"], "create", "--yes", "--quiet", "--prefix", prefix, *channels, *packages, timeout=3600)
    check_main_job(prefix, tmp_path)
    check_licenses(prefix)
