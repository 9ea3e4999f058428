"""A process ends without closing its file."""

import pytest

# A checksum keeps each chunk's size, so a rewrite needs no metadata to reach the file.
OLD = 'with h5py.File("a.h5", "w") as f: f.create_dataset("x", data=noise(64, 1000), chunks=(8, 1000), fletcher32=True)'
OVERWRITE = """
def overwrite():
    global f
    f = h5py.File("a.h5", "r+")
    f["x"][...] = noise(64, 1000, seed=1)
    report()
"""
NEW_SHARE = 'print((h5py.File("a.h5")["x"][...] == noise(64, 1000, seed=1)).mean())'
ENDINGS = {
    "worker_returns": 'p = multiprocessing.get_context("fork").Process(target=overwrite); p.start(); p.join()',
    "exec": 'overwrite(); os.execv("/bin/true", ["true"])',
    "terminated": "overwrite(); os.kill(os.getpid(), signal.SIGTERM)",
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_closed_datasets_chunks_are_in_the_file(same, ending):
    run = same(OVERWRITE + ENDINGS[ending], before=OLD, after=NEW_SHARE, fails=ending == "terminated")
    assert (run.value, run.stats["writes_served"]) == ("1.0\n", 1)


def test_with_no_chunk_cache_each_write_is_in_the_file(same):
    program = """
        x = h5py.File("a.h5", "r+", rdcc_nbytes=0)["x"]
        x[...] = noise(64, 1000, seed=1)
        report(); os._exit(0)
    """
    run = same(program, before=OLD, after=NEW_SHARE)
    assert (run.value, run.stats["writes_served"]) == ("1.0\n", 1)


def test_the_stored_chunks_stay_cached(same):
    run = same("""
        with h5py.File("a.h5", "w") as f:
            f.create_dataset("x", data=noise(64, 1000), chunks=(8, 1000), compression="gzip")
            print(f["x"][...].sum())
    """)
    assert run.stats["hits"] + run.stats["revalidations"] == 8
