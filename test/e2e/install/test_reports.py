"""h5jet try, inspect and space."""

import os
import pty
import resource
import shutil
import subprocess

import h5py
import hdf5plugin
import numpy as np
import pytest
from shell import ENVS, H5JET, report, run

from harness import BUILD
from harness.datasets import GZIP, sample

ON_FILES = ["try", "inspect", "space"]


@pytest.fixture
def mixed_file(tmp_path):
    with h5py.File(tmp_path / "mixed.h5", "w") as f:
        data = sample((40, 50))
        f.create_dataset("group/gzip", data=data, chunks=(10, 25), **GZIP)
        f.create_dataset("zstd", data=data[:20], **hdf5plugin.Zstd())
        f.create_dataset("lzf", data=data[:5], compression="lzf")
        f.create_dataset("scaled", data=data[:10], scaleoffset=0)
        f.create_dataset("plain", data=sample((400, 400)))
        f.create_dataset("chunked", data=data, chunks=(10, 10))
        f.create_dataset("strings", data=["a", "bc"], compression="gzip")
        f.create_dataset("labels", data=[str(number) for number in range(300)])
        f.create_dataset("references", data=[f.ref], dtype=h5py.ref_dtype)
        f.create_dataset("records", data=sample(9, "i4,f8"), compression="gzip")
        f["scalar"] = 1
        layout = h5py.VirtualLayout(data.shape, data.dtype)
        layout[...] = h5py.VirtualSource(f["chunked"])
        f.create_virtual_dataset("virtual", layout)
        f["loop"], f["dangling"] = f["/"], h5py.ExternalLink("nowhere.h5", "x")
    return tmp_path / "mixed.h5"


def read_one(path, name):
    with h5py.File(path) as f:
        f[name][np.s_[:, ::2] if name == "/plain" else ()]


def test_inspect_agrees_with_the_plugin(mixed_file, jet):
    datasets = {dataset["path"]: dataset for dataset in report(H5JET, "inspect", "--json", mixed_file)["datasets"]}
    assert len(datasets) == 12
    for name, dataset in datasets.items():
        plugin = jet.call(read_one, mixed_file, name)
        assert dataset["served"] == (plugin.stats["reads_served"] == 1), name
        tiny = "not_chunked" if name == "/references" else dataset["reason"]  # the plugin does not look further
        assert list(plugin.reasons) == ([] if dataset["served"] else [tiny]), name
    gzip = datasets["/group/gzip"]
    assert (gzip["type"], gzip["shape"], gzip["chunks"], gzip["writes_served"]) == ("int32", [40, 50], [10, 25], True)
    assert [entry["name"] for entry in gzip["filters"]] == ["shuffle", "deflate"]
    assert datasets["/scaled"]["writes_reason"] == "filter"
    text = run(H5JET, "inspect", mixed_file).stdout
    assert "10x25" in text and "no: HDF5 is as fast" in text and "serves 9 of 12" in text


def test_verdicts_follow_the_plugins_own_settings(mixed_file, tmp_path):
    for folder in ("bin", "plugins"):
        shutil.copytree(BUILD / folder, tmp_path / folder)
    (tmp_path / "plugins" / "plugins.cfg").write_text("budget = 600\n")
    datasets = report(tmp_path / "bin" / "h5jet", "inspect", "--json", "--hdf5", ENVS / "main", mixed_file)["datasets"]
    assert {dataset["path"]: dataset["reason"] for dataset in datasets}["/group/gzip"] == "budget"


def test_inspect_survives_odd_names_and_unknown_filters(tmp_path):
    with h5py.File(tmp_path / "odd.h5", "w") as f:
        f.create_dataset(b'a"\\\n\x1b\xff\xc3\xa9', (4,), "i1", compression=399, allow_unknown_filter=True)
    (dataset,) = report(H5JET, "inspect", "--json", tmp_path / "odd.h5")["datasets"]
    assert (dataset["path"], dataset["reason"]) == ('/a"\\\n\x1b\udcff\xe9', "filter_missing")
    assert "\x1b" not in run(H5JET, "inspect", tmp_path / "odd.h5").stdout
    assert "lacks one of its filters" in run(H5JET, "try", tmp_path / "odd.h5", status=1).stderr


@pytest.mark.parametrize("hdf5", ["main", "hdf5-2"])
def test_try_compares_and_never_writes(mixed_file, hdf5):
    before = (mixed_file.read_bytes(), mixed_file.stat().st_mtime_ns, os.listdir(mixed_file.parent))
    variables = report(H5JET, "env", "--json", "--reclaim=on")  # the stock runs must ignore these
    trial = report(H5JET, "try", "--json", "--hdf5", ENVS / hdf5, mixed_file, env=variables)
    assert trial["dataset"] == "/virtual" and trial["equal"] and len(trial["workloads"]) == 4
    assert trial["hdf5"].startswith("2." if hdf5 == "hdf5-2" else "1.14")
    for load in trial["workloads"]:
        assert load["equal"] and load["reads_served"] == load["reads"] > 0 and load["speedup"] > 0
    assert (mixed_file.read_bytes(), mixed_file.stat().st_mtime_ns, os.listdir(mixed_file.parent)) == before


