"""Child processes with a clean HDF5 environment.

H5JET_BUILD names the build folder (default: build). H5JET_PRELOAD becomes LD_PRELOAD wherever h5jet is loaded.
"""

import json
import os
import pickle
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

BUILD = Path(__file__).resolve().parents[3] / os.environ.get("H5JET_BUILD", "build")
PLUGINS = BUILD / "plugins"


def tool(name):
    """The path of an HDF5 or netCDF program that uses the same libhdf5 as this Python."""
    return Path(sys.prefix, "bin", name)


@dataclass
class Run:
    """What a finished process left behind."""

    returncode: int
    stdout: str
    stderr: str
    stats: dict  # h5jet's report; empty on stock, or if the process wrote none
    forked_stats: list = field(repr=False)  # the reports of its descendants
    value: Any = field(default=None, repr=False)  # what the function returned, for Host.call

    @property
    def reasons(self):
        return {reason: count for reason, count in self.stats["native_reasons"].items() if count}

    def assert_reads_served(self, count=None):
        """Assert that h5jet served `count` reads, or at least one, and left none to native."""
        assert self.stats["reads_native"] == 0, self.reasons
        assert self.stats["reads_served"] > 0 if count is None else self.stats["reads_served"] == count, self.stats


@dataclass(frozen=True)
class Host:
    """Starts processes in `folder`, with h5jet switched on or not."""

    folder: Path
    with_h5jet: bool

    def environment(self, options="", filters=None):
        """The variables for a process. `filters` is a folder of filter plugins; without it there are none."""
        env = {name: value for name, value in os.environ.items() if not name.startswith(("HDF5_", "H5JET_"))}
        if "H5JET_BUILD" in os.environ:  # the child imports this module too
            env["H5JET_BUILD"] = str(BUILD)
        env["OPENBLAS_NUM_THREADS"] = "1"
        search = [PLUGINS if self.with_h5jet else self.folder / "no-plugins", filters]
        env["HDF5_PLUGIN_PATH"] = os.pathsep.join(str(folder) for folder in search if folder)
        if self.with_h5jet:
            env |= {"HDF5_VOL_CONNECTOR": "h5jet", "H5JET_OPTIONS": options}
            if preload := os.environ.get("H5JET_PRELOAD"):
                # Python and HDF5 leave memory behind at exit; the unit tests look for leaks.
                env |= {"LD_PRELOAD": preload, "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1"}
        return env

    def run(self, command, *, options="", env=None, filters=None, check=True, timeout=300):
        """Run a program to its end. `options` is for H5JET_OPTIONS, and `env` adds or replaces variables."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as reports:
            options = ",".join(filter(None, [f"stats={reports}/%p", options]))
            variables = self.environment(options, filters) | {name: str(value) for name, value in (env or {}).items()}
            with subprocess.Popen(
                list(map(str, command)),
                cwd=self.folder,
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                errors="surrogateescape",
            ) as process:
                try:
                    stdout, stderr = process.communicate(timeout=timeout)
                finally:
                    process.kill()
            stats = {int(path.name): json.loads(path.read_text()) for path in Path(reports).iterdir()}
        if check and process.returncode:
            side = "through h5jet" if self.with_h5jet else "on stock"
            raise AssertionError(f"exit status {process.returncode} {side}\n{stdout[-4000:]}\n{stderr[-12000:]}")
        return Run(process.returncode, stdout, stderr, stats.pop(process.pid, {}), list(stats.values()))

    def script(self, source, *arguments, **settings):
        """Run Python source text. Takes the settings of `run`."""
        return self.run([sys.executable, "-X", "faulthandler", "-c", source, *arguments], **settings)

    def call(self, function, *arguments, **settings):
        """Call a module-level function. Takes the settings of `run`."""
        with tempfile.TemporaryDirectory() as folder:
            job, answer = Path(folder, "job"), Path(folder, "answer")
            job.write_bytes(pickle.dumps(sys.path) + pickle.dumps((function, arguments), protocol=5))
            child = Path(__file__).with_name("child.py")
            run = self.run([sys.executable, "-P", "-X", "faulthandler", child, job, answer], **settings)
            if answer.exists():
                run.value = pickle.loads(answer.read_bytes())
        return run
