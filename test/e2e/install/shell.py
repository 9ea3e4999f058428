"""Runs programs as a user's shell would: with nothing of h5jet's, HDF5's or this environment's switched on."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from harness import BUILD

ROOT = Path(__file__).resolve().parents[3]
ENVS = (ROOT / ".env").resolve()
PROGRAMS = Path(__file__).with_name("programs")
H5JET = BUILD / "bin" / "h5jet"

HIDDEN = ("HDF5_", "H5JET_", "CONDA_PREFIX", "VIRTUAL_ENV", "PYTHONPATH", "CMAKE_PREFIX_PATH", "CC", "CXX")


def user_variables():
    variables = {name: value for name, value in os.environ.items() if not name.startswith(HIDDEN)}
    folders = [folder for folder in variables["PATH"].split(":") if not Path(folder).resolve().is_relative_to(ENVS)]
    return variables | {"PATH": ":".join(folders), "OPENBLAS_NUM_THREADS": "1"}


def run(*command, env=None, status=0, timeout=600, **settings):
    """Run a program to its end and check its exit status, unless that is None."""
    variables = user_variables() | {name: str(value) for name, value in (env or {}).items()}
    done = subprocess.run(
        list(map(str, command)),
        env=variables,
        capture_output=True,
        errors="surrogateescape",
        timeout=timeout,
        **({"stdin": subprocess.DEVNULL} if "input" not in settings else {}) | settings,
    )
    assert status in (None, done.returncode), f"{done.returncode}\n{done.stdout[-4000:]}\n{done.stderr[-8000:]}"
    return done


def report(*command, **settings):
    """The JSON that a program prints."""
    return json.loads(run(*command, **settings).stdout)


def make_venv(folder, *requirements):
    """A clean virtual environment, on the machine's own Python if it has one."""
    python = shutil.which("python3", path=user_variables()["PATH"]) or sys.executable
    run(python, "-m", "venv", "--without-pip", folder)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin" / "python"]
    run(*pip, "install", "--quiet", "--no-compile", *requirements, cwd=folder, timeout=3600)
    return folder


def check_main_job(prefix, folder):
    """Three packages write and read through h5jet, by `h5jet run` and by enable(), and stock agrees."""
    python, command, job = prefix / "bin" / "python", prefix / "bin" / "h5jet", PROGRAMS / "three_packages.py"
    for launch in ([command, "run", "--", python, job, "write"], [python, job, "write", "enable"]):
        served = report(*launch, cwd=folder)
        assert sorted(served) == ["h5py", "netCDF4", "tables"]
        assert all(counts["reads_served"] > 0 and counts["writes_served"] > 0 for counts in served.values()), served
        assert run(python, job, "check", cwd=folder).stdout == "right\n"
    trial = report(command, "try", "--json", folder / "h5py.h5")
    assert trial["equal"] and all(load["reads_served"] == load["reads"] for load in trial["workloads"])
    found = report(command, "doctor", "--json")["libraries"]
    own = [library for library in found if Path(library["path"]).is_relative_to(prefix.resolve())]
    assert own and all(library["served"] for library in own), found
    return own
