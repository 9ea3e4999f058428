"""The demo, and its answers to files that it cannot use."""

import re
import sys
from pathlib import Path

import h5py
import pytest

from harness import PLUGINS
from harness.datasets import make_file, sample

pytestmark = pytest.mark.slow

pytest.importorskip("hdf5plugin")

DEMO = [sys.executable, Path(__file__).parents[3] / "examples/demo/demo.py", "--plugins", PLUGINS]


def test_the_demo_shows_served_reads_and_equal_bytes(stock, tmp_path):
    output = stock.run([*DEMO, make_file(tmp_path / "my file.h5", sample((4, 50)), (2, 20))]).stdout
    assert re.search(r"reads_served +5\n", output)
    assert "The bytes are equal: 1,600 read" in output


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent", "No such file"),
        ("text", "not an HDF5"),
        ("classic", "classic netCDF"),
        ("plain", "no compressed dataset"),
        ("cut", "truncated file"),
    ],
)
def test_the_demo_says_what_is_wrong_with_a_file(stock, tmp_path, name, message):
    (tmp_path / "text").write_text("hello")
    (tmp_path / "classic").write_bytes(b"CDF\1" + bytes(28))
    with h5py.File(tmp_path / "plain", "w") as f:
        f["x"] = sample(1000)
    (tmp_path / "cut").write_bytes((tmp_path / "plain").read_bytes()[:-100])
    run = stock.run([*DEMO, tmp_path / name], check=False)
    assert run.returncode == 1
    assert run.stderr.startswith(f"demo: {tmp_path / name}: ")
    assert message in run.stderr
