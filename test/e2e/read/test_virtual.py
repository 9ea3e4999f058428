"""Virtual datasets: where sources are found, how long they stay open, and what goes native."""

import os
import resource
import shutil

import h5py
import numpy as np
import pytest
from h5py import h5d, h5f, h5p, h5s, h5t
from numpy.testing import assert_array_equal

from harness import libhdf5, tool
from harness.versions import OPENS_SOURCE_FILES

ROWS, COLUMNS = 4, 50


def values(number):
    return np.arange(ROWS * COLUMNS, dtype="i4").reshape(ROWS, COLUMNS) + 1000 * number


def write_source(file, name, data, **options):
    return file.create_dataset(name, data=data, **({"chunks": (1, COLUMNS), "compression": 1} | options))


def write_part(path, number, **options):
    with h5py.File(path, "w") as f:
        write_source(f, "x", values(number), **options)


def stack(file, sources, name="v", dtype="i4", **options):
    """A virtual dataset with the rows of each (file, dataset) in turn."""
    layout = h5py.VirtualLayout((ROWS * len(sources), COLUMNS), dtype, **options)
    for i, source in enumerate(sources):
        layout[ROWS * i : ROWS * (i + 1)] = h5py.VirtualSource(*source, (ROWS, COLUMNS))
    return file.create_virtual_dataset(name, layout, fillvalue=-1)


def write_stack(count=3, path="v.h5"):
    for i in range(count):
        write_part(f"{i}.h5", i)
    with h5py.File(path, "w") as f:
        stack(f, [(f"{i}.h5", "x") for i in range(count)])
    return path


def outcome(action):
    try:
        return action()
    except (OSError, RuntimeError) as error:
        return str(error)


def is_open(path):
    return os.path.realpath(path) in (os.path.realpath(entry.path) for entry in os.scandir("/proc/self/fd"))


def search(place):
    for folder in ("real", "linked", "prefix", "real/below"):
        os.makedirs(folder)
    os.symlink("../real/v.h5", "linked/v.h5")
    name = "/absent/100%%.h5" if place == "." else "100%%.h5"
    with h5py.File("real/v.h5", "w") as f:
        stack(f, [(name, "x")])
    order = ["prefix", "real/below", "linked", ".", "real"]
    for number in range(order.index(place), len(order)):
        write_part(f"{order[number]}/100%.h5", number)
    dapl = h5p.create(h5p.DATASET_ACCESS)
    dapl.set_virtual_prefix(b"${ORIGIN}/../real/below")
    os.environ["HDF5_VDS_PREFIX"] = "absent:prefix"
    with h5py.File("linked/v.h5") as f:
        assert_array_equal(h5py.Dataset(h5d.open(f.id, b"v", dapl))[...], values(order.index(place)))


@pytest.mark.parametrize("place", ["prefix", "real/below", "linked", ".", "real"])
def test_search_order(compare, place):
    run = compare(search, place)
    if OPENS_SOURCE_FILES:
        run.assert_reads_served(1)


def change_sources_between_reads():
    path = write_stack(4)
    os.rename("3.h5", "later.h5")
    with h5py.File(path) as f:
        data = f["v"]
        seen = [data[0], data[ROWS], data[-1], h5f.get_obj_count(types=h5f.OBJ_FILE | h5f.OBJ_DATASET)]
        seen += [is_open(f"{i}.h5") for i in range(3)]
        os.remove("0.h5")
        for i in (1, 2):
            write_part("new.h5", 7)
            os.replace("new.h5", f"{i}.h5")
        os.rename("later.h5", "3.h5")
        seen.append(data[...])
    return seen, is_open("3.h5")


@pytest.mark.sanitize
def test_a_source_stays_open_from_its_first_read_and_a_missing_one_is_tried_again(compare):
    run = compare(change_sources_between_reads)
    if OPENS_SOURCE_FILES:
        run.assert_reads_served(4)
    seen, still_open = run.value
    assert_array_equal(seen[-1], np.vstack([values(n) for n in (0, 1, 7, 3)]))
    assert not still_open


def delete_what_hdf5_opened():
    with h5py.File(write_stack()) as f:
        data = f["v"]
        points = np.zeros(data.shape, bool)
        points[0, 3] = points[ROWS, 7] = True
        first = data[points]
        os.remove("0.h5")
        return first, data[0], data[ROWS]


def test_a_source_that_only_hdf5_still_has_open_goes_native(compare):
    run = compare(delete_what_hdf5_opened)
    if OPENS_SOURCE_FILES:
        assert run.reasons == {"selection": 1, "virtual_dataset": 1}
        assert run.stats["reads_served"] == 1


