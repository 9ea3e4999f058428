"""An open virtual dataset keeps its sources, whatever becomes of their names. A program is a list of steps."""

import os
import random
import tempfile
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import libhdf5
from harness.versions import OPENS_SOURCE_FILES

ROWS, COLUMNS = 4, 50
SHAPE = (3 * ROWS, COLUMNS)
REFUSED = "refused for a lost file"
WRITING_STEPS = ["grow", "delete_source", "move_source", "create_source", "delete_other"]
STEPS = ["read", "points", "outer", "replace", "remove", "mount", "unmount", "refresh", "refresh_other", "reopen"]


def write_source(file, name, value):
    file.create_dataset(name, data=np.full((ROWS, COLUMNS), value, "i4"), chunks=(1, COLUMNS), compression=1)


def write_file(path, value):
    with h5py.File(path, "w") as f:
        write_source(f, "x", value)


class Program:
    """`v` stacks 10 from first.h5, 11 from second.h5 and 12 from its own file. `other` is alike; `outer` maps `v`."""

    def __init__(self, mode):
        self.folder = Path(tempfile.mkdtemp(dir=".")).resolve()
        for name, value in [("first.h5", 10), ("second.h5", 11), ("child.h5", 77)]:
            write_file(self.folder / name, value)
        with h5py.File(self.folder / "v.h5", "w") as f:
            write_source(f, "point/x", 12)
            f.create_group("group")
            layout = h5py.VirtualLayout(SHAPE, "i4", maxshape=(None, COLUMNS))
            for i, source in enumerate([("first.h5", "x"), ("second.h5", "x"), (".", "point/x")]):
                layout[ROWS * i : ROWS * (i + 1)] = h5py.VirtualSource(*source, (ROWS, COLUMNS))
            for name in ("v", "other"):
                f.create_virtual_dataset(name, layout, fillvalue=-1)
            layout = h5py.VirtualLayout(SHAPE, "i4")
            layout[:] = h5py.VirtualSource(".", "v", SHAPE)
            f.create_virtual_dataset("outer", layout, fillvalue=-2)
        self.file = h5py.File(self.folder / "v.h5", mode)
        self.child = h5py.File(os.path.relpath(self.folder / "child.h5"), mode)
        self.data, self.outer_data = self.file["v"], self.file["outer"]

    def read(self):
        return self.data[: 3 * ROWS][::ROWS, 0].tolist()

    def read_second(self):
        return self.data[ROWS : 2 * ROWS][::ROWS, 0].tolist()

    def points(self):
        mask = np.zeros(self.data.shape, bool)
        mask[: 3 * ROWS : ROWS, 0] = True
        return self.data[mask].tolist()

    def outer(self):
        return self.outer_data[...][::ROWS, 0].tolist()

    def write(self):
        self.data[:ROWS] = 55

    def first_on_disk(self):
        with h5py.File(self.folder / "first.h5", self.file.mode) as f:
            return int(f["x"][0, 0])

    def replace(self):
        write_file(self.folder / "new.h5", 99)
        os.replace(self.folder / "new.h5", self.folder / "first.h5")

    def remove(self):
        os.remove(self.folder / "first.h5")

    def chdir(self):
        os.chdir(self.folder)

    def mount(self):
        libhdf5.call("H5Fmount", self.file, "point", self.child, libhdf5.H5P_DEFAULT)

    def unmount(self):
        libhdf5.call("H5Funmount", self.file, "point")

    def refresh(self):
        self.data.refresh()

    def refresh_other(self):
        self.file["other"].refresh()

    def reopen(self):
        self.data.id.close()
        self.data = self.file["v"]

    def grow(self):
        self.data.id.set_extent((len(self.data) + ROWS, COLUMNS))

    def delete_source(self):
        del self.file["point/x"]

    def move_source(self):
        self.file.move("point/x", "moved")

    def create_source(self):
        write_source(self.file, "point/x", 88)

    def delete_other(self):
        del self.file["group"]


def run_programs(programs):
    """What each step gives. A program is a mode and its steps, in one string."""
    results = []
    for mode, *steps in map(str.split, programs):
        program = Program(mode)
        results.append([])
        with program.child, program.file:
            for step in map(program.__getattribute__, steps):
                try:
                    results[-1].append(step())
                except (AssertionError, KeyError, OSError, RuntimeError, ValueError) as error:
                    results[-1].append(REFUSED if '"first.h5" was removed or replaced' in str(error) else "failed")
    return results


@pytest.mark.sanitize
def test_a_source_stays_the_same_dataset(compare):
    programs = [
        "r+ read mount grow read",
        "r+ read grow mount read",
        "r+ read mount refresh read",
        "r+ mount read unmount grow read",
        "r+ read delete_source grow read",
        "r+ read delete_source create_source refresh read",
        "r+ read grow remove read",
        "r+ points replace grow read",
        "r read refresh_other replace read",
        "r read mount refresh_other read",
        "r read remove refresh read",
        "r read remove mount read_second",
        "r mount read chdir points",
        "r+ outer move_source read",
        "r mount outer unmount reopen read",
        "r read outer remove read",
    ]
    assert compare(run_programs, programs).stats["reads_served"] > 0 or not OPENS_SOURCE_FILES


@pytest.mark.sanitize
@pytest.mark.skipif(not OPENS_SOURCE_FILES, reason="HDF5 has the sources open itself")
def test_a_lost_file_is_never_taken_for_fill_values_or_for_its_replacement(jet):
    expected = {
        "r+ read replace refresh write first_on_disk": [REFUSED, 99],
        "r+ read replace refresh_other write first_on_disk": [REFUSED, 99],
        "r+ read remove grow refresh read read_second": [REFUSED, [11]],
        "r read remove refresh_other read read_second": [REFUSED, [11]],
        "r read remove outer read_second": [REFUSED, [11]],
    }
    results = jet.call(run_programs, list(expected)).value
    assert {program: result[-2:] for program, result in zip(expected, results, strict=True)} == expected


def random_program(rng):
    mode = rng.choice(["r", "r+"])
    steps = rng.choices(STEPS + WRITING_STEPS * (mode == "r+"), k=rng.randint(2, 6))
    if mode == "r" and "outer" in steps:  # stock HDF5 can crash if it refreshes a dataset that is open twice
        steps = [step for step in steps if not step.startswith("refresh")]
    return " ".join([mode, rng.choice(["read", "read_second", "points"]), *steps, "read_second", "read", "points"])


@pytest.mark.slow
def test_random_programs(stock, jet):
    rng = random.Random(1)
    programs = [random_program(rng) for _ in range(200)]
    run = jet.call(run_programs, programs)
    assert run.stats["reads_served"] > 0 or not OPENS_SOURCE_FILES
    for program, ours, stocks in zip(programs, run.value, stock.call(run_programs, programs).value, strict=True):
        may_refuse = "remove" in program or "replace" in program
        for our, its in zip(ours, stocks, strict=True):
            assert our == its or (may_refuse and our == REFUSED), program