def test_try_on_named_datasets(mixed_file):
    for name in ("plain", "virtual", "labels"):
        trial = report(H5JET, "try", "--json", mixed_file, name)
        assert trial["equal"] and any(load["reads_served"] for load in trial["workloads"]), name
    assert run(H5JET, "try", mixed_file, "records").stdout.count("equal") == 3
    for name, cause in [("absent", "doesn't exist"), ("group", "not a dataset"), ("references", "has references")]:
        assert cause in run(H5JET, "try", mixed_file, name, status=1).stderr


def test_advice_for_lzf(mixed_file):
    advice = run(H5JET, "try", mixed_file, "lzf", status=1).stderr
    assert "h5py has LZF" in advice and "hdf5plugin" not in advice


def test_try_cold_reads_from_storage_each_time(data_file):
    def blocks_read(*flags):
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_inblock
        trial = report(H5JET, "try", "--json", *flags, data_file)
        assert trial["equal"] and trial["cold"] == bool(flags)
        return resource.getrusage(resource.RUSAGE_CHILDREN).ru_inblock - before

    blocks_read()
    if (cold := blocks_read("--cold")) == 0:
        pytest.skip("this file system has no disk behind it")
    assert cold * 512 > 4 * data_file.stat().st_size


def test_try_reports_a_damaged_chunk(data_file):
    with h5py.File(data_file, "r+") as f:
        f["x"].id.write_direct_chunk((0, 0, 0), b"not deflate")
    assert "cannot read /x" in run(H5JET, "try", data_file, status=1).stderr


def test_progress_shows_only_on_a_terminal(mixed_file):
    screen, terminal = pty.openpty()
    subprocess.run([H5JET, "try", mixed_file], stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    assert b"timing everything: 1 of 4" in os.read(screen, 4096)
    assert run(H5JET, "try", mixed_file).stderr == ""


def leave_a_hole(path, **creation):
    with h5py.File(path, "w", **creation) as f:
        for name in "abc":
            f[name] = np.ones(1 << 20, "u1")
        f.create_dataset("d", data=np.ones(1 << 20, "u1"), chunks=(1 << 16,))
    with h5py.File(path, "r+") as f:
        del f["b"]


def leave_a_persistent_hole(path):
    leave_a_hole(path, fs_strategy="fsm", fs_persist=True, userblock_size=512)


@pytest.mark.parametrize("keeper", ["nobody", "hdf5", "h5jet"])
def test_space_accounts_for_a_hole(tmp_path, jet, stock, keeper):
    path = tmp_path / "hole.h5"
    make = leave_a_persistent_hole if keeper == "hdf5" else leave_a_hole
    (jet if keeper == "h5jet" else stock).call(make, path, options="reclaim=on")
    space = report(H5JET, "space", "--json", path)
    assert space["data_bytes"] == 3 << 20
    assert space["live_bytes"] + space["reusable_bytes"] + space["lost_bytes"] == path.stat().st_size
    assert space["reusable_bytes"] == sum(group["bytes"] for group in space["classes"])
    assert space["lost_bytes" if keeper == "nobody" else "reusable_bytes"] == pytest.approx(1 << 20, abs=8192)
    assert space["ledger"] == ("valid" if keeper == "h5jet" else "absent")
    assert set(space["map"][132:252]) == {"." if keeper == "nobody" else "o"}
    assert set(space["map"][2:124] + space["map"][260:380] + space["map"][390:]) == {"#"}
    assert space["map"][:64] in run(H5JET, "space", path).stdout


@pytest.mark.parametrize("command", ON_FILES)
def test_bad_files_are_named(command, data_file, tmp_path):
    def complaint(path):
        done = run(H5JET, command, path, status=1)
        assert done.stdout == "" and str(path) in done.stderr and done.stderr.count("\n") == 1
        return done.stderr.replace(str(path), "")

    whole, bad = data_file.read_bytes(), tmp_path / "bad"
    assert "No such file" in complaint(bad)
    assert "directory" in complaint(tmp_path)
    for content, cause in [
        (b"", "empty"),
        (whole[:5], "truncated"),
        (whole[:60], "truncated"),
        (whole[:-1], "truncated"),
        (b"words\n" * 999, "not an HDF5 file"),
        (b"CDF\x01" + bytes(999), "classic netCDF"),
        (whole[:8] + b"\x09" + whole[9:], "damaged"),
        (whole[:96] + bytes(len(whole) - 96), "HDF5 cannot open"),
    ]:
        bad.write_bytes(content)
        assert cause in complaint(bad)
    os.mkfifo(tmp_path / "pipe")
    assert "not a regular file" in complaint(tmp_path / "pipe")
    with h5py.File(data_file, "r+"):
        assert "locked" in complaint(data_file)