def read_unstored_writes(degree):
    fapl = h5p.create(h5p.FILE_ACCESS)
    fapl.set_fclose_degree(degree)
    with h5py.File("other.h5", "w") as other:
        f = h5py.File(h5f.create(b"v.h5", fapl=fapl))
        sources = [write_source(file, "x", values(0), maxshape=(None, COLUMNS)) for file in (f, other)]
        data = stack(f, [(".", "x"), ("other.h5", "x")])
        seen = [data[...]]
        for source in sources:
            source.resize(ROWS + 2, axis=0)
            source[1, 5:9] = 5
        seen.append(data[...])
        del source, sources
        if degree == h5f.CLOSE_SEMI:
            del data
        libhdf5.call("H5Fclose", f.id)
        if degree == h5f.CLOSE_WEAK:
            del data
        seen.append(is_open("v.h5"))
    with h5py.File("v.h5") as f, h5py.File("other.h5") as other:
        return seen, f["x"][...], other["x"][...]


@pytest.mark.sanitize
@pytest.mark.parametrize("degree", [h5f.CLOSE_WEAK, h5f.CLOSE_SEMI, h5f.CLOSE_STRONG])
def test_a_source_that_the_program_is_writing(compare, degree):
    run = compare(read_unstored_writes, degree)
    if OPENS_SOURCE_FILES:
        run.assert_reads_served(4)
    assert run.value[0][-1] is False


def write_through(selection):
    with h5py.File(write_stack(), "r+") as f, h5py.File("0.h5", "r+") as first, h5py.File("2.h5", "r+") as last:
        data, written, unrelated = f["v"], first["x"], last["x"]
        seen = [written[1, :9], unrelated[1, :9]]
        data[selection] = np.full_like(data[selection], 8)
        return seen, written[...], unrelated[1, :9], data[: 2 * ROWS]


@pytest.mark.parametrize("selection", [np.s_[1:6, 2:7], np.s_[[0, 1, 5], 2:7]], ids=["box", "list"])
def test_a_write_reaches_its_sources(compare, selection):
    run = compare(write_through, selection)
    if OPENS_SOURCE_FILES:
        assert run.stats["reads_native"] == 0
        assert run.reasons == {"virtual_dataset": 1}


def read_beside_writes(writes):
    path = write_stack()
    with h5py.File(path, "r+") as f, h5py.File("2.h5", "r+") as other:
        data, unrelated = f["v"], other["x"]
        for i in range(writes):
            unrelated[1, :9]
            data[0, 0] = i
        return unrelated[1, :9]


def test_a_write_invalidates_no_other_dataset(compare):
    run = compare(read_beside_writes, 10)
    assert run.stats["hits"] + run.stats["misses"] == 11
    if OPENS_SOURCE_FILES:
        assert run.stats["revalidations"] <= 1  # for a file that has only just been written


def write_to_unfiltered_sources():
    with h5py.File("0.h5", "w") as flat, h5py.File("1.h5", "w") as chunked:
        flat["x"] = values(0)
        write_source(chunked, "x", values(1), compression=None)
    with h5py.File("v.h5", "w") as f:
        data = stack(f, [("0.h5", "x"), ("1.h5", "x")])
        seen = [data[...]]
        data[ROWS - 1 : ROWS + 1, 3] = 8
        return seen, data[...], data[ROWS]


def test_writes_that_wait_in_the_buffers_of_hdf5(compare):
    run = compare(write_to_unfiltered_sources)
    if OPENS_SOURCE_FILES:
        assert run.stats["reads_served"] >= 1
    assert run.value[2][3] == 8


def write_to_a_lossy_source():
    with h5py.File("v.h5", "w") as f:
        write_source(f, "x", values(0).astype("f4"), scaleoffset=0)
        data = stack(f, [(".", "x")], dtype="f4")
        data[0] = np.linspace(0, 3, COLUMNS)
        return data[0], f["x"][0]


def test_values_that_a_filter_has_yet_to_round(compare):
    assert compare(write_to_a_lossy_source).stats["reads_native"] >= 2


def convert():
    with h5py.File("v.h5", "w") as f:
        write_source(f, "x", values(0) + 0.5)
        return stack(f, [(".", "x"), (".", "absent")]).astype("f8")[...]


def test_conversion_goes_straight_from_the_source(compare):
    run = compare(convert)
    run.assert_reads_served(1)
    assert (run.value[0, 1], run.value[-1, 1]) == (1.5, -1)


