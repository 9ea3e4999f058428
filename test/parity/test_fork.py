"""A process forks before it has flushed."""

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


@pytest.mark.parametrize("state", STATES)
@pytest.mark.parametrize("ending", ["os._exit(0)", "f.close(); os._exit(0)", "sys.exit()"])
def test_a_child_does_not_harm_a_parent_that_goes_on_writing(alone, state, ending):
    """On stock, a child that stores what it inherited writes over its parent's newer chunks."""
    program = f"""
wait, go = os.pipe()
if (child := os.fork()) == 0:
    os.read(wait, 1)
    f.visit(lambda name: None); f["x"].id.get_storage_size()
    {ending}
f["x"].resize((9000,)); f["x"][...] = noise(9000); f.flush()
os.write(go, b"1")
assert os.waitpid(child, 0)[1] == 0
f["x"][0] = 5; f.close()
"""
    check = 'x = h5py.File("a.h5")["x"][:]; print(x[0], (x[1:] == noise(9000)[1:]).all())'
    run = alone(WRITTEN + STATES[state] + program, after=check)
    assert (run.returncode, run.value) == (0, "5.0 True\n"), run.stderr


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
