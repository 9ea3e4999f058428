"""h5jet run, env and doctor."""

import json
import shutil
import signal
import subprocess
import sys

import h5py
import hdf5plugin
import pytest
from shell import ENVS, H5JET, report, run

from harness import PLUGINS, tool
from harness.datasets import sample

OLD = ["1.10", "1.12"]


def stats_of(path):
    return json.loads(path.read_text())


def test_help_version_and_usage():
    assert run(H5JET, "--version").stdout.startswith("h5jet 0.")
    for name in ("run", "env", "try", "inspect", "space", "doctor"):
        assert name in run(H5JET, "--help").stdout
        assert f"h5jet {name}" in run(H5JET, name, "--help").stdout
    for wrong in ([], ["fly"], ["run"], ["run", "--"], ["inspect"], ["run", "--speed=9", "--", "true"]):
        assert run(H5JET, *wrong, status=2).stderr
    assert "--budget: expected a size" in run(H5JET, "run", "--budget=lots", "true", status=2).stderr


def test_run_serves_with_settings(data_file, tmp_path):
    command = [tool("h5dump"), "-d", "x", "-c", "1,2,3", data_file]
    settings = ["--budget", "64MiB", "--stats", tmp_path / "stats"]
    done = run(H5JET, "run", *settings, "--", *command, env={"H5JET_OPTIONS": "budget=1MiB,threads=3"})
    assert done.stdout == run(*command).stdout
    stats = stats_of(tmp_path / "stats")
    assert (stats["budget_bytes"], stats["threads"]) == (64 << 20, 3) and stats["reads_served"] > 0


@pytest.mark.parametrize("separator", [["--"], []])
def test_run_keeps_arguments_streams_and_status(separator):
    arguments = ["--help", "", "a b", "--", "--budget", "run", "[x,y]"]
    script = 'cat; printf "<%s>" "$@"; echo e >&2; exit 7'
    done = run(H5JET, "run", *separator, "sh", "-c", script, "sh", *arguments, input="in", status=7)
    assert (done.stdout, done.stderr) == ("in" + "".join(f"<{word}>" for word in arguments), "e\n")


def test_run_keeps_signals():
    show = ["grep", "-E", "^Sig(Ign|Blk)", "/proc/self/status"]
    assert run("nohup", H5JET, "run", "--", *show).stdout == run("nohup", *show).stdout
    with subprocess.Popen([H5JET, "run", "--", "sh", "-c", "echo $$; exec sleep 60"], stdout=subprocess.PIPE) as child:
        assert int(child.stdout.readline()) == child.pid
        child.terminate()
    assert child.returncode == -signal.SIGTERM


def test_run_says_why_it_cannot(data_file):
    assert "No such file" in run(H5JET, "run", "--", "no-such-program", status=127).stderr
    assert "Permission denied" in run(H5JET, "run", "--", data_file, status=126).stderr
    assert "pass_through" in run(H5JET, "run", "true", env={"HDF5_VOL_CONNECTOR": "pass_through x"}, status=1).stderr
    assert "PRELOAD" in run(H5JET, "run", "true", env={"HDF5_PLUGIN_PRELOAD": "::"}, status=1).stderr


@pytest.fixture
def zstd_file(tmp_path):
    with h5py.File(tmp_path / "zstd.h5", "w") as f:
        f.create_dataset("x", data=sample((20, 20)), chunks=(10, 10), **hdf5plugin.Zstd())
    return tmp_path / "zstd.h5"


@pytest.mark.parametrize("earlier", [{}, {"HDF5_PLUGIN_PATH": hdf5plugin.PLUGIN_PATH}])
def test_run_keeps_filter_plugins(zstd_file, tmp_path, earlier):
    read = "import h5py, sys; print(h5py.File(sys.argv[1])['x'][...].sum())"
    for command in ([sys.executable, "-c", read, zstd_file], [tool("h5dump"), zstd_file]):
        done = run(H5JET, "run", "--stats", tmp_path / "stats", "--", *command, env=earlier)
        assert done.stdout == run(*command, env={"HDF5_PLUGIN_PATH": hdf5plugin.PLUGIN_PATH}).stdout
        assert stats_of(tmp_path / "stats")["reads_served"] > 0


def test_env_gives_what_run_gives():
    awkward = ["--stats", "/tmp/it's $HOME `x`"]
    show = "printenv HDF5_PLUGIN_PATH HDF5_VOL_CONNECTOR H5JET_OPTIONS"
    expected = run(H5JET, "run", *awkward, "--", "sh", "-c", show).stdout
    assert run("sh", "-c", run(H5JET, "env", "--for=sh", *awkward).stdout + show).stdout == expected
    variables = report(H5JET, "env", "--json", "--for=sh", *awkward)
    assert list(variables.values()) == expected.splitlines()
    assert report(H5JET, "env", "--json", env=variables)["HDF5_PLUGIN_PATH"].split(":").count(str(PLUGINS)) == 1
    assert "setenv HDF5_VOL_CONNECTOR 'h5jet';" in run(H5JET, "env", "--shell=csh").stdout
    assert "set -gx HDF5_VOL_CONNECTOR 'h5jet';" in run(H5JET, "env", "--shell=fish").stdout


