"""Memory is earned. Figures are in MiB."""

import pytest

pytestmark = pytest.mark.slow


def ones_on_disk(shape, chunks):
    return f"""
import itertools
with h5py.File("a.h5", "w") as f:
    d = f.create_dataset("x", {shape}, "f4", chunks={chunks}, compression="gzip")
    stored = zlib.compress(np.ones(d.chunks, "f4").tobytes())
    for corner in itertools.product(*(range(0, n, step) for n, step in zip(d.shape, d.chunks))):
        d.id.write_direct_chunk(corner, stored)
"""


LINE = ones_on_disk((256 << 18,), (1 << 18,))
SLABS = ones_on_disk((3000, 100, 256), (100, 10, 256))
OPEN = 'f = h5py.File("a.h5"); d = f["x"]\n'
PEAK = '\nprint(status_mib("VmHWM"))'
LIMIT = 'resource.setrlimit(resource.RLIMIT_AS, 2 * [(status_mib("VmSize") + {}) << 20])\n'
ROOMY = "budget=1GiB,threads=2"


def excess(runs):
    expected, actual = runs
    assert actual.returncode == 0, actual.stderr
    assert actual.stats["reads_native"] == actual.stats["writes_native"] == 0
    return int(actual.stdout) - int(expected.stdout)


@pytest.mark.parametrize(
    ("layout", "program"),
    [
        pytest.param(LINE, "for i in range(0, len(d), 100_000): d[i : i + 100_000]", id="slices"),
        pytest.param(LINE, "for i in range(0, len(d), 10_000_000): d[i : i + 10_000_000]", id="large_slices"),
        pytest.param(LINE, "for i in range(0, len(d), 100_000): d[max(i - 9, 0) : i + 100_009]", id="overlapping"),
        pytest.param(LINE, 'del d\nfor i in range(0, 256 << 18, 200_000): f["x"][i : i + 200_000]', id="reopened"),
        pytest.param(SLABS, "for t in range(0, len(d), 10): d[t : t + 11]", id="overlapping_steps"),
        pytest.param(SLABS, "for t in range(0, len(d), 50): d[t]", id="sparse_steps"),
        pytest.param(LINE, "for i in np.random.default_rng(0).permutation(256): d[i << 18]", id="probes"),
        pytest.param(
            ones_on_disk((65536, 1024), (2048, 32)),
            "for row in range(0, len(d), 2048):\n  d[row]; d[row + 1]; d[row + 2 : row + 2048]",
            id="bands",
        ),
    ],
)
def test_one_pass_takes_little(both, layout, program):
    assert excess(both(OPEN + program + PEAK, before=layout, options=ROOMY)) <= 64


def test_one_pass_of_writes_takes_little(both):
    program = """
        values = np.random.default_rng(0).integers(0, 256, 300_000, "u1")
        with h5py.File("a.h5", "w") as f:
            d = f.create_dataset("x", (800 * len(values),), "u1", chunks=(1 << 20,), fletcher32=True)
            for i in range(0, len(d), len(values)): d[i : i + len(values)] = values
        print(status_mib("VmHWM"))
    """
    assert excess(both(program, options=ROOMY)) <= 64


def test_a_program_that_comes_back_gets_the_cache(alone):
    run = alone(
        OPEN + "for _ in range(4):\n  for i in range(0, len(d), 1 << 17): d[i : i + (1 << 17)]",
        before=LINE,
        options=ROOMY,
    )
    assert run.stats["misses"] <= 2 * 256 + 16
    assert run.stats["peak_bytes"] > 240 << 20


@pytest.mark.parametrize(
    "opening",
    [
        'd = h5py.File("a.h5", rdcc_nbytes=0)["x"]',
        'd = h5py.File("a.h5", rdcc_nslots=0)["x"]',
        """access = h5py.h5p.create(h5py.h5p.DATASET_ACCESS); access.set_chunk_cache(521, 0, 0.75)
f = h5py.File("a.h5"); d = h5py.Dataset(h5py.h5d.open(f.id, b"x", access))""",
    ],
    ids=["file", "slots", "dataset"],
)
def test_a_chunk_cache_of_zero_keeps_nothing(both, opening):
    program = opening + "\nfor i in np.random.default_rng(0).integers(0, len(d), 3000): d[i]" + PEAK
    runs = both(program, before=ones_on_disk((100 << 18,), (1 << 14,)), options=ROOMY)
    assert excess(runs) <= 16
    assert runs[1].stats["hits"] == runs[1].stats["read_ahead_started"] == 0


def test_a_closed_files_chunks_go_back_to_the_system(alone):
    program = """
        before = status_mib("VmRSS")
        for name in ("x", "small"):
            with h5py.File("a.h5") as f:
                for start in range(3): f[name][start :: f[name].chunks[0]]
        time.sleep(1); print(status_mib("VmRSS") - before)
        deadline = time.monotonic() + 60
        while status_mib("VmRSS") - before > 32 and time.monotonic() < deadline: time.sleep(0.2)
        print(status_mib("VmRSS") - before)
    """
    small = ones_on_disk((48 << 18,), (4096,)).replace('"w"', '"r+"').replace('"x"', '"small"')
    soon, later = map(int, alone(program, before=LINE + small, options=ROOMY).stdout.split())
    assert soon > 280
    assert later <= 32


@pytest.mark.parametrize("chunk", [1024, 1 << 16])
def test_a_forked_worker_does_not_copy_the_cache(both, chunk):
    program = """
for start in range(3): d[start::1024]
def private_mib(i):
    time.sleep(0.3); d[i]
    return next(int(l.split()[1]) for l in open("/proc/self/smaps_rollup") if l.startswith("Private_Dirty")) // 1024
with multiprocessing.get_context("fork").Pool(12) as pool: print(max(pool.map(private_mib, range(12), 1)))
"""
    runs = both(OPEN + program, before=ones_on_disk((128 << 18,), (chunk,)))
    assert excess(runs) <= 16
    assert runs[1].stats["peak_bytes"] > 100 << 20


def test_a_scan_leaves_the_program_its_address_space(same):
    program = (
        'print(sum(float(d[i : i + 100_000].sum()) for i in range(0, len(d), 100_000)), np.ones(200 << 20, "u1").sum())'
    )
    same(LIMIT.format(350) + OPEN + program, before=LINE).assert_reads_served()


@pytest.mark.parametrize("options", ["", ROOMY], ids=["automatic", "budget_too_large"])
def test_unfinished_chunks_fit_a_limited_address_space(same, options):
    program = """
with h5py.File("a.h5", "w") as f:
    d = f.create_dataset("x", (3200, 16384), "f4", chunks=(1, 16384), compression="lzf")
    values = np.ones((8, 16000), "f4")
    for i in range(0, len(d), 8): d[i : i + 8, :16000] = values
"""
    after = 'x = h5py.File("a.h5")["x"]; print(x.id.get_num_chunks(), x[::50].sum())'
    assert same(LIMIT.format(150) + program, after=after, options=options).stats["writes_served"] > 0
