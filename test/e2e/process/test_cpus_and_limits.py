"""The automatic threads and budget under OpenMP's pinning, the binding of ranks and workers, and memory rlimits."""

import ctypes
import os
import shutil
import sys
from pathlib import Path
from textwrap import dedent

import h5py
import numpy as np
import pytest

CPUS = sorted(os.sched_getaffinity(0))[:2]
BOTH, FIRST, SECOND = set(CPUS), set(CPUS[:1]), set(CPUS[1:])
MIB = 1 << 20

pytestmark = [pytest.mark.slow, pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")]

GNU = Path(sys.prefix, "lib", "libgomp.so.1")
LLVM = next(Path("/usr/lib").glob("llvm-*/lib/libomp.so.5"), None)
needs_llvm = pytest.mark.skipif(LLVM is None, reason="needs LLVM's OpenMP runtime")

# The order of loading matters, so the programs import h5py themselves.
PRELUDE = """
import ctypes, os, pathlib, resource, sys, threading, time
def load():
    import h5py
    h5py.File(sys.argv[1]).close()
def read():
    import h5py
    with h5py.File(sys.argv[1]) as f: assert f["x"][...].all()
def field(status, key): return status.read_text().split(key + ":")[1].split()[0]
def limit(name, room_mib):
    used = int(field(pathlib.Path("/proc/self/status"), {"AS": "VmSize", "DATA": "VmData"}[name])) << 10
    resource.setrlimit(getattr(resource, "RLIMIT_" + name), (used + (room_mib << 20), resource.RLIM_INFINITY))
    time.sleep(0.02)  # longer than a tick of the coarse clock
def in_thread(work):
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
"""
REPORT = """
print(field(pathlib.Path("/proc/self/status"), "Cpus_allowed_list"))
for status in pathlib.Path("/proc/self/task").glob("*/status"):
    try:
        if field(status, "Name") == "h5jet": print(field(status, "Cpus_allowed_list"))
    except (FileNotFoundError, ProcessLookupError): pass  # a thread of the program that has just ended
"""


def cpus_in(text):
    """The set that a list such as 0-3,8 stands for."""
    spans = [part.split("-") for part in text.split(",")]
    return {cpu for span in spans for cpu in range(int(span[0]), int(span[-1]) + 1)}


def taskset(cpus):
    return ["taskset", "--cpu-list", ",".join(map(str, cpus))]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "data.h5"
    with h5py.File(path, "w") as f:
        f.create_dataset("x", data=np.ones((32, 1 << 16), "f4"), chunks=(1, 1 << 16), compression="gzip")
    return path


@pytest.fixture
def run(jet, data):
    """Runs a program on two CPUs. The run's value is the main thread's CPUs, and a list of each worker's."""

    def run_program(program, *, launcher=None, options="", **variables):
        command = [*(launcher or taskset(BOTH)), sys.executable, "-c", PRELUDE + dedent(program) + REPORT, data]
        done = jet.run(command, options=options, env=variables)
        main, *workers = map(cpus_in, done.stdout.split())
        done.value = main, workers
        return done

    return run_program


@pytest.fixture(autouse=True)
def unbound(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("OMP_", "GOMP_", "KMP_", "OMPI_", "MPI_", "SLURM_")):
            monkeypatch.delenv(name)


BINDINGS = {
    "OMP_PROC_BIND": {"OMP_PROC_BIND": "true", "OMP_PLACES": "threads"},
    "OMP_PLACES": {"OMP_PLACES": "threads"},
    "GOMP_CPU_AFFINITY": {"GOMP_CPU_AFFINITY": ",".join(map(str, CPUS))},
}
BIND = BINDINGS["OMP_PROC_BIND"]
ORDERS = ["{start}; load(); read()", "load(); {start}; read()", "load(); {start}; in_thread(read)"]


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("binding", BINDINGS)
def test_workers_use_all_places_of_libgomp(run, binding, order):
    done = run(order.format(start=f"ctypes.CDLL('{GNU}')"), **BINDINGS[binding])
    assert done.value == (FIRST, [BOTH]) and done.stats["threads"] == 2


def test_renamed_copies_of_libgomp_are_all_asked(run, tmp_path):
    copies = [shutil.copy(GNU, tmp_path / f"libgomp-{tag}.so.1.0.0") for tag in ("a34b3233", "e985bcbb")]
    done = run("".join(f"ctypes.CDLL('{copy}', {ctypes.RTLD_LOCAL}); " for copy in copies) + "read()", **BIND)
    assert done.value == (FIRST, [BOTH]) and done.stats["threads"] == 2


@needs_llvm
@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("binding", [BIND, {"KMP_AFFINITY": "granularity=fine,compact"}])
def test_workers_use_all_places_of_libomp(run, binding, order):
    done = run(order.format(start=f"ctypes.CDLL('{LLVM}').omp_get_num_places()"), **binding)
    main, workers = done.value
    assert len(main) == 1 and workers == [BOTH] and done.stats["threads"] == 2


@needs_llvm
def test_an_idle_libomp_is_not_started(run):
    done = run(f"ctypes.CDLL('{LLVM}'); read()", KMP_AFFINITY="verbose,compact", KMP_SETTINGS="1")
    assert done.value == (BOTH, [BOTH]) and not done.stderr


def test_taskset_holds_under_openmp(run):
    done = run(f"ctypes.CDLL('{GNU}'); read()", launcher=taskset(SECOND), **BIND)
    assert done.value == (SECOND, []) and done.stats["threads"] == 1
    done = run(f"ctypes.CDLL('{GNU}'); read()", launcher=taskset(SECOND), options="threads=2", **BIND)
    assert done.value == (SECOND, [SECOND])


def test_places_beyond_taskset_are_not_used(run):
    done = run(f"ctypes.CDLL('{GNU}'); read()", launcher=taskset(FIRST), **BINDINGS["GOMP_CPU_AFFINITY"])
    assert done.value == (FIRST, []) and done.stats["threads"] == 1


@pytest.mark.parametrize(
    ("start", "binding"),
    [
        ("pass", {}),
        (f"ctypes.CDLL('{GNU}')", {"OMP_PROC_BIND": "false"}),
        (f"ctypes.CDLL('{GNU}')", BIND),
        pytest.param(f"ctypes.CDLL('{LLVM}').omp_get_num_places()", {"KMP_AFFINITY": "none"}, marks=needs_llvm),
        pytest.param(f"ctypes.CDLL('{LLVM}').omp_get_num_places()", BIND, marks=needs_llvm),
    ],
    ids=["no OpenMP", "libgomp unbound", "libgomp bound", "libomp unbound", "libomp bound"],
)
def test_a_programs_own_affinity_holds(run, start, binding):
    done = run(f"{start}; load(); os.sched_setaffinity(0, {SECOND}); read()", **binding)
    assert done.value == (SECOND, [SECOND])


def test_ranks_divide_the_cpus_of_their_launcher(run):
    # The shell stands for the launcher. It stays, since it has another command to run.
    launcher = [*taskset(BOTH), "sh", "-c", 'MPI_LOCALNRANKS=2 "$@"; exit $?', "sh"]
    assert [stats["threads"] for stats in run("read()", launcher=launcher).forked_stats] == [1]


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 4, reason="needs two CPUs for each of two ranks")
def test_a_bound_rank_keeps_its_cpus(run):
    done = run("read()", MPI_LOCALNRANKS="2")
    assert done.value == (BOTH, [BOTH]) and done.stats["threads"] == 2


