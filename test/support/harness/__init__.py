"""Run code in a fresh process, on stock HDF5 or through h5jet.

The pytest process itself always runs on stock HDF5, so it can make inputs and check outputs directly.

    def read_all(path):                  # at module level; arguments and result are pickled
        with h5py.File(path) as f:
            return f["x"][...]

    def test_read(jet, compare, path):   # fixtures of e2e/conftest.py
        run = jet.call(read_all, path, options="budget=8MiB")
        assert run.stats["reads_served"] == 1 and run.value.sum() == 42
        compare(read_all, path).assert_reads_served(1)   # runs both ways, and asserts equal results
        jet.run(["h5dump", path]).stdout                 # any program
"""

from harness.equality import assert_same
from harness.process import BUILD, PLUGINS, Host, Run, tool

__all__ = ["BUILD", "PLUGINS", "Host", "Run", "assert_same", "tool"]
