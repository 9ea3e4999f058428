"""A crash or an I/O error at each step of an update loses space and nothing else.

HDF5's own flush of metadata is not safe against a crash, so that one call is spared.
"""

import ctypes
import itertools
import os
import shutil

import h5py
import pytest
from ledger_tools import ON, assert_holds, change, make, soil_holes, values

from harness import BUILD

pytestmark = pytest.mark.slow

CRASHED = 77
OLD_FORMAT = {"libver": ("earliest", "v110")}  # later ones refuse a file that was not closed, until h5clear has run


def update(path, step, crash, delete, add, log):
    faults = ctypes.CDLL(None)
    faults.struck_call.restype = ctypes.c_char_p
    faults.plan_fault(step, crash)
    faults.count_calls(True)
    try:
        f = h5py.File(path, "r+", **OLD_FORMAT)
        for name in add:
            f[name] = values(name, 70_000)
        for name in delete:
            del f[name]
        faults.count_calls(False)
        f.flush()
        os.write(log, b"flushed ")
        faults.count_calls(True)
        f.close()
        os.write(log, b"closed ")
    except (OSError, RuntimeError) as error:
        os.write(log, b"lost " if "lost some" in str(error) else b"failed ")
    finally:
        os.write(log, faults.struck_call())
        os._exit(0)


def strike_each_step(original, crash, delete, add):
    """Returns each victim and what its update got to."""
    victims = []
    for step in itertools.count():
        path = original.with_name(f"step{step}.h5")
        shutil.copy2(original, path)
        read, write = os.pipe()
        if (child := os.fork()) == 0:
            update(path, step, crash, delete, add, write)
        os.close(write)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, CRASHED)
        with open(read) as stream:
            log = stream.read().split()
        if status == 0 and log == ["flushed", "closed"]:
            return victims
        victims.append((path, log))


def fill_holes(paths):
    for path in paths:
        change(path, add="xyz", size=60_000)


@pytest.mark.parametrize("crash", [True, False], ids=["crash", "error"])
@pytest.mark.parametrize(("delete", "add"), [("d", "g"), ("ef", ""), ("a", "gh")], ids=["reuse", "trim", "grow"])
def test_each_step(jet, tmp_path, crash, delete, add):
    original = make(tmp_path / "original.h5", "abcdef", **OLD_FORMAT)
    jet.call(change, original, "b", options=ON)
    preload = {"LD_PRELOAD": BUILD / "test/libcrash_shim.so"}
    victims = jet.call(strike_each_step, original, crash, delete, add, options=ON, env=preload).value
    assert sum("flushed" in log for _, log in victims) >= 6
    if not crash:
        assert {log[-1] for _, log in victims} == {"pwrite", "ftruncate", "fdatasync", "fallocate", "fsetxattr"}
        assert all("lost" in log for _, log in victims if "fdatasync" in log)

    expected = {path: set("acdef" + add) - set(delete) if "flushed" in log else set("acdef") for path, log in victims}
    for path, names in expected.items():
        assert_holds(path, names)
    jet.call(fill_holes, list(expected), options=ON)
    for path, names in expected.items():
        soil_holes(path)
        assert_holds(path, names | set("xyz"))
