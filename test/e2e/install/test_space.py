"""h5jet space on files with a global heap."""

import ctypes
import random
import sys
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
from shell import H5JET, report, run

H5REPACK = Path(sys.executable).with_name("h5repack")
TEXT = h5py.string_dtype()
WORDS = np.array([f"{number:0200}" for number in range(1000)], TEXT)
WORDS_BYTES = len(WORDS) * (16 + 200)  # a heap object has a header of 16 bytes


def space(path):
    found = report(H5JET, "space", "--json", path, timeout=60)
    assert found["live_bytes"] == found["data_bytes"] + found["heap_bytes"] + found["metadata_bytes"]
    assert found["live_bytes"] + found["reusable_bytes"] + found["lost_bytes"] == path.stat().st_size
    return found


def strings(f):
    f["x"] = WORDS


def compressed_strings(f):
    f.create_dataset("x", data=WORDS.reshape(40, 25), chunks=(7, 6), maxshape=(40, None), compression="gzip")


def sparse_strings(f):
    x = f.create_dataset("x", (1 << 20, 1 << 20), TEXT, chunks=(1, 100), maxshape=(None, None))
    x[0, :500], x[-1, -500:] = WORDS[:500], WORDS[500:]


def attributes(f):
    for number, word in enumerate(WORDS):
        f.require_group(str(number % 10)).attrs[str(number)] = word


def sequences(f):
    x = f.create_dataset("x", (100,), h5py.vlen_dtype("i4"))
    for number in range(100):
        x[number] = np.arange(500 + number)


def records(f):
    data = np.zeros(250, [("a", "u1"), ("b", TEXT), ("c", "f8"), ("d", TEXT, (3,))])
    data["b"], data["d"] = WORDS[:250], WORDS[250:].reshape(250, 3)
    f["x"] = data


def sequences_of_strings(f):
    x = f.create_dataset("x", (10,), h5py.vlen_dtype(TEXT))
    rows = np.empty(10, x.dtype)
    rows[:] = list(WORDS.reshape(10, 100))
    x.id.write(h5py.h5s.ALL, h5py.h5s.ALL, rows)


def region_references(f):
    target = f.create_dataset("target", (1000, 1000), "u1")
    columns = [number**2 for number in range(30)]
    regions = [target.regionref[row, columns] for row in range(1000)]
    f.create_dataset("x", data=regions, dtype=h5py.regionref_dtype)


def new_references(f):
    """h5py cannot write H5R_ref_t, so this calls its HDF5."""
    hdf5, hid = ctypes.CDLL(h5py.defs.__file__), ctypes.c_int64
    kind, references = hid.in_dll(hdf5, "H5T_STD_REF_g"), np.zeros(len(WORDS), "V64")
    places = [ctypes.c_void_p(references[number:].ctypes.data) for number in range(len(WORDS))]
    for word, place in zip(WORDS, places, strict=True):
        assert hdf5.H5Rcreate_attr(hid(f.id.id), b".", word.encode(), hid(0), place) == 0
    shape = h5py.h5s.create_simple(WORDS.shape)
    hdf5.H5Dcreate2.restype = hid
    x = hid(hdf5.H5Dcreate2(hid(f.id.id), b"x", kind, hid(shape.id), hid(0), hid(0), hid(0)))
    assert hdf5.H5Dwrite(x, kind, hid(0), hid(0), hid(0), places[0]) == 0
    hdf5.H5Dclose(x)
    for place in places:
        hdf5.H5Rdestroy(place)


def mappings(f):
    layout = h5py.VirtualLayout((1000, 5), "u1")
    for row, word in enumerate(WORDS):
        layout[row] = h5py.VirtualSource(word, "x", (5,))
    f.create_virtual_dataset("x", layout)


def fill_value(f):
    f.create_dataset("x", (5,), TEXT, fillvalue="".join(WORDS))


HOLDERS = [strings, compressed_strings, sparse_strings, attributes, sequences, records, sequences_of_strings]
HOLDERS += [region_references, new_references, mappings, fill_value]


@pytest.mark.parametrize("settings", [{}, {"libver": "latest", "userblock_size": 512}], ids=["old", "new"])
@pytest.mark.parametrize("fill", HOLDERS)
def test_a_heap_is_live_until_its_holder_is_deleted(tmp_path, fill, settings):
    path = tmp_path / "heap.h5"
    with h5py.File(path, "w", **settings) as f:
        fill(f.create_group("holder"))
        f["last"] = np.arange(1000)
    fresh = space(path)
    assert fresh["heap_bytes"] >= 200_000 and fresh["unread_objects"] == 0
    assert fresh["lost_bytes"] < 0.05 * fresh["file_bytes"]

    with h5py.File(path, "r+") as f:
        del f["holder"]
    emptied = space(path)
    assert emptied["heap_bytes"] == 0 and emptied["live_bytes"] < 12_000


