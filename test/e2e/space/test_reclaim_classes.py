"""The example class, as a library of its own."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from ledger_tools import ON, assert_holds, change, make, read_ledger, total

from harness import BUILD, PLUGINS

pytestmark = pytest.mark.slow

EXAMPLE = f"{ON},section_classes={BUILD}/examples/large_holes.so small punched plain"


@pytest.fixture
def large_hole(jet, tmp_path):
    path = make(tmp_path / "x.h5", "abc", 2_000_000)
    jet.call(change, path, "b", options=EXAMPLE)
    assert read_ledger(path).bytes_of("large_holes") >= 2_000_000
    return path


def reused(run, name):
    return run.stats["reclaim"]["classes"][name]["reused_bytes"]


def add_one_by_one(path, names):
    for name in names:
        change(path, add=name)


def test_the_class_decides_and_its_state_lasts(jet, large_hole):
    assert reused(jet.call(add_one_by_one, large_hole, "defghijkl", options=EXAMPLE), "large_holes") == 0
    run = jet.call(add_one_by_one, large_hole, "m", options=EXAMPLE)
    assert (reused(run, "large_holes"), total(run, "faults")) == (100_000, 0)
    assert_holds(large_hole, "acdefghijklm")


def test_the_sections_of_a_missing_class_go_to_the_others(jet, large_hole):
    assert reused(jet.call(change, large_hole, "", "d", options=ON), "punched") == 100_000
    assert_holds(large_hole, "acd")


def test_built_against_the_installed_header_and_named_in_plugins_cfg(jet, tmp_path):
    cache = dict(line.split("=", 1) for line in (BUILD / "CMakeCache.txt").read_text().splitlines() if "=" in line)
    cmake, compiler = (
        next(value for key, value in cache.items() if key.startswith(f"CMAKE_{name}:"))
        for name in ("COMMAND", "C_COMPILER")
    )
    subprocess.run([cmake, "--install", BUILD, "--prefix", tmp_path, "--component", "headers"], check=True)
    plugins = Path(shutil.copytree(PLUGINS, tmp_path / "plugins"))
    source = Path(__file__).parents[3] / "examples/large_holes.c"
    flags = ["-std=c99", "-pedantic-errors", "-shared", "-fPIC", "-I", tmp_path / "include"]
    subprocess.run([compiler, *flags, source, "-o", plugins / "large_holes.so"], check=True)
    with open(plugins / "plugins.cfg", "a") as config:
        config.write("reclaim = on\nsection_classes = large_holes.so small punched plain\n")
    path = make(tmp_path / "x.h5", "abc", 2_000_000)
    jet.call(change, path, "b", env={"HDF5_PLUGIN_PATH": os.fspath(plugins)})
    assert read_ledger(path).bytes_of("large_holes") >= 2_000_000


@pytest.mark.parametrize(("library", "cause"), [("absent.so", "No such file"), ("libh5jet.so", "undefined symbol")])
def test_a_library_that_cannot_be_used_is_a_bad_setting(jet, holed, library, cause):
    options = f"reclaim=on,section_classes={library} plain"
    strict = jet.call(change, holed, "", "e", options=f"{options},strict=on", check=False)
    assert strict.returncode != 0 and library in strict.stderr.splitlines()[-1]
    run = jet.call(add_one_by_one, holed, "ef", options=options)
    assert run.stderr.count("\n") == 1 and f"{PLUGINS / library}" in run.stderr and cause in run.stderr
    assert reused(run, "plain") > 0
