"""Cached chunks outlive their file's close, and are checked against the stored bytes before they are used."""

import os
import subprocess
import zlib

import h5py
import numpy as np
import pytest

from harness import assert_same
from harness.datasets import create, creation_list, make_file, read_file, sample

pytestmark = pytest.mark.sanitize

SHAPE, CHUNKS = (64, 256), (32, 128)


def read_rows(path, rows):
    return [read_file(path, row) for row in rows]


def test_a_reopened_file_is_checked_and_not_decoded_again(compare, tmp_path):
    run = compare(read_rows, make_file(tmp_path / "input.h5", sample(SHAPE), CHUNKS), [3, 20, 9, 1, 30])
    run.assert_reads_served(5)
    assert run.stats["revalidations"] == 4 * 2


def write_version(path, seed=0, dtype="i4", pipeline=("shuffle", "deflate"), mask=0, fill=0, holes=False):
    """Write a file whose chunks have the same addresses and sizes whatever the arguments are."""
    with h5py.File(path, "w") as f:
        dcpl = creation_list(CHUNKS, pipeline)
        dcpl.set_fill_value(np.array(fill, dtype))
        x = create(f, "x", SHAPE, dtype, dcpl)
        size = np.prod(CHUNKS) * x.dtype.itemsize
        for corner in [(0, 0), (32, 0), (32, 128), (0, 128)][: 3 if holes else 4]:
            x.id.write_direct_chunk(corner, zlib.compress(sample(size, "u1", [seed, *corner]).tobytes(), 0), mask)
    os.truncate(path, 1 << 18)
    return path


def read_across_rewrites(path, versions):
    results = []
    times = os.stat(path)
    for version in versions:
        subprocess.run(["dd", f"if={version}", f"of={path}", "conv=notrunc", "status=none"], env={}, check=True)
        os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
        now = os.stat(path)
        assert (now.st_ino, now.st_size, now.st_mtime_ns) == (times.st_ino, times.st_size, times.st_mtime_ns)
        results.append(read_file(path, np.s_[::9]))
    return results


def test_a_file_rewritten_by_another_process_with_the_same_size_and_time(jet, tmp_path):
    changes = [{"seed": 1}, {"mask": 1}, {"pipeline": ["deflate"]}, {"dtype": ">i4"}, {"dtype": "i2"}]
    changes += [{"holes": True}, {"holes": True, "fill": 7}]
    first = write_version(tmp_path / "first.h5")
    changed = [write_version(tmp_path / f"{number}.h5", **change) for number, change in enumerate(changes)]
    versions = [first, *(version for other in changed for version in (first, other)), *changed]
    run = jet.call(read_across_rewrites, write_version(tmp_path / "input.h5"), versions)
    assert_same(run.value, [read_file(version, np.s_[::9]) for version in versions])
    run.assert_reads_served(len(versions))
    assert run.stats["revalidations"] > 0