def test_strings_of_a_deleted_dataset_are_lost_among_live_ones(tmp_path):
    with h5py.File(tmp_path / "shared.h5", "w") as f:
        kept, deleted = (f.create_dataset(name, WORDS.shape, TEXT) for name in ("kept", "deleted"))
        for start in range(0, len(WORDS), 5):
            kept[start : start + 5] = deleted[start : start + 5] = WORDS[start : start + 5]
        del f["deleted"]
    assert space(tmp_path / "shared.h5")["lost_bytes"] == pytest.approx(WORDS_BYTES, rel=0.15)


@pytest.mark.parametrize("holder", ["dataset", "attribute"])
def test_overwritten_strings_are_lost(tmp_path, holder):
    path = tmp_path / "overwritten.h5"
    with h5py.File(path, "w") as f:
        f["x"] = f.attrs["x"] = WORDS
    before = space(path)
    with h5py.File(path, "r+") as f:
        if holder == "dataset":
            f["x"][::2] = ""
        else:
            f.attrs["x"] = np.where(np.arange(len(WORDS)) % 2, WORDS, "").astype(TEXT)
    after = space(path)
    assert before["heap_bytes"] - after["heap_bytes"] == pytest.approx(100_000, abs=40_000)
    assert after["lost_bytes"] > 90_000


def test_dimension_lists_are_live(tmp_path):
    with netCDF4.Dataset(tmp_path / "made.nc", "w") as f:
        for name in "xyz":
            f.createDimension(name, 2)
        for number in range(100):
            f.createVariable(f"v{number}", "f4", tuple("xyz"))
    run(H5REPACK, tmp_path / "made.nc", tmp_path / "repacked.nc")
    found = space(tmp_path / "repacked.nc")
    assert found["heap_bytes"] >= 300 * 24 and found["lost_bytes"] < 0.02 * found["file_bytes"]


def test_a_sparse_dataset_is_counted_or_reported(tmp_path):
    with h5py.File(tmp_path / "sparse.h5", "w", libver="latest") as f:
        f.create_dataset("x", (50, 5000), TEXT, chunks=(1, 100), maxshape=(50, None))[30, 2000:3000] = WORDS
    found = space(tmp_path / "sparse.h5")
    assert (found["heap_bytes"] >= WORDS_BYTES) == (found["unread_objects"] == 0)


@pytest.mark.parametrize("linked", [True, False])
def test_a_committed_datatype_counts_once(tmp_path, linked):
    with h5py.File(tmp_path / "typed.h5", "w") as f:
        f["type"] = np.dtype([(f"member{number}", "u1") for number in range(500)])
        for name in "xy":
            f.create_dataset(name, (1,), f["type"])
        if not linked:
            del f["type"]
    assert space(tmp_path / "typed.h5")["lost_bytes"] < 4096


def test_values_behind_a_missing_filter_are_reported(tmp_path):
    with h5py.File(tmp_path / "lzf.h5", "w") as f:
        f.create_dataset("x", data=WORDS, compression="lzf")
    found = space(tmp_path / "lzf.h5")
    assert found["unread_objects"] == 1 and found["lost_bytes"] >= WORDS_BYTES
    assert "at most" in run(H5JET, "space", tmp_path / "lzf.h5").stdout


def test_a_cycle_in_a_chunk_index_is_an_error(tmp_path):
    """HDF5 1.14 follows it until its stack overflows."""
    path = tmp_path / "cycle.h5"
    with h5py.File(path, "w") as f:
        f.create_dataset("x", data=WORDS[:2], chunks=(1,))
    content = bytearray(path.read_bytes())
    node = content.index(b"TREE\x01")
    content[node + 5] = 1  # its level, so that its children are nodes
    content[node + 48 : node + 56] = node.to_bytes(8, "little")  # its first child
    path.write_bytes(content)
    done = run(H5JET, "space", path, status=1, timeout=60)
    assert done.stdout == "" and done.stderr.startswith("h5jet: ") and done.stderr.count("\n") == 1


@pytest.mark.slow
def test_damage_gives_an_estimate_or_an_error(tmp_path):
    path = tmp_path / "damaged.h5"
    with h5py.File(path, "w") as f:
        f["x"] = f.attrs["x"] = WORDS[:10]
        f.create_dataset("y", data=WORDS[:10], chunks=(3,))
    whole = path.read_bytes()
    used = [offset for offset, byte in enumerate(whole) if byte not in (0, ord("0"))]
    chance, statuses = random.Random(1), set()
    for _ in range(20):
        damaged = bytearray(whole)
        for offset in chance.sample(used, 4):
            damaged[offset + chance.randrange(2) - 1] = chance.randrange(256)
        path.write_bytes(damaged)
        done = run(H5JET, "space", path, status=None, timeout=60)
        assert "lost" in done.stdout if done.returncode == 0 else done.stderr.startswith("h5jet")
        statuses.add(done.returncode)
    assert statuses == {0, 1}


@pytest.mark.slow
def test_little_is_lost_in_repacked_real_files(corpus, tmp_path):
    for original in sorted(corpus, key=lambda path: path.stat().st_size)[:4]:
        run(H5REPACK, original, tmp_path / original.name)
        found = space(tmp_path / original.name)
        assert found["lost_bytes"] < 0.02 * found["file_bytes"], original.name
