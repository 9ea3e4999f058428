"""Random update programs give stock's values under reclaim=on, in a file that is no larger.

H5JET_PROGRAMS sets their number.
"""

import os
from pathlib import Path

import h5py
import pytest
from ledger_tools import ON
from random_updates import Program, content_of

PROGRAMS = int(os.environ.get("H5JET_PROGRAMS", "20"))


def run_programs(seeds):
    return [Program(seed).run(Path(f"{seed}.h5")) for seed in seeds]


def assert_same_content(actual, expected, seed):
    assert actual.keys() == expected.keys(), seed
    for name, value in expected.items():
        if name.endswith(" shows"):
            assert not (actual[name] & ~value).any(), f"deleted bytes show in {name} of program {seed}"
        else:
            assert actual[name] == value, (seed, name)


@pytest.mark.slow
def test_random_updates(stock, jet):
    seeds = range(PROGRAMS)
    expected = stock.call(run_programs, seeds, timeout=10 * PROGRAMS + 60).value
    run = jet.call(run_programs, seeds, options=ON, timeout=10 * PROGRAMS + 60)
    assert run.stats["reclaim"]["ledgers_written"] > PROGRAMS
    assert not any(count for key, count in run.stats["reclaim"].items() if key.startswith("stopped"))

    larger = {}
    for seed, (contents, size), (stock_contents, stock_size) in zip(seeds, run.value, expected, strict=True):
        with h5py.File(jet.folder / f"{seed}.h5") as f:
            last = content_of(f)
        for pair in zip([*contents, last], [*stock_contents, stock_contents[-1]], strict=True):
            assert_same_content(*pair, seed)
        if size > 1.05 * stock_size + (64 << 10):
            larger[seed] = size / stock_size
    assert len(larger) <= PROGRAMS // 100 and max(larger.values(), default=0) < 1.5, larger
