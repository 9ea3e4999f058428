"""Runs the README's commands as a reader would. They call make, so `make test` runs this file on its own."""

import json
import os
import re
import subprocess
from pathlib import Path

import netCDF4
import numpy as np
import pytest

ROOT = Path(__file__).parents[3]
README = (ROOT / "README.md").read_text()
BLOCKS = re.findall(r"```sh\n(.*?)```", README, re.DOTALL)
PROGRAM = """
import netCDF4
print("sum", int(netCDF4.Dataset({!r})["t"][:].sum()))
"""


@pytest.mark.parametrize("block", BLOCKS, ids=lambda block: block.split()[0])
def test_commands_work(block, tmp_path):
    data, program, stats = tmp_path / "data.nc", tmp_path / "analyse.py", tmp_path / "stats.json"
    values = np.arange(200_000).reshape(20, 100, 100) % 97
    with netCDF4.Dataset(data, "w") as nc:
        for name, size in zip("zyx", values.shape, strict=True):
            nc.createDimension(name, size)
        nc.createVariable("t", "i4", tuple("zyx"), zlib=True, chunksizes=(5, 50, 50))[:] = values
    program.write_text(PROGRAM.format(str(data)))

    script = block.replace("data.nc", str(data)).replace("analyse.py", str(program))
    env = os.environ | ({"H5JET_OPTIONS": f"stats={stats}"} if "analyse.py" in block else {})
    done = subprocess.run(["bash", "-ec", script], cwd=ROOT, env=env, capture_output=True, text=True)
    print(done.stdout, done.stderr)
    assert done.returncode == 0
    if "analyse.py" in block:
        assert f"sum {values.sum()}" in done.stdout
        assert json.loads(done.stderr if "stats=stderr" in block else stats.read_text())["reads_served"] > 0
    else:
        assert "equal" in done.stdout


@pytest.mark.parametrize("page", sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]), ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
