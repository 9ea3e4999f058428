"""HDF5 libraries that h5jet was not tested with: a later version, missing functions, and reworded errors.

support/shims/lookup_shim.c changes what the plugin finds with dlsym. Error texts are changed in a copy of the library.
"""

import json
import re
from pathlib import Path

import h5py
import numpy as np
import pytest
from h5py import h5f, h5p, h5s

from harness import BUILD, libhdf5

pytestmark = pytest.mark.slow

VALUES = np.arange(4000, dtype="<i4").reshape(40, 100)
CHUNKS = (10, 50)
API_HEADER = Path(__file__).parents[3] / "connector/host/api.h"


def shim(version="", missing="", failing=""):
    return {
        "LD_AUDIT": BUILD / "test/liblookup_shim.so",
        "SHIM_VERSION": version,
        "SHIM_MISSING": missing,
        "SHIM_FAILING": failing,
    }


LATER = shim(version="2.9.0")


def loaded_library():
    return Path(re.search(r"/\S*/libhdf5(-\w+)?\.so\S*", Path("/proc/self/maps").read_text())[0])


def counts(run):
    """Reads served, writes served, and the reasons for the other calls."""
    return run.stats["reads_served"], run.stats["writes_served"], run.reasons


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "x.h5"
    with h5py.File(path, "w", userblock_size=512) as f:
        f.create_dataset("x", data=VALUES, chunks=CHUNKS, compression="gzip", shuffle=True)
        f.create_dataset("lzf", data=VALUES, chunks=CHUNKS, compression="lzf")
        f.create_dataset("sparse", VALUES.shape, "<i4", chunks=CHUNKS, compression="gzip", fillvalue=7)[:10] = 1
    return path


@pytest.fixture
def reworded(tmp_path):
    """The variables for a process whose HDF5 has other texts for the errors that h5jet must recognise."""
    original = loaded_library()
    code = original.read_bytes()
    for text in (b"chunk storage is not allocated", b"chunk address isn't defined", b"there are objects still open"):
        assert text in code
        code = code.replace(text, text.upper())
    copy = tmp_path / original.name
    copy.write_bytes(code)
    return {"LD_PRELOAD": copy, "LD_LIBRARY_PATH": original.parent}


def read(path, name="x", mode="r"):
    with h5py.File(path, mode) as f:
        return f[name][...]


def read_in_parts(path):
    with h5py.File(path) as f:
        x = f["x"]
        return x[...], x[...], x[3:30:2, 7], x[[1, 5, 22]], x.astype(">f8")[...], f["sparse"][...]


def write_and_read():
    with h5py.File("new.h5", "w") as f:
        for name in "ab":
            f.create_dataset(name, data=VALUES, chunks=CHUNKS, compression="gzip")
        written = f["a"][...]
        del f["a"]
    return written, read("new.h5", "b")


def test_a_later_version_serves_read_only_files(compare, path):
    run = compare(read_in_parts, path, env=LATER)
    run.assert_reads_served(6)
    assert run.stats["hits"] > 0


def test_a_later_version_leaves_writable_files_to_hdf5(compare, path):
    assert counts(compare(write_and_read, env=LATER)) == (1, 0, {"untested_hdf5": 3})
    assert counts(compare(read, path, "x", "r+", env=LATER)) == (0, 0, {"untested_hdf5": 1})


@pytest.mark.parametrize("env", [LATER, shim(missing="H5FDopen"), shim(missing="H5Fget_obj_ids")])
def test_reclaiming_needs_a_tested_version_and_its_functions(compare, env):
    reclaim = compare(write_and_read, env=env, options="reclaim=on").stats["reclaim"]
    assert (reclaim["skipped_driver"], reclaim["ledgers_written"]) == (1, 0)


def test_a_later_version_gets_no_call_to_a_private_function(compare, path):
    private = "H5I_object_verify,H5S_get_select_npoints,H5T_cmp,H5Z_find,H5D_flush_layout_to_dcpl"
    env = shim(version="2.9.0", failing=private)
    compare(read_in_parts, path, env=env).assert_reads_served(6)
    assert counts(compare(read, path, "lzf", env=env)) == (0, 0, {"filter": 1})


def read_through_link(path):
    with h5py.File("link.h5", "w") as f:
        f["x"] = h5py.ExternalLink(str(path), "x")
    return read("link.h5"), h5py.File(path)["x"][...]


@pytest.mark.parametrize("env", [{}, LATER])
def test_a_dataset_leads_to_a_file_that_was_not_seen_opening(compare, path, env):
    compare(read_through_link, path, env=env).assert_reads_served(2)


def test_a_file_pointer_that_cannot_be_checked_is_not_used(compare, path):
    """The linked file is not the one that was opened last, and the trial cannot run."""
    run = compare(read_through_link, path, env=shim(missing="H5Dcreate_anon"))
    assert counts(run) == (1, 0, {"untested_hdf5": 1})


@pytest.mark.parametrize(
    "env",
    [
        shim(version="2.9.0", failing="H5Pget_chunk"),
        shim(version="2.9.0", failing="H5Dwrite"),
        shim(version="2.9.0", missing="H5Pset_vol"),
    ],
)
def test_a_failed_self_check_leaves_everything_to_hdf5(compare, env):
    assert counts(compare(write_and_read, env=env)) == (0, 0, {"untested_hdf5": 4})