def read_records(fill):
    stored = np.zeros((ROWS, COLUMNS), [("a", "i4"), ("b", "S3")])
    stored["a"], stored["b"] = values(0), b"xy"
    wider = np.dtype([("b", "S3"), ("extra", "u1"), ("a", "f8")])
    with h5py.File("v.h5", "w") as f:
        layout = h5py.VirtualLayout((ROWS + 1, COLUMNS), stored.dtype)
        layout[1:] = h5py.VirtualSource(write_source(f, "x", stored))
        data = f.create_virtual_dataset("v", layout, fillvalue=np.array((5, b"no"), stored.dtype) if fill else None)
        buffer = np.frombuffer(bytearray(b"\x01" * data.size * wider.itemsize), wider).reshape(data.shape)
        data.id.read(h5s.ALL, h5s.ALL, buffer)
        return data[...], data.fields("b")[:2], buffer


def test_records_with_other_members(compare):
    compare(read_records, False).assert_reads_served(3)
    assert compare(read_records, True).reasons == {"fill": 1}


def unusual(kind):
    write_stack()
    with h5py.File("v.h5", "r+") as f:
        if kind == "nested":
            data = f.create_virtual_dataset("w", view_of(f["v"]))
        elif kind == "compact source":
            dcpl = h5p.create(h5p.DATASET_CREATE)
            dcpl.set_layout(h5d.COMPACT)
            f.create_dataset("x", data=values(5), dcpl=dcpl)
            data = stack(f, [("0.h5", "x"), (".", "x")], "w")
        elif kind in ("unlimited", "printf"):
            dcpl = h5p.create(h5p.DATASET_CREATE)
            space = h5s.create_simple((ROWS, COLUMNS), (h5s.UNLIMITED, COLUMNS))
            space.select_hyperslab((0, 0), (h5s.UNLIMITED, 1), (ROWS, 1), (ROWS, COLUMNS))
            source = space if kind == "unlimited" else h5s.create_simple((ROWS, COLUMNS))
            dcpl.set_virtual(space, b"1.h5" if kind == "unlimited" else b"%b.h5", b"x", source)
            data = h5py.Dataset(h5d.create(f.id, b"w", h5t.STD_I32LE, space, dcpl=dcpl))
        else:
            with open("damaged.h5", "w") as damaged:
                damaged.write("not HDF5" * 100)
            write_source(f, "short", values(0)[:2])
            source = {"damaged": ("damaged.h5", "x"), "short": (".", "short"), "group": (".", "/")}[kind]
            data = stack(f, [("0.h5", "x"), source], "w")
        result = outcome(lambda: data[...])
    return result, is_open("v.h5"), is_open("0.h5")


def view_of(dataset):
    layout = h5py.VirtualLayout(dataset.shape, dataset.dtype)
    layout[...] = h5py.VirtualSource(".", dataset.name, dataset.shape)
    return layout


@pytest.mark.parametrize("kind", ["nested", "compact source", "unlimited", "printf", "damaged", "short", "group"])
def test_goes_native(compare, kind):
    run = compare(unusual, kind)
    assert run.stats["reads_native"] == run.reasons["virtual_dataset"] == 1


def read_with_offsets():
    results = []
    with h5py.File(write_stack()) as f:
        data = f["v"]
        for irregular, shifted in np.ndindex(2, 2):
            spaces = [h5s.create_simple(data.shape) for _ in range(2)]
            for space in spaces:
                space.select_hyperslab((1, 1), (5, 5))
                if irregular:
                    space.select_hyperslab((2, 20), (1, 3), op=h5s.SELECT_OR)
            spaces[shifted].offset_simple((2, 3))
            buffer = np.full(data.shape, 111, "i4")
            results.append((outcome(lambda: data.id.read(*spaces, buffer)), buffer))  # noqa: B023
    return results


def test_a_selection_with_an_offset_goes_native(compare):
    assert compare(read_with_offsets).reasons == {"selection": 4}


def read_a_miscounted_union():
    with h5py.File(write_stack()) as f:
        data = f["v"]
        space = data.id.get_space()
        space.select_hyperslab((0, 0), (1, 20), (1, 2))
        space.select_hyperslab((0, 4), (1, 1), op=h5s.SELECT_OR)
        buffer = np.full(data.shape, 111, "i4")
        data.id.read(space, space, buffer)
        return buffer


def test_a_selection_that_hdf5_miscounts(compare):
    assert compare(read_a_miscounted_union).value[0, 4] == 4


def resize():
    write_stack()
    with h5py.File("v.h5", "r+") as f:
        data = stack(f, [("0.h5", "x"), ("1.h5", "x")], "w", maxshape=(None, COLUMNS))
        before = data[...]
        data.id.set_extent((3 * ROWS, COLUMNS))
        return before, data[...]


