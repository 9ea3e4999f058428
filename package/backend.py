"""scikit-build-core's build backend, after getting a compiler and libraries from conda-forge as the Makefile does.

H5JET_LIBRARIES=system builds with what is installed instead, and H5JET_LIBRARIES=FOLDER with that conda environment.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from scikit_build_core import build
from scikit_build_core.build import build_sdist, get_requires_for_build_sdist, prepare_metadata_for_build_wheel

__all__ = [
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_wheel",
]

ROOT = Path(__file__).resolve().parents[1]
ADVICE = """
h5jet could not be built with what is installed; CMake's message above names the first thing missing.
Either put micromamba, mamba or conda on the PATH, and the build fetches all it needs by itself,
or install the equivalents of these conda-forge packages: {}
"""


def build_requirements() -> str:
    """The part of environment.yml that a build needs."""
    return (ROOT / "environment.yml").read_text().partition("  # Tests and benchmarks")[0]


def package_manager() -> str | None:
    if os.environ.get("H5JET_LIBRARIES"):
        return None
    names = ["micromamba", "mamba", "conda", os.environ.get("MAMBA_EXE", ""), os.environ.get("CONDA_EXE", "")]
    return next(filter(None, map(shutil.which, names)), None)


def named_environment() -> Path | None:
    name = os.environ.get("H5JET_LIBRARIES") or "system"
    if name != "system" and not Path(name, "conda-meta").is_dir():
        sys.exit(f"H5JET_LIBRARIES must be 'system' or the folder of a conda environment, not {name}")
    return None if name == "system" else Path(name).resolve()


def create_environment(manager: str, folder: Path) -> Path:
    (folder / "environment.yml").write_text(build_requirements())
    command = [manager, "env", "create", "--quiet", "--prefix", str(folder / "env"), "--file", "environment.yml"]
    # pip's isolation would hide conda's own modules from it.
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    variables |= {"CONDA_ALWAYS_YES": "true", "MAMBA_ALWAYS_YES": "true"}
    if subprocess.run(command, cwd=folder, env=variables, check=False).returncode:
        sys.exit(f"{manager} could not install h5jet's libraries. H5JET_LIBRARIES=system builds without it.")
    return folder / "env"


def activate(prefix: Path) -> None:
    os.environ["PATH"] = f"{prefix / 'bin'}{os.pathsep}{os.environ.get('PATH', '')}"
    os.environ |= {"CMAKE_PREFIX_PATH": str(prefix), "CC": str(prefix / "bin/gcc"), "CXX": str(prefix / "bin/g++")}
    os.environ["CMAKE_EXECUTABLE"] = str(prefix / "bin/cmake")


def get_requires_for_build_wheel(config_settings: dict[str, Any] | None = None) -> list[str]:
    return [] if package_manager() or named_environment() else build.get_requires_for_build_wheel(config_settings)


def build_wheel(
    wheel_directory: str, config_settings: dict[str, Any] | None = None, metadata_directory: str | None = None
) -> str:
    with tempfile.TemporaryDirectory(prefix="h5jet-") as folder:
        manager = package_manager()
        prefix = create_environment(manager, Path(folder)) if manager else named_environment()
        if prefix:
            activate(prefix)
        try:
            return build.build_wheel(wheel_directory, config_settings, metadata_directory)
        except SystemExit:
            if not prefix:
                lines = build_requirements().partition("dependencies:")[2].splitlines()
                packages = [line.split()[1].partition("=nompi")[0] for line in lines if line.startswith("  - ")]
                packages = [package for package in packages if not package.startswith("sysroot")]
                print(ADVICE.format(", ".join(packages)), file=sys.stderr)
            raise