@pytest.mark.parametrize("version", OLD)
def test_old_hdf5_runs_as_before(version, data_file, zstd_file, tmp_path):
    programs = ENVS / f"hdf5-{version}" / "bin"
    copy = tmp_path / "copy.h5"
    # The last two search the plugin folders for a filter, which one of them does not find.
    for command, variables in [
        (["h5dump", "-d", "x", "-c", "2,2,9", data_file], {}),
        (["h5repack", "-f", "GZIP=2", data_file, copy], {}),
        (["h5diff", "-v", data_file, copy], {}),
        (["h5stat", data_file], {}),
        (["h5dump", zstd_file], {"HDF5_PLUGIN_PATH": ENVS / "main" / "lib" / "hdf5" / "plugin"}),
        (["h5dump", zstd_file], {}),
    ]:
        words = [programs / command[0], *command[1:]]
        stock = run(*words, env=variables, status=None)
        done = run(H5JET, "run", "--", *words, env=variables, status=stock.returncode)
        assert (done.stdout, done.stderr) == (stock.stdout, stock.stderr)
        assert stock.returncode == 0 or (zstd_file in command and not variables)


@pytest.mark.parametrize("version", OLD)
def test_doctor_explains_old_hdf5(version, data_file):
    prefix = ENVS / f"hdf5-{version}"
    for target in (prefix, prefix / "bin" / "h5dump", prefix / "lib" / "libhdf5.so"):
        (library,) = report(H5JET, "doctor", "--json", target, status=1)["libraries"]
        assert library["version"].startswith(version) and not library["served"]
        assert version in library["problem"] and "1.14" in library["fix"]
    text = run(H5JET, "doctor", env={"CONDA_PREFIX": prefix}).stdout
    assert f"no   HDF5 {version}" in text and "yes  HDF5 1.14" in text
    assert f"is {version}" in run(H5JET, "inspect", "--hdf5", prefix, data_file, status=1).stderr


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"HDF5_VOL_CONNECTOR": "h5jet"}, "lacks its folder"),
        ({"HDF5_VOL_CONNECTOR": "async"}, "names async"),
        ({"HDF5_PLUGIN_PRELOAD": "::"}, "forbids"),
        ({"HDF5_PLUGIN_PATH": "/no/such"}, "no folder"),
        ({"H5JET_OPTIONS": "budgit=1G"}, "budgit"),
        ({"HDF5_VOL_CONNECTOR": "h5jet", "HDF5_PLUGIN_PATH": PLUGINS, "PATH": f"{sys.prefix}/bin:/usr/bin"}, "hides"),
    ],
)
def test_doctor_finds_bad_variables(variables, cause):
    found = report(H5JET, "doctor", "--json", ENVS / "hdf5-2", env=variables, status=1)
    (problem,) = found["problems"]
    assert cause in problem["problem"] and problem["fix"]
    assert [library["served"] for library in found["libraries"]] == [True]


def served_libraries(target, **settings):
    libraries = report(H5JET, "doctor", "--json", target, **settings)["libraries"]
    return [library["path"] for library in libraries if library["served"]]


def test_doctor_loads_a_wheels_library_without_a_search_path(tmp_path):
    """As in rasterio's wheel, HDF5 needs a renamed library beside it, and has no path that leads there."""
    folder, libraries = tmp_path / "wheel.libs", ENVS / "main" / "lib"
    for made in (folder, tmp_path / "wheel"):
        made.mkdir()
    hdf5 = shutil.copy(libraries / "libhdf5.so", folder / "libhdf5-1a2b.so")
    sibling = shutil.copy(libraries / "libsz.so.2", folder / "libsz-3c4d.so")
    run(tool("patchelf"), "--set-soname", sibling.name, "--set-rpath", libraries, sibling)
    run(tool("patchelf"), "--set-rpath", libraries, hdf5)
    run(tool("patchelf"), "--replace-needed", "libsz.so.2", sibling.name, hdf5)
    for target in (hdf5, folder, tmp_path / "wheel", tmp_path):
        assert served_libraries(target) == [str(hdf5)]


def make_script(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


def test_doctor_looks_into_the_packages_of_r(tmp_path):
    for name in ("R", "Rscript"):
        make_script(tmp_path / "bin" / name, f"#!/bin/sh\nprintf :{tmp_path}/packages:\n")
    shell = {"env": {"PATH": f"{tmp_path}/bin:/usr/bin:/bin"}}
    advice = run(H5JET, "doctor", "R", status=1, **shell).stdout
    assert "ncdf4" in advice and "-rdynamic" not in advice
    module = tmp_path / "packages" / "ncdf4" / "libs" / "ncdf4.so"
    module.parent.mkdir(parents=True)
    module.symlink_to(ENVS / "main" / "lib" / "libhdf5_hl.so")  # a library that links to HDF5
    for name in ("R", "Rscript"):
        assert served_libraries(name, **shell) == [str((ENVS / "main" / "lib" / "libhdf5.so").resolve())]


def test_doctor_finds_programs_and_scripts_on_the_path(tmp_path):
    make_script(tmp_path / "bin" / "analyse", "#!/usr/bin/env python3\n")
    (tmp_path / "h5dump").mkdir()  # must not hide the program
    shell = {"env": {"PATH": f"{tmp_path}/bin:{ENVS}/main/bin:/usr/bin:/bin"}, "cwd": tmp_path}
    for name in ("h5dump", "analyse"):
        assert str((ENVS / "main" / "lib" / "libhdf5.so").resolve()) in served_libraries(name, **shell)
    assert "PATH has no such program" in run(H5JET, "doctor", "absent", status=1, **shell).stderr


def test_doctor_names_bad_targets(data_file, tmp_path):
    assert "No such file" in run(H5JET, "doctor", tmp_path / "missing", status=1).stderr
    assert "is not a library" in run(H5JET, "doctor", data_file, status=1).stderr
    assert "no shared HDF5" in run(H5JET, "doctor", "sh", status=1).stdout
    cut = tmp_path / "libhdf5.so"
    cut.write_bytes((ENVS / "main" / "lib" / "libhdf5.so").read_bytes()[:100_000])
    assert "cannot be loaded" in run(H5JET, "doctor", cut, status=1).stdout
