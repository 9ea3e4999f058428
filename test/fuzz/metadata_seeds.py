"""Write small files with each kind of index and group, for metadata_fuzz.cc to start from."""

import itertools
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np
from h5py import h5f, h5o, h5p

from harness import vlen


def dataset(shape, **options):
    return lambda f: f.create_dataset("x", data=np.ones(shape, "u1"), **options)


def sparse(length, maxshape):
    def make(f):
        data = f.create_dataset("x", (length,), "u1", chunks=(1,), maxshape=maxshape)
        data[5] = data[length - 1] = 1
        return data

    return make


def group(members, **options):
    def make(f):
        made = f.create_group("x", **options)
        made["soft"], made["self"] = h5py.SoftLink("/x"), made
        target = f.create_dataset("target", data=[1])
        for i in range(members):
            made[f"member {i}"] = target
        for i in range(5):
            made.attrs[f"attribute {i}"] = np.arange(20)
        return made

    return make


OBJECTS = {
    "contiguous": dataset((4, 10)),
    "single": dataset((4, 10), chunks=(4, 10), compression="gzip"),
    "fixed": dataset((10, 10), chunks=(1, 1), fletcher32=True),
    "extensible": dataset((310,), chunks=(1,), maxshape=(None,)),
    "unlimited": dataset((18, 12), chunks=(1, 1), maxshape=(None, None)),
    "fixed-pages": sparse(1501, None),
    "extensible-pages": sparse(200_001, (None,)),
    "compact": group(2),
    "large": group(60),
    "ordered": group(20, track_order=True),
}

folder = Path(sys.argv[1])
with tempfile.TemporaryDirectory() as scratch:
    path = Path(scratch, "seed.h5")
    for name, version, width in itertools.product(OBJECTS, (h5f.LIBVER_EARLIEST, h5f.LIBVER_LATEST), (4, 8)):
        fapl = h5p.create(h5p.FILE_ACCESS)
        fapl.set_libver_bounds(version, h5f.LIBVER_LATEST)
        with vlen.new_file(path, user_block=512 * (width == 4), sizes=(width, 8), fapl=fapl) as f:
            address = h5o.get_info(OBJECTS[name](f).id).addr
        (folder / f"{name}-{version}-{width}").write_bytes(path.read_bytes() + address.to_bytes(2, "little"))
