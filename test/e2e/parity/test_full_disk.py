"""The disk fills. A limit on the size of files stands for that, and a preloaded library for a fault without warning."""

import errno
import os
from pathlib import Path

import pytest

from harness import faults

pytestmark = pytest.mark.slow

FILL = """
def fill_disk_at(size):
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
def attempt(name, step):
    try: step()
    except Exception as error:
        print(name, type(error).__name__, getattr(error, "errno", None), flush=True)
        return False
    return True
"""
SAVE = 'f.create_dataset("x", data=noise(5, 131072), chunks=(1, 32768), compression="gzip")'
ANOTHER_FILE = """
g = h5py.File("b.h5", "w")
e = g.create_dataset("x", data=noise(100), compression="gzip")
g.flush(); faults.fail_writes(5, count=1)  # the next try for the first file
g.copy("x", "y"); g.visit(print)
layout = h5py.VirtualLayout((100,), "f8"); layout[:] = h5py.VirtualSource(e)
print(g.create_virtual_dataset("v", layout)[:].sum())
g.close()
"""
WITH_FAULTS = faults.PRELOAD | {"PYTHONPATH": Path(faults.__file__).parents[1]}


@pytest.mark.parametrize(
    "program",
    [
        f'def save(): f = h5py.File("a.h5", "w"); {SAVE}\nsave()',
        f'f = h5py.File("a.h5", "w", rdcc_nbytes=1 << 20); d = {SAVE}',  # HDF5 2's default cache would hold it all
    ],
    ids=["dropped", "left_open"],
)
def test_a_file_that_is_never_closed_fails_the_program(same, program):
    assert "File too large" in same(FILL + "fill_disk_at(2 << 20)\n" + program, fails=True).stderr


def test_another_file_still_works(same):
    program = """
fill_disk_at(2 << 20)
try:
    with h5py.File("a.h5", "w") as f:
        d = f.create_dataset("x", (5, 131072), "f8", chunks=(1, 32768), compression="gzip")
        d[...] = noise(5, 131072)
except Exception as error:
    print("save", type(error).__name__, getattr(error, "errno", None))
"""
    another = (
        'g = h5py.File("b.h5", "w"); e = g.create_dataset("x", data=noise(100), compression=1); g.copy("x", "y")\n'
    )
    run = same(FILL + program + another + "report(); sys.stdout.flush(); os._exit(0)")
    assert run.stdout.startswith("save OSError 27")
    assert run.reasons["disk_space"] == 2


def test_a_long_write_fails_no_later_than_on_stock(both):
    program = """
fill_disk_at(80 << 20)
row = np.random.default_rng(0).integers(0, 256, 1 << 20, "u1")
d = h5py.File("a.h5", "w").create_dataset("x", (200, len(row)), "u1", chunks=(1, len(row)), fletcher32=True)
print(next(i for i in range(len(d)) if not attempt("write", lambda: d.__setitem__(i, row))))
report(); sys.stdout.flush(); os._exit(0)
"""
    expected, actual = both(FILL + program)
    *error, row = actual.stdout.split()
    assert error == expected.stdout.split()[:-1] == ["write", "OSError", str(errno.EFBIG)]
    assert 70 <= int(row) <= int(expected.stdout.split()[-1])
    assert actual.stats["writes_served"] > 10
    assert actual.stats["commit_failures"] == 0


def test_a_native_write_does_not_take_the_room_of_waiting_chunks(alone):
    program = """
fill_disk_at(64 << 20)
f = h5py.File("a.h5", "w")
d = f.create_dataset("x", data=noise(9, 1 << 17), chunks=(1, 1 << 17), fletcher32=True)
plain = f.create_dataset("plain", (60 << 20,), "u1")
attempt("plain", lambda: plain.__setitem__(..., np.ones(60 << 20, "u1")))
report(); os._exit(0)
"""
    run = alone(FILL + program)
    assert run.stdout == f"plain OSError {errno.EFBIG}\n"
    assert (run.stats["flushes"], run.stats["commit_failures"]) == (9, 0)


def test_a_file_object_that_fills_fails_the_write(same):
    program = """
class Small(io.BytesIO):
    def write(self, data):
        if self.tell() + len(data) > 2 << 20: raise OSError(28, "full")
        return super().write(data)
d = h5py.File(Small(), "w").create_dataset("x", (80, 32768), "f8", chunks=(1, 32768), fletcher32=True)
assert not attempt("write", lambda: d.__setitem__(..., 1))
report(); os._exit(0)
"""
    assert same(FILL + program).stats["commit_failures"] > 0


UNFORESEEN = f"""
from harness import faults
f = h5py.File("a.h5", "w")
d = f.create_dataset("x", data=noise(100, 100), compression="gzip")
faults.fail_writes({errno.EIO})
"""


def test_an_unforeseen_failure_in_one_file_fails_no_call_on_another(alone):
    program = FILL + UNFORESEEN + 'attempt("query", d.id.get_num_chunks)\nfaults.heal()\n'
    run = alone(program + ANOTHER_FILE, env=WITH_FAULTS)
    assert (run.returncode, run.stdout.split()[3:5]) == (0, ["x", "y"]), run.stderr
    assert run.stats["commit_failures"] == 2


@pytest.mark.parametrize(
    "ending", ["", "del d, f", "del d\nattempt('close', f.close)"], ids=["open", "dropped", "caught"]
)
def test_a_process_that_lost_a_write_does_not_succeed(alone, ending):
    run = alone(FILL + UNFORESEEN + ending, env=WITH_FAULTS)
    assert run.returncode != 0
    assert os.strerror(errno.EIO) in run.stderr
    assert ("close" in run.stdout) == ("close" in ending)


@pytest.mark.parametrize(("status", "expected"), [(0, os.EX_IOERR), (3, 3)])
def test_a_loss_keeps_the_programs_own_status_and_output(alone, status, expected):
    program = f"""
from harness import faults
f = h5py.File("a.h5", "w")
d = f.create_dataset("x", data=noise(100, 100), compression="gzip")
faults.fail_writes({errno.EIO})
del d
for left_open in h5py.h5f.get_obj_ids(f.id, h5py.h5f.OBJ_DATASET):
    while left_open.valid: h5py.h5i.dec_ref(left_open)
faults.heal()
ctypes.CDLL(None).printf(b"kept")
sys.exit({status})
"""
    run = alone(program, env=WITH_FAULTS)
    assert (run.returncode, run.stdout) == (expected, "kept"), run.stderr
