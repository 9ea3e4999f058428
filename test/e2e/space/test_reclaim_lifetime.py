"""The ways in which a file comes to close, forks among them."""

import os
import sys

import h5py
import pytest
from h5py import h5f, h5p
from ledger_tools import ON, assert_holds, change, counts, make, read_ledger, soil_holes, values

from harness import libhdf5

pytestmark = [pytest.mark.slow, pytest.mark.sanitize]


def delete_b_and_close(path, how):
    fapl = h5p.create(h5p.FILE_ACCESS)
    fapl.set_fclose_degree(h5f.CLOSE_STRONG if how == "strong" else h5f.CLOSE_WEAK)
    f = h5py.File(h5f.open(bytes(path), h5f.ACC_RDWR, fapl))
    f["type"] = f["a"].dtype
    f.attrs["x"] = 1
    holders = {
        "dataset": lambda: [f["a"]],
        "group": lambda: [f["/"]],
        "type": lambda: [f["type"]],
        "attribute": lambda: [f.attrs.get_id("x")],
        "several": lambda: [f["a"], f["/"], f["c"], f["a"]],
        "strong": lambda: [f["a"], f["/"]],
        "twice": lambda: [h5f.open(bytes(path), h5f.ACC_RDWR, fapl)],
        "reopened": lambda: [f.id.reopen()],
    }[how]()
    del f["b"], f["type"]
    libhdf5.call("H5Fclose", f.id.id)
    if how == "group":
        holders.insert(0, holders[0]["c"])
    while holders:
        holders.pop()
    assert h5f.get_obj_count(types=h5f.OBJ_FILE) == 0
    return read_ledger(path)


@pytest.mark.parametrize("how", ["dataset", "group", "type", "attribute", "several", "strong", "twice", "reopened"])
def test_holes_are_learnt_whatever_closes_last(jet, tmp_path, how):
    path = make(tmp_path / "x.h5")
    run = jet.call(delete_b_and_close, path, how, options=ON)
    assert run.value.bytes_of("punched") >= 100_000
    assert (run.stats["reclaim"]["checks"], run.stderr) == (1, "")
    soil_holes(path)
    assert_holds(path, "acd")


C_PROGRAM = """
import ctypes, sys
from ctypes import c_int64 as hid
h5 = ctypes.CDLL(sys.prefix + "/lib/libhdf5.so")
h5.H5Fopen.restype = h5.H5Dopen2.restype = hid
for name in sys.argv[2:]:
    h5.H5close()
    file = hid(h5.H5Fopen(sys.argv[1].encode(), 1, hid(0)))
    assert h5.H5Ldelete(file, name.encode(), hid(0)) == 0
    assert h5.H5Dopen2(file, b"a", hid(0)) > 0
"""


def test_files_left_open_at_exit_and_across_a_restart_of_the_library(jet, tmp_path):
    path = make(tmp_path / "x.h5")
    run = jet.script(C_PROGRAM, path, "b", "c", options=ON)
    assert (counts(run)["ledgers_written"], run.stderr) == (2, "")
    assert read_ledger(path).bytes_of("punched") >= 190_000
    assert_holds(path, "ad")


FAILED_CLOSE = """
import ctypes, resource, signal, sys
from ctypes import c_int64 as hid
h5 = ctypes.CDLL(sys.prefix + "/lib/libhdf5.so")
h5.H5Fopen.restype = h5.H5Fcreate.restype = h5.H5Gcreate2.restype = hid
doomed = hid(h5.H5Fcreate(sys.argv[2].encode(), 2, hid(0), hid(0)))
other = hid(h5.H5Fopen(sys.argv[1].encode(), 1, hid(0)))
assert h5.H5Ldelete(other, b"b", hid(0)) == 0
for name in range(20):
    h5.H5Gclose(hid(h5.H5Gcreate2(doomed, b"%d" % name, hid(0), hid(0), hid(0))))
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
limits = resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
assert h5.H5Fclose(doomed) < 0
resource.setrlimit(resource.RLIMIT_FSIZE, limits)
if sys.argv[3] == "retry":
    assert h5.H5Fclose(doomed) == 0
"""


@pytest.mark.parametrize("then", ["retry", "exit"])
def test_a_failed_close_does_not_harm_another_file(jet, tmp_path, then):
    path = make(tmp_path / "x.h5")
    jet.script(FAILED_CLOSE, path, tmp_path / "doomed.h5", then, options=ON)
    assert read_ledger(path).bytes_of("punched") >= 90_000
    assert_holds(path, "acd")