def test_resizing(compare):
    run = compare(resize)
    if OPENS_SOURCE_FILES:
        assert run.stats["reads_served"] >= 1


def refresh_after_a_change():
    with h5py.File("v.h5", "w") as f:
        f.create_dataset("x", (ROWS, COLUMNS), "i4", chunks=(1, COLUMNS), compression=1)[0] = 1
        stack(f, [(".", "x")])
    shutil.copy("v.h5", "changed.h5")
    with h5py.File("changed.h5", "r+") as f:
        f["x"][0] = 2
    with h5py.File("v.h5") as f:
        data = f["v"]
        before = data[...]
        shutil.copyfile("changed.h5", "v.h5")
        data.refresh()
        return before, data[...]


@pytest.mark.sanitize
def test_refresh(compare):
    run = compare(refresh_after_a_change)
    run.assert_reads_served(2)
    assert run.value[1][0, 0] == 2


def test_a_missing_source_prints_no_error(stock, jet, tmp_path):
    write_part(tmp_path / "0.h5", 0)
    with h5py.File(tmp_path / "v.h5", "w") as f:
        stack(f, [("0.h5", "x"), ("absent.h5", "x"), ("0.h5", "absent")])
    command = [tool("h5dump"), "--enable-error-stack", tmp_path / "v.h5"]
    expected, run = stock.run(command), jet.run(command)
    if OPENS_SOURCE_FILES:
        run.assert_reads_served()
    assert (run.stdout, run.stderr) == (expected.stdout, expected.stderr)


def leave_open_and_fork():
    data = h5py.File(write_stack())["v"]
    libhdf5.call("H5Iinc_ref", data)
    first = data[0]
    if (child := os.fork()) == 0:
        os._exit(int((data[...] != np.vstack([values(i) for i in range(3)])).any()))
    return first, os.waitpid(child, 0)[1], data[-1]


@pytest.mark.sanitize
def test_fork_and_exit_with_open_sources(compare):
    run = compare(leave_open_and_fork)
    if OPENS_SOURCE_FILES:
        run.assert_reads_served(2)
    assert run.value[1] == 0


def write_frames(path, count):
    with h5py.File(path.with_name("frames.h5"), "w") as frames, h5py.File(path, "w") as f:
        for i in range(count):
            write_source(frames, f"{i}", values(i), chunks=(ROWS, COLUMNS))
        stack(f, [("frames.h5", f"{i}") for i in range(count)])
    return path


def read_frames(path, count):
    with h5py.File(path) as f:
        data = f["v"]
        return [data[ROWS * i : ROWS * (i + 1)] for i in range(count)]


def test_prefetching_crosses_sources(compare, tmp_path):
    run = compare(read_frames, write_frames(tmp_path / "v.h5", 20), 20, options="threads=2")
    if OPENS_SOURCE_FILES:
        run.assert_reads_served(20)
        assert run.stats["read_ahead_used"] == 17


def test_many_mappings_are_described_only_for_a_program_that_goes_on_reading(compare, tmp_path):
    run = compare(read_frames, write_frames(tmp_path / "v.h5", 40), 40)
    if OPENS_SOURCE_FILES:
        assert run.reasons["virtual_dataset"] >= 8 and run.stats["reads_served"] >= 1


SOURCES = 2000


@pytest.fixture(scope="module")
def many_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("many")
    for i in range(SOURCES):
        write_part(folder / f"{i}.h5", i, chunks=(ROWS, COLUMNS))
    with h5py.File(folder / "v.h5", "w") as f:
        stack(f, [(f"{i}.h5", "x") for i in range(SOURCES)])
    return folder / "v.h5"


def read_with_few_descriptors(path, steps):
    """For each read, which sources gave their data."""
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
    transform = h5p.create(h5p.DATASET_XFER)
    libhdf5.call("H5Pset_data_transform", transform, "x+0")
    results = []
    with h5py.File(path) as f:
        data = f["v"]
        for first, end, natively in steps:
            buffer = np.full((end - first, ROWS, COLUMNS), 111, "i4")
            space = data.id.get_space()
            space.select_hyperslab((ROWS * first, 0), (ROWS * (end - first), COLUMNS))
            if end - first == SOURCES:
                space.select_all()
            memory = h5s.create_simple((ROWS * (end - first), COLUMNS))
            data.id.read(memory, space, buffer, dxpl=transform if natively else None)
            right = (buffer == [values(i) for i in range(first, end)]).all((1, 2))
            assert (buffer[~right] == -1).all()
            results.append(right)
    return results


