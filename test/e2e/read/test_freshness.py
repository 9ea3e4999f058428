"""No read is stale: each scenario fills the cache, changes the data in its own way, and reads again."""

import os
import zlib

import h5py
import numpy as np
import pytest
from h5py import h5p

from harness import libhdf5
from harness.datasets import GZIP, create, creation_list, make_file, read_file, sample

pytestmark = [pytest.mark.slow, pytest.mark.sanitize]

SHAPE, CHUNKS = (30, 40), (8, 16)
SCENARIOS = []


def scenario(function):
    """Register a generator that takes a new file with a cached dataset "x", and yields the datasets to read."""
    SCENARIOS.append(function)
    return function


def add(group, name, seed, shape=SHAPE, dtype="i4", chunks=CHUNKS):
    return group.create_dataset(name, data=sample(shape, dtype, seed), chunks=chunks, maxshape=(None, None), **GZIP)


@scenario
def write_through_the_same_and_another_handle(f):
    x, other = f["x"], f["x"]
    for seed, part in enumerate([np.s_[...], np.s_[3], np.s_[8:16, 16:32], np.s_[::7, ::5], np.s_[29, 39]]):
        (x, other)[seed % 2][part] = sample(SHAPE, seed=seed + 1)[part]
        yield x


@scenario
def write_through_links_and_a_second_open(f):
    f["hard"], f["soft"] = f["x"], h5py.SoftLink("/x")
    with h5py.File(f.filename, "r+") as again, h5py.File("linking.h5", "w") as linking:
        linking["external"] = h5py.ExternalLink(f.filename, "/x")
        for row, (file, name) in enumerate([(f, "hard"), (f, "soft"), (again, "x"), (linking, "external")]):
            file[name][row * 7] = -row
            yield f["x"]


@scenario
def write_that_goes_native(f):
    x = f["x"]
    dxpl = h5p.create(h5p.DATASET_XFER)
    libhdf5.call("H5Pset_data_transform", dxpl, "x+1")
    for seed in (1, 2):
        x.id.write(h5py.h5s.ALL, h5py.h5s.ALL, sample(SHAPE, seed=seed), dxpl=dxpl)
        yield x


@scenario
def resize(f):
    x = f["x"]
    for shape in [(13, 21), SHAPE, (50, 70), (0, 70), (9, 17)]:
        x.resize(shape)
        if x.size:
            yield x
            x[-1] = 5
            yield f["x"]


@scenario
def shrink_and_grow_with_no_read_between(f):
    f["x"].resize((3, 3))
    f["x"].resize(SHAPE)
    yield f["x"]


@scenario
def unlink_and_reuse_the_token(f):
    address = h5py.h5o.get_info(f["x"].id).addr
    for seed, settings in enumerate([{}, {"dtype": "f4"}, {"chunks": (16, 8)}, {"shape": (40, 30)}]):
        del f["x"]
        assert h5py.h5o.get_info(add(f, "x", seed + 1, **settings).id).addr == address
        yield f["x"]
    del f["x"]
    yield f.create_dataset("x", (40, 30), "i4", chunks=CHUNKS, maxshape=(None, None), **GZIP)


@scenario
def unlink_the_parent(f):
    for seed in range(3):
        yield add(f.create_group("a/b"), "x", seed)
        del f["a"]


@scenario
def unlink_while_open(f):
    x = f["x"]
    del f["x"]
    yield add(f, "x", 1)
    yield x


@scenario
def anonymous_datasets(f):
    for seed in range(3):
        anonymous = add(f, None, seed)
        yield anonymous
        anonymous.id.close()


@scenario
def copy_onto_a_freed_token(f):
    add(f, "other", 1)
    del f["x"]
    f.copy("other", "x")
    yield f["x"]


@scenario
def swap_names(f):
    yield add(f, "y", 1)
    for old, new in ["xz", "yx", "zy"]:
        f.move(old, new)
    yield from (f["x"], f["y"])


@scenario
def write_through_a_virtual_dataset(f):
    with h5py.File("virtual.h5", "w") as elsewhere:
        for value, (file, source) in enumerate([(f, "."), (elsewhere, f.filename)]):
            layout = h5py.VirtualLayout(SHAPE, "i4")
            layout[...] = h5py.VirtualSource(source, "x", SHAPE)
            virtual = file.create_virtual_dataset("virtual", layout)
            virtual[5:20] = np.full((15, 40), value, "i4")
            yield f["x"]
            assert (f["x"][5:20] == value).all()


@scenario
def write_chunks_directly(f):
    x = create(f, "direct", SHAPE, "i4", creation_list(CHUNKS, ["deflate"]))
    yield x
    for seed in range(3):  # stored blocks, so that each has the size and address of the last
        x.id.write_direct_chunk((8, 16), zlib.compress(sample(CHUNKS, seed=seed).tobytes(), 0))
        yield x


@scenario
def refresh(f):
    x = f["x"]
    for value, call in enumerate(["H5Drefresh", "H5Orefresh"]):
        x[value] = -1
        libhdf5.call("H5Dflush", x)
        libhdf5.call(call, x)
        yield x
        x[value + 10] = -2
        yield x


@scenario
def mount_over(f):
    yield add(f.create_group("point"), "x", 1)
    with h5py.File("mounted.h5", "w") as child:
        add(child, "x", 2)
        libhdf5.call("H5Fmount", f, "point", child, libhdf5.H5P_DEFAULT)
        yield f["point/x"]
        libhdf5.call("H5Funmount", f, "point")
    yield f["point/x"]


@scenario
def reopen(f):
    name = f.filename
    f.close()
    with h5py.File(name, "r+") as again:
        again["x"][4:] = 9
    with h5py.File(name) as again:
        yield again["x"]
    with h5py.File(name, "w") as again:
        yield add(again, "x", 1)
    os.replace(make_file("replacement.h5", sample(SHAPE, seed=2), CHUNKS), name)
    assert (read_file(name) == sample(SHAPE, seed=2)).all()


def read_until_cached(dataset):
    """Partial reads are cached at once, and whole ones on their second use."""
    return [dataset[::2], dataset[...], dataset[...], dataset[-1, -1]]


def play_all():
    results = {}
    for steps in SCENARIOS:
        for libver in ("earliest", "latest"):
            with h5py.File(f"{steps.__name__}-{libver}.h5", "w", libver=libver) as f:
                add(f, "x", 0)
                f.flush()
                read_until_cached(f["x"])
                results[steps.__name__, libver] = list(map(read_until_cached, steps(f)))
    return results


@pytest.mark.parametrize("options", ["", "write_behind=off"])
def test_reads_after_every_kind_of_change(compare, options):
    run = compare(play_all, options=options)
    run.assert_reads_served()
    assert run.stats["hits"] > run.stats["misses"]
