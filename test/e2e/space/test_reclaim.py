"""Holes are remembered, reused, trimmed and punched, and files that cannot be served are left to HDF5."""

import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from ledger_tools import ON, assert_holds, change, counts, make, read_ledger, soil_holes, total, values

from harness import libhdf5
from harness.datasets import GZIP, outcome, sample
from harness.versions import HAS_ADDRESS_TABLE

pytestmark = pytest.mark.sanitize


def churn(path, rounds):
    for turn in range(rounds):
        name = "abcd"[turn % 4]
        change(path, delete=name)
        change(path, add=name, size=100_000 - turn)


def test_a_file_stops_growing_only_when_asked(jet, tmp_path):
    off, on = (make(tmp_path / name, "abcdz") for name in ("off.h5", "on.h5"))
    assert "reclaim" not in jet.call(churn, off, 40).stats
    run = jet.call(churn, on, 40, options=ON)
    assert on.stat().st_size < 650_000 < 4_000_000 < off.stat().st_size
    assert total(run, "reused_bytes") > 2_500_000
    assert_holds(on, "abcdz")


def can_punch(folder):
    (folder / "probe").write_bytes(bytes(1 << 18))
    return subprocess.run(["fallocate", "--punch-hole", "--length", "256KiB", folder / "probe"]).returncode == 0


def test_blocks_go_back_to_the_file_system(jet, tmp_path):
    if not can_punch(tmp_path):
        pytest.skip("the file system cannot punch holes")
    path = make(tmp_path / "x.h5", size=1_000_000)
    run = jet.call(change, path, "bc", options=ON)
    assert path.stat().st_blocks * 512 < 2_300_000
    assert 1_700_000 < run.stats["reclaim"]["classes"]["punched"]["punched_bytes"] <= 2_000_000
    assert_holds(path, "ad")


def test_old_holes_at_the_end_are_trimmed(jet, tmp_path):
    path = make(tmp_path / "x.h5", "abc")
    jet.call(change, path, "b", options=ON)
    assert total(jet.call(change, path, "c", options=ON), "trimmed_bytes") >= 200_000
    assert path.stat().st_size < 110_000
    assert_holds(path, "a")


def replace_and_add_tiny(path):
    for turn in range(10):
        with h5py.File(path, "r+") as f:
            del f["b"]
            f["b"] = values("b", 100_000 + 1000 * turn)
            f[str(turn)] = values(str(turn), 100)


def test_tiny_datasets_splinter_no_large_hole(jet, tmp_path):
    path = make(tmp_path / "x.h5")
    jet.call(replace_and_add_tiny, path, options=ON)
    assert path.stat().st_size < 650_000  # "b" takes turns between two places
    assert_holds(path, "abcd0123456789")


def write_one_value(path):
    with h5py.File(path, "r+") as f:
        f.create_dataset("e", (90_000,), "u1")[7] = 1


def test_a_reused_hole_reads_as_zeros(jet, holed):
    soil_holes(holed)
    assert total(jet.call(write_one_value, holed, options=ON), "reused_bytes") >= 90_000
    with h5py.File(holed) as f:
        assert np.flatnonzero(f["e"]).tolist() == [7]


def look_at(paths):
    for path in paths:
        for mode in ("r", "r+", "a"):
            with h5py.File(path, mode) as f:
                f["a"][...]
                f.flush()


def test_opening_and_closing_changes_no_byte(jet, holed, tmp_path):
    appended = Path(shutil.copy2(holed, tmp_path / "appended.h5"))
    change(appended, add="e")
    paths = [holed, appended, make(tmp_path / "old.h5"), make(tmp_path / "new.h5", libver="latest", userblock_size=512)]
    before = [path.read_bytes() for path in paths]
    run = jet.call(look_at, paths, options=ON)
    assert [path.read_bytes() for path in paths] == before
    assert (run.stats["reclaim"]["files"], run.stats["reclaim"]["syncs"]) == (8, 0)


def test_a_file_that_is_written_once_is_what_stock_writes(jet, tmp_path):
    run = jet.call(make, tmp_path / "jet.h5", options=ON)
    assert (tmp_path / "jet.h5").read_bytes() == make(tmp_path / "stock.h5").read_bytes()
    assert (run.stats["reclaim"]["files"], run.stats["reclaim"]["syncs"]) == (1, 0)


