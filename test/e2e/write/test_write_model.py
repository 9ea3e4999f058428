"""Seeded sequences of every operation, checked against a model as they run and by stock HDF5 afterwards.

Some steps fork or change a file from outside, and a third of the sequences end in a process that never closes its
files. The statistics are those of the first process alone.

The sequences are in support/writer/. H5JET_SEQUENCES sets their number, as `make model` does.
"""

import json
import os
import shutil

import h5py
import pytest

from harness import BUILD, Host, libhdf5
from harness.versions import HDF5_VERSION

WRITER = BUILD / "test" / "writer"
BATCH = 50  # sequences in one process, which share its cache
SEQUENCES = int(os.environ.get("H5JET_SEQUENCES", 400))

# The options, and the size up to which a chunk certainly fits. Most chunks have under 2 KB, and the largest 100 KB.
SETTINGS = [
    ("budget=64MiB,threads=2", 2**20),
    ("budget=32KiB,threads=2", 2048),
    ("budget=16KiB,threads=3,w0=1", 1024),
    ("budget=1MiB,threads=4,w0=0", 100_000),
    ("budget=64MiB,threads=2,write_behind=off", 2**20),
    ("budget=8KiB,threads=1", 256),
    ("budget=64KiB,threads=2,write_behind=off,read_ahead=off", 4096),
    ("budget=1KiB,threads=2", 0),
]

# Every batch does at least these.
COMMON = """write write_rows write_several write_transformed read read_transformed grow shrink use_view write_chunk
read_chunk query_chunks create open_handle close_handle link unlink copy flush toggle_mount close_one_file reopen_files
open_by_mount open_by_external_link read_in_child view_in_child overwrite_chunk write_in_another_process read_natively
write_natively end_by_exit end_by_handing_over end_by_signal end_by_underscore_exit"""


def run_writer(host, *arguments, options="", one_core=False):
    """Runs it on the same libhdf5 as this Python, whichever it was built with."""
    preload = ":".join(filter(None, [os.environ.get("H5JET_PRELOAD"), libhdf5.path()]))
    pinned = ["taskset", "--cpu-list", min(os.sched_getaffinity(0))] if one_core else []
    env = {"LD_PRELOAD": preload, "ASAN_OPTIONS": "detect_leaks=0"}
    if HDF5_VERSION < (1, 14, 6):  # stock fails to follow an external link to a file that is open without a lock
        env["HDF5_USE_FILE_LOCKING"] = "FALSE"
    return host.run([*pinned, WRITER, *arguments], options=options, env=env)


def check_with_stock(folder):
    assert int(run_writer(Host(folder, with_h5jet=False), "check").stdout) > BATCH


@pytest.mark.slow
def test_the_model_describes_stock(stock):
    tally = json.loads(run_writer(stock, "run", 0, 200, 0).stdout)
    check_with_stock(stock.folder)
    assert tally["hdf5_major"] == h5py.version.hdf5_version_tuple[0]
    rare = ["take_image", "refresh", "start_swmr", "rewrite_before_end", *(f"close_degree_{n}" for n in (1, 2, 3))]
    indexes = [f"index_{index}" for index in (0, 1, 3, 4, 5)]  # all but the implicit one, which has no filters
    assert all(tally[name] >= 5 for name in [*COMMON.split(), *rare, *indexes]), tally


def test_the_check_sees_a_lost_write(stock):
    run_writer(stock, "run", 0, 5, 0)
    path = next(path for path in sorted(stock.folder.glob("*closed0.h5.expected")) if path.read_text())
    with h5py.File(path.with_suffix(""), "r+") as f:
        f[path.read_text().split()[0]][...] = 4001
    with pytest.raises(AssertionError, match="was expected"):
        check_with_stock(stock.folder)


@pytest.mark.parametrize(
    "batch",
    [
        pytest.param(n, marks=[pytest.mark.sanitize] * (n < 3) + [pytest.mark.slow] * (n > 0))
        for n in range(-(-SEQUENCES // BATCH))
    ],
)
def test_sequences(jet, tmp_path, batch):
    options, fitting_bytes = SETTINGS[batch % len(SETTINGS)]
    arguments = "run", batch * BATCH, BATCH, fitting_bytes
    run = run_writer(jet, *arguments, options=options)
    assert run.stderr == ""
    check_with_stock(jet.folder)

    tally = json.loads(run.stdout)
    assert all(tally.get(name) for name in COMMON.split()), tally
    must, may, never = (tally.get(f"writes_{kind}", 0) for kind in ("to_serve", "that_may_not_fit", "to_leave"))
    assert run.stats["writes_served"] + run.stats["writes_native"] == must + may + never
    assert must <= run.stats["writes_served"] <= must + may, (tally, run.reasons)
    assert run.reasons["native_connector"] >= tally["read_natively"] + tally["write_natively"]
    assert run.stats["peak_bytes"] <= run.stats["budget_bytes"]
    assert run.stats["commit_failures"] == 0
    assert not {"bad_chunk", "alternating"} & run.reasons.keys()

    # On one core the workers run at quite other times.
    again = Host(tmp_path / "again", with_h5jet=True)
    run_writer(again, *arguments, options=options, one_core=True)
    for path in sorted(jet.folder.glob("*.h5")):
        same = path.read_bytes() == (again.folder / path.name).read_bytes()
        assert same, f"{path.name} differs between two runs"
    shutil.rmtree(again.folder)
    shutil.rmtree(jet.folder)