def open_identifiers(path):
    with h5py.File(path) as f:
        f["sparse"][...]
        return h5f.get_obj_count(types=h5f.OBJ_FILE | h5f.OBJ_DATASET | h5f.OBJ_GROUP), libhdf5.call("H5Eget_num", 0)


def test_the_self_check_leaves_nothing_behind(compare, path):
    compare(open_identifiers, path, env=LATER).assert_reads_served(1)


def read_missing_chunks():
    """With few chunks asked for, each is looked up by itself."""
    with h5py.File("sparse.h5", "w") as f:
        f.create_dataset("x", (10000,), "i4", chunks=(10,), compression="gzip", fillvalue=7)[:5] = 1
    with h5py.File("sparse.h5") as f:
        return f["x"][5:25]


@pytest.mark.parametrize(("env", "expected"), [({}, (1, 1, {})), (LATER, (1, 0, {"untested_hdf5": 1}))])
def test_the_error_for_a_missing_chunk_is_learnt(compare, reworded, env, expected):
    assert counts(compare(read_missing_chunks, env=reworded | env)) == expected


def write_after_a_refused_close():
    access = h5p.create(h5p.FILE_ACCESS)
    access.set_fclose_degree(h5f.CLOSE_SEMI)
    file = h5f.create(b"semi.h5", fapl=access)
    dataset = h5py.File(file).create_dataset("x", VALUES.shape, "i4", chunks=CHUNKS, compression="gzip")
    refused = libhdf5.attempt("H5Fclose", file)
    dataset[...] = VALUES
    dataset.id.close()
    file.close()
    return refused, read("semi.h5")


def test_a_reworded_refusal_to_close_changes_nothing(compare, reworded):
    assert counts(compare(write_after_a_refused_close, env=reworded)) == (1, 1, {})


def use_every_feature(path):
    """One read for each feature, and one write."""
    with h5py.File(path) as f:
        x = f["x"]
        with_dxpl = np.empty_like(VALUES)
        x.id.read(h5s.ALL, h5s.ALL, with_dxpl, dxpl=h5p.create(h5p.DATASET_XFER))
        values = x[...], x.astype("f8")[...], x[VALUES % 7 == 0], with_dxpl, f["lzf"][...], f["sparse"][...]
    with h5py.File("new.h5", "w") as f:
        f.create_dataset("x", data=VALUES, chunks=CHUNKS, compression="gzip")
        return values, f["x"][...]


@pytest.mark.parametrize(
    ("missing", "expected"),
    [
        ("", (7, 1, {})),
        ("H5Pget_chunk", (0, 0, {"untested_hdf5": 8})),
        ("H5Eget_auto2", (0, 0, {"untested_hdf5": 8})),
        ("H5VLopen_lib_context,H5VLstart_lib_state", (0, 0, {"untested_hdf5": 8})),
        ("H5Fget_obj_ids", (7, 0, {"untested_hdf5": 1})),
        ("H5Tget_ebias", (6, 1, {"conversion": 1})),
        ("H5Ssel_iter_close", (6, 1, {"selection": 1})),
        ("H5Pget_data_transform", (4, 1, {"transfer_property": 3})),  # astype and masks have a dxpl too
        ("H5allocate_memory", (6, 1, {"filter": 1})),
        ("H5Pget_fill_value", (6, 1, {"fill": 1})),
        ("H5get_libversion", (5, 0, {"filter": 1, "untested_hdf5": 2})),
        ("H5Z_find", (6, 1, {"filter": 1})),
        ("H5I_object_verify", (7, 1, {})),
        ("H5Tencode,H5FDopen,H5Dcreate_anon", (7, 1, {})),
        ("H5VLget_connector_id_by_name,H5VLclose", (7, 1, {})),
        ("H5VLintrospect_get_conn_cls", (7, 1, {})),
    ],
)
def test_a_missing_function_costs_only_what_needs_it(compare, path, missing, expected):
    assert counts(compare(use_every_feature, path, env=shim(missing=missing))) == expected


def test_hdf5_starts_without_any_of_the_public_functions(compare, path):
    every = re.findall(r"X\((H5\w+),", API_HEADER.read_text())
    assert len(every) > 90
    run = compare(use_every_feature, path, env=shim(missing=",".join(every)), options="reclaim=on")
    assert counts(run) == (0, 0, {"untested_hdf5": 8})


@pytest.mark.parametrize(
    ("env", "served", "writes", "words"),
    [
        ({}, True, True, ""),
        (LATER, True, False, "passed the self-check: only read-only files are served"),
        (shim(version="2.9.0", failing="H5Pget_chunk"), False, False, "failed the self-check"),
        (shim(missing="H5Tconvert"), True, True, "lacks H5Tconvert"),
        (shim(missing="H5Pget_chunk"), False, False, "lacks H5Pget_chunk"),
    ],
)
def test_doctor_says_what_is_served(stock, env, served, writes, words):
    command = [BUILD / "bin/h5jet", "doctor", loaded_library()]
    if not command[0].exists():
        pytest.skip("this build has no command")
    (library,) = json.loads(stock.run([*command, "--json"], env=env, check=False).stdout)["libraries"]
    assert (library["served"], library["writes_served"]) == (served, writes)
    said = library["limit"] or library["problem"] or ""
    assert words in said and bool(words) == bool(said)
    assert said in stock.run(command, env=env, check=False).stdout
