"""Ordinary programs, careless ones too, that must end with h5jet at its defaults as they do on stock HDF5."""

import json
from textwrap import dedent

import pytest

from harness import Host

PRELUDE = """
import ctypes, io, json, multiprocessing, os, resource, signal, subprocess, sys, threading, time, zlib
import h5py, numpy as np
def noise(*shape, seed=0): return np.random.default_rng(seed).random(shape)
def status_mib(key): return next(int(l.split()[1]) for l in open("/proc/self/status") if l.startswith(key)) // 1024
def report():
    "Prints the statistics now, for a process that will write none at exit."
    for path in {l.split()[-1] for l in open("/proc/self/maps") if "libh5jet" in l}:
        text = ctypes.create_string_buffer(1 << 16)
        ctypes.CDLL(path).h5jet_stats_json(text, len(text))
        print("stats:", text.value.decode(), file=sys.stderr, flush=True)
"""


def run_program(host, program, before="", after="", **settings):
    """`before` and `after` always run on stock, and what `after` prints becomes the run's value."""
    plain = Host(host.folder, with_h5jet=False)
    if before:
        plain.script(PRELUDE + dedent(before))
    run = host.script(PRELUDE + dedent(program), check=False, timeout=120, **settings)
    for line in run.stderr.splitlines():
        if line.startswith("stats: "):
            run.stats = json.loads(line.removeprefix("stats: "))
    run.value = plain.script(PRELUDE + dedent(after)).stdout if after else None
    return run


@pytest.fixture
def alone(jet):
    """Runs a program with h5jet, where stock is no oracle because it crashes or loses data."""
    return lambda program, **settings: run_program(jet, program, **settings)


@pytest.fixture
def both(stock, jet):
    """Runs a program on stock and with h5jet, and returns both runs."""
    return lambda program, **settings: [run_program(host, program, **settings) for host in (stock, jet)]


@pytest.fixture
def same(both):
    """Asserts that both runs succeed or both fail, and print and leave the same. Returns h5jet's."""

    def run_and_compare(program, fails=False, **settings):
        expected, actual = both(program, **settings)
        assert (expected.returncode != 0) == fails, expected.stderr
        assert (actual.returncode != 0) == fails, actual.stderr
        assert (actual.stdout, actual.value) == (expected.stdout, expected.value), actual.stderr
        return actual

    return run_and_compare
