"""A process forks before it has flushed."""

import h5py
import pytest

WRITTEN = """
f = h5py.File("a.h5", "w")
d = f.create_dataset("x", data=np.arange(1.0, 1001), chunks=(100,), maxshape=(None,), compression="gzip")
"""
STATES = {
    "open": "",
    "closed": "del d\n",
    "written_by_a_thread": "t = threading.Thread(target=d.__setitem__, args=(0, 1)); t.start(); t.join()\n",
}
SUM = 'print(h5py.File("a.h5")["x"][:].sum())'


@pytest.mark.parametrize("state", STATES)
def test_a_child_that_closes_after_its_parent_has_gone_keeps_the_data(same, state):
    daemon = 'report()\nif os.fork(): os._exit(0)\ntime.sleep(0.2); f.close(); print("closed")'
    run = same(WRITTEN + STATES[state] + daemon, after=SUM)
    assert (run.stdout, run.value) == ("closed\n", "500500.0\n")
    assert run.stats["writes_served"] > 0


LOOKS = """
os.symlink("a.h5", "link.h5")
layout = h5py.VirtualLayout((1000,), "f8")
layout[:] = h5py.VirtualSource("link.h5", "x", (1000,))
with h5py.File("v.h5", "w") as v:
    v.create_virtual_dataset("v", layout)
    v["external"] = h5py.ExternalLink("link.h5", "/")
def copied():
    with h5py.File("v.h5", "r+") as v, h5py.File("copy.h5", "w") as target:
        v.copy("external/x", target)
        return target["x"][:].sum()
looks = [
    lambda: f["x"][:].sum(),
    lambda: f.visit(lambda name: None),
    lambda: h5py.File("v.h5", "r+")["v"][:].sum(),
    lambda: f["x"].id.get_num_chunks(),
    copied,
]
"""


@pytest.mark.parametrize("state", STATES)
def test_a_child_sees_every_write(same, state):
    program = """
def look(index): return looks[index]()
for index in range(len(looks)):
    with multiprocessing.get_context("fork").Pool(1) as pool: print(pool.apply(look, [index]))
f.close()
"""
    run = same(WRITTEN + STATES[state] + LOOKS + program, after=SUM)
    assert run.stdout.split() == ["500500.0", "None", "500500.0", "10", "500500.0"]
    assert run.stats["writes_served"] > 0


# With more than HDF5's own cache holds, h5jet stores the excess before the fork.
SIZES = {"small": 1000, "large": 3_000_000}
TURNS = """
f = h5py.File("a.h5", "w")
d = f.create_dataset("x", data=np.arange({size}.0), chunks=({size} // 25,), fletcher32=True, compression={level})
{before}
wait, go = os.pipe()
if (child := os.fork()) == 0:
    os.read(wait, 1)
    {child}
    sys.stdout.flush(); os._exit(0)
def let_child_run(): os.write(go, b"1"); assert os.waitpid(child, 0)[1] == 0
{parent}
"""


def turns(size, child, parent, level=None, before=""):
    return TURNS.format(size=SIZES[size], level=level, child=child, parent=parent, before=before)


@pytest.mark.parametrize("size", SIZES)
def test_a_child_that_looks_does_not_harm_a_parent_that_goes_on_writing(same, size):
    child = 'f.visit(lambda name: None); d[-1]; f["x"].astype("i2")[-1]'
    run = same(turns(size, child, "d[...] = 2; f.flush(); let_child_run(); f.close()"), after=SUM)
    assert (float(run.value), run.stats["writes_served"]) == (2 * SIZES[size], 2)


@pytest.mark.parametrize("child", ["d[:40] = noise(40); f.flush()", "f.close()", "sys.exit()"])
def test_a_parent_that_closes_last_repairs_what_its_child_stored(same, child):
    run = same(turns("small", child, "let_child_run(); f.close()", level=1), after=SUM)
    assert (run.value, run.stats["writes_served"]) == ("499500.0\n", 1)


def test_a_child_reads_what_was_written_before_the_fork(same):
    run = same(turns("small", "print(d[:].sum())", "d[...] = noise(1000); f.close(); let_child_run()", level=1))
    assert (run.stdout, run.stats["writes_served"]) == ("499500.0\n", 2)


# The last chunk is an edge chunk. It has a version in the file, whose place the next process to store chunks reuses.
REWRITTEN_EDGE = "d.resize((990,)); d[...] = noise(990); f.flush(); d[...] = np.arange(990.0)"


def test_a_child_reads_an_edge_chunk_that_its_parent_has_stored_since(same):
    parent = "d[...] = 3; f.flush(); d[...] = noise(990); f.close(); let_child_run()"
    run = same(turns("small", "print(d[:].sum())", parent, level=1, before=REWRITTEN_EDGE), after=SUM)
    assert (run.stdout, run.stats["writes_native"]) == ("489555.0\n", 0)


def test_a_child_reads_an_edge_chunk_that_an_earlier_child_has_stored(same):
    earlier = "\nif os.fork() == 0: d.id.get_num_chunks(); os._exit(0)\nos.wait()"
    program = turns("small", "print(d[:].sum())", "let_child_run(); f.close()", 1, REWRITTEN_EDGE + earlier)
    run = same(program, after=SUM)
    assert (run.stdout, run.value, run.stats["writes_native"]) == ("489555.0\n", "489555.0\n", 0)


@pytest.mark.parametrize("child", ["d.id.get_storage_size()", "d.id.close()"])
def test_chunks_that_could_not_be_stored_before_the_fork_stay_the_parents(alone, child):
    """Another thread holds HDF5's lock until the fork is over, and the child then lets go of it."""
    locked = """
h5 = ctypes.CDLL(h5py.defs.__file__)
def unlock(): h5.H5TSmutex_release(ctypes.byref(ctypes.c_uint()))
thread = threading.Thread(target=h5.H5TSmutex_acquire, args=(1, ctypes.byref(ctypes.c_bool())))
os.register_at_fork(after_in_parent=unlock, after_in_child=unlock)
f.flush(); d[...] = 1; thread.start(); thread.join()
"""
    parent = "time.sleep(0.02); d[...] = 2; f.flush(); let_child_run(); f.close()"
    program = turns("large", child, parent, before=locked)
    if h5py.version.hdf5_version_tuple[0] > 1:
        pytest.skip("only its owner can release the lock of HDF5 2")
    run = alone(program, after=SUM)
    assert (run.returncode, float(run.value)) == (0, 2 * SIZES["large"]), run.stderr


def test_a_fork_during_an_iteration_adds_no_error(same):
    program = """
for i in range(50): f.create_group(f"g{i}")
def fork(name):
    if (child := os.fork()) == 0: os._exit(0)
    return os.waitpid(child, 0)[1] or None
print(f.id.links.iterate(fork)[0])
f.flush(); f.close()
"""
    assert same(WRITTEN + program, after=SUM).stats["writes_served"] == 1


def test_a_child_has_its_own_copy_of_a_file_in_memory(same):
    program = """
f = h5py.File("a.h5", "w", driver="core", backing_store=False)
d = f.create_dataset("x", data=np.arange(1.0, 1001), chunks=(100,), compression="gzip")
if (child := os.fork()) == 0:
    d[:500] = 0
    f.copy("x", "y")
    print(f["y"][:].sum(), d.id.get_num_chunks(), flush=True)
    os._exit(0)
os.waitpid(child, 0); print(d[:].sum())
"""
    assert same(program).stats["writes_served"] == 1