def refill_through_a_link(path, outer_path):
    """The link's own access list reaches sec2 past the connector, and its group outlives the file's identifier."""
    lapl = h5p.create(h5p.LINK_ACCESS)
    fapl = h5p.create(h5p.FILE_ACCESS)
    fapl.set_fapl_sec2()
    lapl.set_elink_fapl(fapl)
    with h5py.File(outer_path, "w") as outer:
        outer["link"] = h5py.ExternalLink(path, "/")
        f = h5py.File(path, "r+")
        del f["c"]
        f["x"] = values("x", 150_000)
        root = h5py.Group(h5py.h5o.open(outer.id, b"link", lapl))
        assert root.id.fileno == f.id.fileno
        f.close()
        root["y"] = values("y")


def test_a_file_that_is_also_open_through_an_external_link(jet, holed, tmp_path):
    run = jet.call(refill_through_a_link, holed, tmp_path / "outer.h5", options=ON)
    assert counts(run) == {"ledgers_valid": 1, "ledgers_written": 1}
    soil_holes(holed)
    assert_holds(holed, "adxy")


def refill_through_a_cached_link(path, outer_path):
    """The link cache keeps the file open with no identifier, so its holes are learnt and then filled."""
    fapl = h5p.create(h5p.FILE_ACCESS)
    libhdf5.call("H5Pset_elink_file_cache_size", fapl, 4)
    with h5py.File(h5f.create(bytes(outer_path), fapl=fapl)) as outer:
        outer["link"] = h5py.ExternalLink(path, "/")
        with h5py.File(path, "r+") as f:
            del f["b"]
            assert "a" in outer["link"]
        outer["link"]["y"] = values("y", 90_000)


def test_holes_that_hdf5_fills_after_they_were_learnt_are_forgotten(jet, tmp_path):
    path = make(tmp_path / "x.h5")
    run = jet.call(refill_through_a_cached_link, path, tmp_path / "outer.h5", options=ON)
    assert run.stats["reclaim"]["checks"] == 1
    soil_holes(path)
    assert_holds(path, "acdy")


def close_mounted(path, child_path):
    with h5py.File(path, "r+") as parent, h5py.File(child_path, "r+") as child:
        del parent["b"], child["b"]
        parent.create_group("mount")
        libhdf5.call("H5Fmount", parent, "mount", child, 0)
        del parent["mount/c"]


def test_mounted_files(jet, tmp_path):
    path, child_path = make(tmp_path / "parent.h5"), make(tmp_path / "child.h5")
    assert jet.call(close_mounted, path, child_path, options=ON).stats["reclaim"]["files"] == 2
    change(path, ["mount"])
    for each, names in ((path, "acd"), (child_path, "ad")):
        soil_holes(each)
        assert_holds(each, names)


def share_with_a_child(path, last, late_names):
    """Both processes close the file. The one that does so last first adds datasets."""
    f = h5py.File(path, "r+")
    f["x"] = values("x", 10_000)
    del f["c"], f["d"]
    f.flush()
    wait, go = os.pipe()
    child = os.fork()
    if (child == 0) == (last == "child"):
        os.read(wait, 1)
        for name in late_names:
            f[name] = values(name)
    f.close()
    os.write(go, b".")
    if child == 0:
        sys.exit(0)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize("late_names", ["", "uvw"])
@pytest.mark.parametrize("last", ["parent", "child"])
def test_a_file_that_is_open_across_a_fork(jet, holed, last, late_names):
    run = jet.call(share_with_a_child, holed, last, late_names, options=ON)
    assert counts(run) == {"ledgers_valid": 1, "stopped_fork": 1}
    assert [stats["reclaim"]["syncs"] for stats in run.forked_stats] == [0]
    assert read_ledger(holed) is None
    jet.call(change, holed, "", "yz", options=ON)
    assert_holds(holed, "axyz" + late_names)


def start_a_program_while_open(path):
    with h5py.File(path, "r+") as f:
        del f["b"]
        os.system("true")


def test_starting_a_program_is_no_fork(jet, tmp_path):
    assert "ledgers_written" in counts(jet.call(start_a_program_while_open, make(tmp_path / "x.h5"), options=ON))