@pytest.mark.slow
def test_more_sources_than_descriptors(stock, jet, many_files):
    steps = [(0, SOURCES, False), (1500, 1600, False), (0, SOURCES, False)]
    assert not stock.call(read_with_few_descriptors, many_files, steps).value[0].all()
    run = jet.call(read_with_few_descriptors, many_files, steps)
    run.assert_reads_served(len(steps))
    assert all(right.all() for right in run.value)


WARM_UP = [(0, 50, False)] * 200  # until h5jet has described the mappings


@pytest.mark.slow
@pytest.mark.parametrize(
    "steps",
    [
        [*WARM_UP, (1500, 1700, False), (0, SOURCES, True), (0, SOURCES, False)],
        [(0, SOURCES, False), (1000, SOURCES, True), (0, 300, True), (0, SOURCES, False)],
        [*WARM_UP, (900, 1000, True), (1500, SOURCES, False), (0, SOURCES, True), (800, 1800, False)],
    ],
)
def test_native_reads_among_served_ones_lose_no_source(stock, jet, many_files, steps):
    expected = stock.call(read_with_few_descriptors, many_files, steps).value
    run = jet.call(read_with_few_descriptors, many_files, steps)
    assert run.stats["reads_served"] >= 1 and run.reasons["transfer_property"] >= 1
    for ours, stocks in zip(run.value, expected, strict=True):
        assert not (stocks & ~ours).any()


def change_a_link_after_a_read(change, then):
    with h5py.File("v.h5", "w") as f:
        write_source(f, "a", values(1))
        write_source(f, "b", values(2))
        data = stack(f, [(".", "a")], "v")
        results = [data[...]]
        f.move("a", "old") if change == "move" else f.pop("a")
        f.move("b", "a")
        if then == "write":
            data[...] = values(7)
        return [*results, data[...], data[values(0) % 5 == 0], {name: f[name][...] for name in f}]


@pytest.mark.parametrize("change", ["move", "delete"])
@pytest.mark.parametrize("then", ["read", "write"])
def test_a_source_stays_the_same_dataset_when_its_link_changes(compare, change, then):
    assert compare(change_a_link_after_a_read, change, then).stats["reads_served"] > 0


def change_a_mount_after_a_read(change, mode):
    for number, path in enumerate(["parent.h5", "child.h5"]):
        with h5py.File(path, "w") as f:
            write_source(f, "point/x", values(number))
            write_source(f, "x", values(number + 2))
            stack(f, [(".", "point/x"), (".", "x")])
    with h5py.File("parent.h5", mode) as parent, h5py.File("child.h5", mode) as child:
        steps = [
            lambda: libhdf5.call("H5Fmount", parent, "point", child, libhdf5.H5P_DEFAULT),
            lambda: libhdf5.call("H5Funmount", parent, "point"),
        ]
        datasets = [parent["v"], child["v"]]
        if change == "unmount":
            steps.pop(0)()
        results = [data[...] for data in datasets]
        for step in steps:
            step()
            results += [data[selection] for data in datasets for selection in (..., results[0] % 5 == 0)]
        return results


@pytest.mark.parametrize("change", ["mount", "unmount"])
@pytest.mark.parametrize("mode", ["r", "r+"])
def test_a_source_stays_the_same_dataset_when_a_mount_changes(compare, change, mode):
    assert compare(change_a_mount_after_a_read, change, mode).stats["reads_served"] > 0


def lose_a_source_after_a_read(change, then):
    with h5py.File(write_stack(), "r+" if then else "r") as f:
        data = f["v"]
        before = data[...]
        write_part("new.h5", 9)
        os.replace("new.h5", "0.h5") if change == "replace" else os.remove("0.h5")
        assert_array_equal(data[...], before)
        if then == "unlink":
            f.create_group("other")
            del f["other"]
        elif then == "resize":
            data.id.set_extent(data.shape)
        return outcome(lambda: data[before % 5 == 0])


@pytest.mark.parametrize("change", ["replace", "remove"])
@pytest.mark.parametrize("then", [None, "unlink", "resize"])
def test_a_native_call_never_reads_a_replaced_source(jet, change, then):
    run = jet.call(lose_a_source_after_a_read, change, then)
    if OPENS_SOURCE_FILES:
        assert run.stats["reads_served"] == 2
        assert '0.h5" was removed or replaced' in run.value
    else:
        before = np.vstack([values(i) for i in range(3)])
        assert_array_equal(run.value, before[before % 5 == 0])