def make_and_delete(path):
    with h5py.File(path, "w") as f:
        for name in "abc":
            f[name] = values(name)
        del f["b"]


def test_holes_of_a_new_file_are_remembered(jet, tmp_path):
    jet.call(make_and_delete, tmp_path / "x.h5", options=ON)
    assert read_ledger(tmp_path / "x.h5").bytes_of("punched") >= 100_000


def delete_under(path, kind):
    name, fapl = bytes(path), h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    if kind == "short addresses":
        fcpl = h5py.h5p.create(h5py.h5p.FILE_CREATE)
        fcpl.set_sizes(4, 4)
        h5py.h5f.create(name, fcpl=fcpl).close()
        change(path, add="abcd")
    else:
        strategies = {"persist": {"fs_strategy": "fsm", "fs_persist": True}, "paged": {"fs_strategy": "page"}}
        make(path, libver="latest", **strategies.get(kind, {}))
    if kind in ("core", "stdio"):
        getattr(fapl, f"set_fapl_{kind}")()
    if kind == "cache image":
        libhdf5.call("H5Pset_mdc_image_config", fapl, np.array([1, 1, -1], "i4"))
    fapl.set_libver_bounds(h5py.h5f.LIBVER_LATEST, h5py.h5f.LIBVER_LATEST)
    flags = h5py.h5f.ACC_RDWR | (h5py.h5f.ACC_SWMR_WRITE if kind == "swmr" else 0)
    with h5py.File(h5py.h5f.open(name, flags, fapl)) as f:
        del f["b"]
        if kind == "swmr later":
            f.swmr_mode = True


def update_after_a_refused_swmr_start(path):
    with h5py.File(path, "r+") as f:
        with pytest.raises(RuntimeError, match="version"):
            f.swmr_mode = True
        del f["b"]


def test_a_file_too_old_for_swmr_is_still_served(jet, tmp_path):
    path = make(tmp_path / "x.h5")
    assert counts(jet.call(update_after_a_refused_swmr_start, path, options=ON))["ledgers_written"] == 1


@pytest.mark.parametrize(
    ("kind", "counter"),
    [
        ("persist", "skipped_strategy"),
        ("paged", "skipped_strategy"),
        ("swmr", "skipped_swmr"),
        ("swmr later", "skipped_swmr"),
        ("core", "skipped_driver"),
        ("stdio", "skipped_driver"),
        ("short addresses", "skipped_format"),
        ("cache image", "skipped_format"),
    ],
)
@pytest.mark.slow
def test_files_that_cannot_be_served_are_left_alone(jet, tmp_path, kind, counter):
    path = tmp_path / "x.h5"
    run = jet.call(delete_under, path, kind, options=ON)
    assert counter in counts(run)
    assert run.stats["reclaim"]["syncs"] == 0
    assert read_ledger(path) is None
    assert_holds(path, "acd")


def bad_opens(path):
    Path("text").write_text("not HDF5")
    with h5py.File(path, "r+") as f:
        opens = [("absent", "r+"), ("text", "r+"), (path, "w"), (path, "x"), ("no/folder", "w")]
        return f.driver, [outcome(h5py.File, *each) for each in opens]


def test_the_driver_and_its_errors_are_those_of_stock(compare, holed):
    assert compare(bad_opens, holed, options=ON).value[0] == "sec2"


def rewrite_and_read(path):
    for seed in range(4):
        with h5py.File(path, "r+") as f:
            f["x"][...] = sample(f["x"].shape, seed=seed) >> (3 * seed % 8)
    with h5py.File(path, "r+") as f:
        return f["x"][...]


def test_workers_still_read_from_the_descriptor(jet, tmp_path):
    with h5py.File(tmp_path / "x.h5", "w") as f:
        f.create_dataset("x", data=sample((1024, 1024)), chunks=(64, 64), **GZIP)
    run = jet.call(rewrite_and_read, tmp_path / "x.h5", options=f"{ON},threads=2")
    assert np.array_equal(run.value, sample((1024, 1024), seed=3) >> 1)
    if HAS_ADDRESS_TABLE:
        assert run.stats["direct_file_reads"] > 0
    assert total(run, "reused_bytes") > 0
