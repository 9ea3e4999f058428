"""h5py's own test suite passes the same tests through h5jet as on stock."""

import sys
from xml.etree import ElementTree

import pytest

pytestmark = pytest.mark.slow


def run_suite(host, options=""):
    """Return the run, and what became of each test. The ros3 tests, which need a network, are left out."""
    command = [sys.executable, "-m", "pytest", "--pyargs", "h5py.tests", "--ignore-glob=/*ros3*"]
    command += ["-q", "--junit-xml=report.xml"]
    # The environment lies inside this project, whose pytest settings must not reach the suite or its subprocesses.
    env = {"PYTEST_ADDOPTS": "-c /dev/null -p no:cacheprovider"}
    run = host.run(command, options=options, env=env, check=False, timeout=900)
    assert run.returncode in (0, 1), run.stdout[-4000:] + run.stderr[-4000:]
    outcomes = {
        (case.get("classname"), case.get("name")): sorted(child.tag for child in case)
        for case in ElementTree.parse(host.folder / "report.xml").iter("testcase")
    }
    return run, outcomes


def test_h5py_suite(stock, jet):
    _, expected = run_suite(stock)
    run, actual = run_suite(jet)
    assert sum(not problems for problems in expected.values()) > 700
    assert actual == expected, run.stdout[-8000:]
    assert run.stats["reads_served"] > 0
    run, actual = run_suite(jet, "reclaim=on")
    assert actual == expected, run.stdout[-8000:]
    assert run.stats["reclaim"]["files"] > 500
