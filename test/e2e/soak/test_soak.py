"""One process under mixed random use: no wrong value, and no growth in memory, threads or descriptors.

H5JET_SOAK_SECONDS sets the length and H5JET_SOAK_SEED the steps; `make soak` runs twenty minutes.
"""

import ctypes
import gc
import os
import statistics
import time
from typing import NamedTuple

import pytest
from soak_steps import WEIGHTS, Steps

from harness.datasets import status_kib

pytestmark = pytest.mark.slow

SECONDS = float(os.environ.get("H5JET_SOAK_SECONDS", 0))
SEED = int(os.environ.get("H5JET_SOAK_SEED", 1))
STEPS_PER_ROUND = 100
FEWEST_ROUNDS = 12
BUDGET_MIB = 6  # about half of the data
THREAD_MIB = 0.125  # a thread's stack and codec state are first touched at some task, however late
MIB = 1 << 20


class Usage(NamedTuple):
    memory: int
    threads: int
    descriptors: int


def usage(model_bytes=0):
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    threads, descriptors = (len(os.listdir(f"/proc/self/{folder}")) for folder in ("task", "fd"))
    return Usage(status_kib("RssAnon") * 1024 - model_bytes, threads, descriptors)


def soak(seed, seconds):
    gc.freeze()  # keeps each collection short
    steps = Steps(seed)
    usages = [usage(steps.model_bytes())]
    for step in WEIGHTS:  # so that the shortest run has the rare ones too
        steps.take(step)
    end = time.monotonic() + seconds
    while len(usages) <= FEWEST_ROUNDS or time.monotonic() < end:
        for _ in range(STEPS_PER_ROUND):
            steps.take_one()
        usages.append(usage(steps.model_bytes()))
    steps.finish()
    return steps.taken, steps.calls, usages


@pytest.mark.parametrize("threads", [2, 64])
def test_soak(jet, threads):
    run = jet.call(soak, SEED + threads, SECONDS, options=f"budget={BUDGET_MIB}MiB,threads={threads}", timeout=None)
    taken, calls, usages = run.value
    quarter = len(usages) // 4
    memory = [statistics.median(u.memory for u in usages[i * quarter : (i + 1) * quarter]) / MIB for i in range(4)]
    print(f"\nthreads={threads}: {taken.total()} steps, {dict(taken)}\n{run.stats}")
    print("MiB in each quarter of the run:", *(f"{size:.1f}" for size in memory))

    assert (run.stats["reads_served"], run.reasons.keys()) == (calls["reads"], {"native_connector"})  # the audits
    assert (run.stats["writes_served"], run.stats["writes_native"]) == (calls["writes"], 0)
    assert run.stats["evictions"] > 0 and run.stats["read_ahead_used"] > 0
    assert run.stats["peak_bytes"] <= run.stats["budget_bytes"]
    assert not run.stderr

    assert {u.descriptors for u in usages} == {usages[0].descriptors}
    assert max(u.threads for u in usages) <= usages[0].threads + threads  # one releases idle memory
    # The first quarter fills the caches. How full h5jet's is at any moment varies, but only within its budget.
    assert memory[3] - memory[1] < BUDGET_MIB + threads * THREAD_MIB
