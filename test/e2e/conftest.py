"""Fixtures for every end-to-end test; support/harness/__init__.py shows their use."""

import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness import PLUGINS, Host, assert_same  # noqa: E402


def pytest_configure():
    if "HDF5_VOL_CONNECTOR" in os.environ:
        raise pytest.UsageError("unset HDF5_VOL_CONNECTOR: the tests check their results with stock HDF5")


@pytest.fixture
def stock(tmp_path):
    """Starts processes on stock HDF5, in a working folder of their own."""
    return Host(tmp_path / "stock", with_h5jet=False)


@pytest.fixture
def jet(tmp_path):
    """Starts processes with h5jet, in a working folder of their own."""
    if not any(PLUGINS.glob("libh5jet*.so")):
        pytest.fail(f"no plugin in {PLUGINS}: run `make build`")
    return Host(tmp_path / "h5jet", with_h5jet=True)


@pytest.fixture
def compare(stock, jet):
    """Calls a function both ways, asserts that it returns and prints the same, and returns h5jet's run."""

    def call_both(function, *arguments, **settings):
        expected = stock.call(function, *arguments, **settings)
        actual = jet.call(function, *arguments, **settings)
        assert_same(actual.value, expected.value)
        assert (actual.stdout, actual.stderr) == (expected.stdout, expected.stderr)
        return actual

    return call_both


@pytest.fixture(scope="session")
def corpus():
    """The real HDF5 files in the folder that H5JET_CORPUS names."""
    import h5py

    if not os.environ.get("H5JET_CORPUS"):
        pytest.skip("H5JET_CORPUS names no folder of HDF5 files")
    folder = Path(os.environ["H5JET_CORPUS"]).resolve()
    files = sorted(path for path in folder.iterdir() if h5py.is_hdf5(path))
    assert files, f"no HDF5 file in {folder}"
    return files
