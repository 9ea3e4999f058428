"""Something else changes the file: another process with locking off, or a handle of the native connector."""

import pytest

OLD = """
with h5py.File("a.h5", "w") as f:
    f.create_dataset("x", data=noise(64, 1000), chunks=(8, 1000), fletcher32=True)
    f.create_dataset("large", data=noise(3, 1 << 21), chunks=(1, 1 << 21), fletcher32=True)
"""
CHANGE = """
def change(name, row, value):
    source = f"import h5py\\nwith h5py.File('a.h5', 'r+', locking=False) as f: f['{name}'][{row}] = {value}"
    subprocess.run([sys.executable, "-c", source], env={}, check=True)
def patch(row, value):
    "Far sooner than a process could, and with the times put back."
    times = os.stat("a.h5")
    with h5py.File(io.BytesIO(), "w") as scratch:
        x = scratch.create_dataset("x", data=np.full((8, 1000), value, "f8"), chunks=(8, 1000), fletcher32=True)
        stored = x.id.read_direct_chunk((0, 0))[1]
    with open("a.h5", "r+b") as raw: os.pwrite(raw.fileno(), stored, places[row // 8])
    os.utime("a.h5", ns=(times.st_atime_ns, times.st_mtime_ns))
with h5py.File("a.h5") as f: places = [f["x"].id.get_chunk_info(i).byte_offset for i in range(8)]
"""
OPENS = {
    "read": 'h5py.File("a.h5", locking=False)',
    "write": 'h5py.File("a.h5", "r+", locking=False)',
    "stdio": 'h5py.File("a.h5", driver="stdio", locking=False)',
    "object": 'h5py.File(open("a.h5", "rb", buffering=0))',
}


@pytest.mark.parametrize("way", OPENS)
def test_a_reopened_dataset_sees_another_process(same, way):
    program = f"""
f = {OPENS[way]}
for value in (1, 2):
    print(f["x"][0, 5]); change("x", 0, value)
for value in range(3, 30):
    print(f["x"][0, 5]); patch(0, value)
"""
    run = same(CHANGE + program, before=OLD)
    assert run.stdout.split()[1:] == [f"{value}.0" for value in range(1, 29)]
    assert run.stats["reads_native"] == 0 < run.stats["reads_served"]


def test_a_partial_write_keeps_what_another_process_wrote(same):
    program = f'f = {OPENS["write"]}\nf["x"][0, 0] = 1; change("x", 1, 2); f["x"][2, 0] = 3; f.close()'
    run = same(CHANGE + program, before=OLD, after='print(h5py.File("a.h5")["x"][:3, 0])')
    assert (run.value, run.stats["writes_served"]) == ("[1. 2. 3.]\n", 2)


def test_a_process_that_writes_still_sees_anothers_write(same):
    program = f"""
f = {OPENS["write"]}; large = f["large"]
f["x"][0] = 1; large[0, 0]
change("large", 0, 2)
print(large[0, 0]); large[0, 1] = 5; f.close()
"""
    run = same(CHANGE + program, before=OLD, after='print(h5py.File("a.h5")["large"][0, :3])')
    assert (run.stdout, run.value, run.stats["writes_served"]) == ("2.0\n", "[2. 5. 2.]\n", 2)


@pytest.mark.parametrize("way", ["read", "write", "object"])
def test_an_open_dataset_sees_a_chunk_that_stock_would_read_again(same, way):
    program = f"""
large = {OPENS[way]}["large"]
for value in (1, 2): large[0, 0]; change("large", 0, value); print(large[0, 0])
"""
    run = same(CHANGE + program, before=OLD)
    assert run.stdout == "1.0\n2.0\n"
    run.assert_reads_served(4)


def test_an_old_unchanged_file_is_not_checked_again(same):
    program = 'time.sleep(2.1)\nf = h5py.File("a.h5")\nprint(sum(f["x"][row, 0] for row in [0, 60, 9, 33] * 5))'
    run = same(program, before=OLD, options="read_ahead=off")
    assert (run.stats["misses"], run.stats["hits"], run.stats["revalidations"]) == (4, 16, 0)


NATIVE = """
h5, hid = ctypes.CDLL(h5py.defs.__file__), ctypes.c_int64
h5.H5VLget_connector_id_by_name.restype = hid
def open_native(name):
    access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    assert h5.H5Pset_vol(hid(access.id), hid(h5.H5VLget_connector_id_by_name(b"native")), None) >= 0
    return h5py.File(h5py.h5f.open(name.encode(), h5py.h5f.ACC_RDWR, access))
x, y = lambda: d, lambda: e
"""
BOTH_WAYS = """
x()[0, :50] = 1; print(y()[0, 0])
y()[0, 50:100] = 2; print(x()[0, 50])
x()[1] = 3; y()[2] = 4; x()[3] = 5; print(y()[:4, 60], x()[:4, 60])
x()[4] = 6; b.close(); a.close()
"""
HANDLES = {
    "reopened": 'a = h5py.File("a.h5", "r+"); b = open_native("a.h5"); x, y = lambda: a["x"], lambda: b["x"]',
    "native_first": 'b = open_native("a.h5"); e = b["x"]; a = h5py.File("a.h5", "r+"); d = a["x"]',
    "native_over_dirty": 'a = h5py.File("a.h5", "r+"); d = a["x"]; d[0] = 9; b = open_native("a.h5"); e = b["x"]',
    "linked": """
with h5py.File("link.h5", "w") as b: b["x"] = h5py.ExternalLink("a.h5", "x")
a = h5py.File("a.h5", "r+"); d = a["x"]; b = open_native("link.h5"); e = b["x"]""",
}


@pytest.mark.parametrize("handles", HANDLES)
def test_a_native_handle_gives_the_same_values_and_loses_no_write(same, handles):
    run = same(NATIVE + HANDLES[handles] + BOTH_WAYS, before=OLD, after='print(h5py.File("a.h5")["x"][:5, [0, 50]])')
    assert run.stdout.startswith("1.0\n2.0\n[2. 3. 4. 5.] [2. 3. 4. 5.]")
    assert run.stats["reads_served"] == 2
    assert run.stats["writes_served"] >= 4
    assert run.reasons == {"native_connector": 4}
