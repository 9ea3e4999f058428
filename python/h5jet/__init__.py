"""Parallel chunk I/O for unchanged HDF5 programs.

import h5jet
h5jet.enable(budget="512MiB")
...  # use h5py, netCDF4, PyTables or xarray as always
print(h5jet.stats()["reads_served"])
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import subprocess
import sys
import warnings
from collections.abc import Iterator
from typing import Any

from h5jet import _hosts, _installation

__all__ = ["EnableError", "disabled", "enable", "stats"]


class EnableError(RuntimeError):
    """h5jet cannot be switched on in this process. The message says why."""


def enable(**settings: str | float | bool | os.PathLike[str]) -> None:
    """Switch h5jet on for this process and for those that it starts.

    The keywords are h5jet's settings, such as budget="512MiB" or threads=4. The call may come before or after
    `import h5py` and the like, but not while an HDF5 file is open.

    Raises ValueError for a bad setting, and EnableError if h5jet cannot be switched on.
    """
    variables = _variables(settings)
    hosts = _hosts.loaded()
    too_old = [
        f"{host.path} is HDF5 {'.'.join(map(str, host.version))}, and h5jet needs 1.14 or later"
        for host in hosts
        if host.version < (1, 14)
    ]
    if hosts and len(too_old) == len(hosts):
        raise EnableError("; ".join(too_old))
    _check_settings_can_apply(variables)

    with _hosts.exclusive():
        waiting = [host for host in hosts if host.version >= (1, 14) and not host.has_h5jet()]
        for host in waiting:
            if obstacle := host.obstacle():
                raise EnableError(obstacle)
        earlier = {name: os.environ.get(name) for name in variables}
        os.environ.update(variables)
        try:
            for host in waiting:
                host.switch_on(_installation.plugin().parent)
        except OSError as error:
            for name, value in earlier.items():
                if value is None:
                    del os.environ[name]
                else:
                    os.environ[name] = value
            raise EnableError(str(error)) from None
    for message in too_old:
        warnings.warn(message, RuntimeWarning, stacklevel=2)


@contextlib.contextmanager
def disabled() -> Iterator[None]:
    """Leave every read and write inside the `with` block to HDF5, to compare without a restart.

    It applies to all threads, and to files that are already open. Blocks may nest. The statistics count the calls under
    the reason "disabled".
    """
    plugin = _installation.expected_plugin()
    plugin.begin_disabled()
    try:
        yield
    finally:
        plugin.end_disabled()


def stats() -> dict[str, Any]:
    """This process's statistics so far. Empty until an HDF5 library has loaded h5jet."""
    plugin = _installation.running_plugin()
    return {} if plugin is None else dict(json.loads(plugin.stats_json()))


def _run_env(*arguments: str) -> str:
    """What `h5jet env` prints."""
    command = [str(_installation.command()), "env", *arguments]
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="surrogateescape", check=False)
    except OSError as error:
        raise EnableError(f"h5jet's installation is incomplete: {error}") from None
    if done.returncode:
        message = done.stderr.partition("\n")[0].removeprefix("h5jet: ")
        raise ValueError(message) if done.returncode == 2 else EnableError(message)
    return done.stdout


def _check_keys(settings: dict[str, Any]) -> None:
    """The command's help has an option for each setting, so this package needs no list of its own."""
    options = re.findall(r"--([\w-]+) VALUE", _run_env("--help"))
    keys = [option.replace("-", "_") for option in options]
    for name in settings:
        if name.replace("-", "_") not in keys:
            raise ValueError(f"h5jet has no setting {name!r}; its settings are {', '.join(keys)}")


def _variables(settings: dict[str, Any]) -> dict[str, str]:
    """The command checks the values, and knows which folders of filters to keep."""
    if settings:
        _check_keys(settings)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    variables: dict[str, str] = json.loads(_run_env("--json", "--for", sys.executable or "python3", *flags))

    # A worker that runs its parent's call again must find nothing new in it.
    earlier = os.environ.get("H5JET_OPTIONS", "")
    added = variables.get("H5JET_OPTIONS", earlier).removeprefix(earlier)
    if earlier and f",{earlier}".endswith(added):
        variables.pop("H5JET_OPTIONS", None)
    return variables


def _check_settings_can_apply(variables: dict[str, str]) -> None:
    if "H5JET_OPTIONS" in variables and _installation.running_plugin():
        raise EnableError(
            "h5jet is already running and reads its settings only once: give them before HDF5 starts, "
            "in the first call of enable() or in H5JET_OPTIONS"
        )
