"""The Python package, laid out around this build as in a wheel."""

import shutil
import sys

import pytest
from shell import ROOT, run

from harness import BUILD, PLUGINS

COMPARISON = """
import h5jet
h5jet.enable()
with h5jet.disabled():  # before any HDF5 has loaded the plugin
    import h5py
    f = h5py.File("new.h5", "w")
    x = f.create_dataset("x", (64,), "i4", chunks=(16,), compression="gzip")
    x[:] = 1

def counts():
    stats = h5jet.stats()
    return stats["reads_served"], stats["writes_served"], stats["native_reasons"]["disabled"]

assert counts() == (0, 0, 1), counts()
y = f.create_dataset("y", (64,), "i4", chunks=(16,), compression="gzip")
y[:40] = 2  # stays dirty in h5jet's cache
with h5jet.disabled():
    with h5jet.disabled():
        assert list(y[:]) == [2] * 40 + [0] * 24
    y[8:20] = 3  # stays dirty in HDF5's cache
assert counts() == (0, 1, 3), counts()
expected = [2] * 8 + [3] * 12 + [2] * 20 + [0] * 24
assert list(y[:]) == expected
try:
    with h5jet.disabled():
        raise KeyError
except KeyError:
    f.close()
assert list(h5py.File("new.h5")["y"][:]) == expected
assert counts() == (2, 1, 3), counts()
"""


@pytest.fixture
def python(tmp_path):
    package = shutil.copytree(ROOT / "python" / "h5jet", tmp_path / "h5jet")
    shutil.copytree(BUILD / "bin", package / "bin")
    (package / "lib").mkdir()
    for link in ("lib/h5jet", "plugins"):
        (package / link).symlink_to(PLUGINS)
    return lambda source, **settings: run(sys.executable, "-c", source, cwd=tmp_path, **settings)


def test_disabled_leaves_calls_to_hdf5(python):
    assert python(COMPARISON).stderr == ""


def test_disabled_needs_no_enable(python):
    assert python("import h5jet\nwith h5jet.disabled(): print(h5jet.stats())").stdout == "{}\n"


def test_enable_names_the_valid_keys(python):
    message = python("import h5jet; h5jet.enable(cache='4GiB')", status=1).stderr.splitlines()[-1]
    assert message.startswith("ValueError: h5jet has no setting 'cache'")
    assert "budget, " in message and "read_ahead" in message and "shell" not in message