@pytest.mark.parametrize(("cpus", "threads"), [(BOTH, 2), (SECOND, 1)])
def test_a_forked_worker_has_no_more_threads_than_cpus(run, cpus, threads):
    done = run(f"""
        load()
        if os.fork() == 0:
            os.sched_setaffinity(0, {cpus})
            read()
            sys.exit()
        os.wait()
    """)
    assert [stats["threads"] for stats in done.forked_stats] == [threads]


@pytest.mark.parametrize("order", ["import h5py; {limit}; read()", "read(); {limit}; read()"])
@pytest.mark.parametrize(
    ("name", "room", "threads"), [("AS", 400, 1), ("AS", 1000, 2), ("DATA", 60, 1), ("DATA", 400, 2)]
)
def test_rlimits_bound_the_automatic_values(run, order, name, room, threads):
    done = run(order.format(limit=f"limit('{name}', {room})"))
    # The process may grow or shrink a little between setting the limit and reading.
    assert done.stats["budget_bytes"] == pytest.approx(room * MIB / 10, abs=MIB)
    assert done.stats["threads"] == threads


def test_a_limit_from_before_the_start_counts(run):
    done = run("read()", launcher=["prlimit", f"--as={2000 * MIB}", *taskset(BOTH)])
    assert 0 < done.stats["budget_bytes"] < 200 * MIB


def test_the_room_is_measured_again_only_when_the_limit_changes(run):
    start = "load(); limit('AS', 1000); read(); import mmap; taken = mmap.mmap(-1, 500 << 20); time.sleep(0.02); "
    assert run(start + "read()").stats["budget_bytes"] == pytest.approx(100 * MIB, abs=MIB)
    assert run(start + "limit('AS', 200); read()").stats["budget_bytes"] == pytest.approx(20 * MIB, abs=MIB)


def test_rlimits_leave_explicit_values_alone(run):
    def share(options):
        stats = run("load(); limit('AS', 400); read()", options=options).stats
        return stats["budget_bytes"] / MIB, stats["threads"]

    assert share("budget=100MiB") == (100, 1)
    assert share("threads=3") == (pytest.approx(40, abs=1), 3)
    assert share("processes=1") == (pytest.approx(40, abs=1), 1)
