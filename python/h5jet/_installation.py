"""The compiled parts: inside this package if it came as a wheel, and else in Python's prefix."""

from __future__ import annotations

import ctypes
import os
import sys
from pathlib import Path


def _prefix() -> Path:
    package = Path(__file__).resolve().parent
    return package if (package / "bin").is_dir() else Path(sys.base_prefix)


def command() -> Path:
    return _prefix() / "bin" / "h5jet"


def plugin() -> Path:
    return _prefix() / "lib" / "h5jet" / "libh5jet.so"


def loaded_libraries(prefix: str) -> dict[str, ctypes.CDLL]:
    """The process's libraries whose names start with `prefix`, by path. Calls into them keep the GIL."""
    lines = os.fsdecode(Path("/proc/self/maps").read_bytes()).splitlines()
    found: dict[str, ctypes.CDLL] = {}
    for path in sorted({line[line.find("/") :] for line in lines if line.rpartition("/")[2].startswith(prefix)}):
        try:
            found[path] = ctypes.PyDLL(path, os.RTLD_NOLOAD)
        except OSError:
            continue  # mapped, but not as a library
    return found


class Plugin:
    """The interface in h5jet/plugin.h."""

    def __init__(self, library: ctypes.CDLL) -> None:
        self._library = library
        self._stats_json = library.h5jet_stats_json
        self._stats_json.argtypes = [ctypes.c_char_p, ctypes.c_size_t]
        self._stats_json.restype = ctypes.c_size_t

    def stats_json(self) -> bytes:
        buffer = ctypes.create_string_buffer(1024)
        while (length := self._stats_json(buffer, len(buffer))) >= len(buffer):
            buffer = ctypes.create_string_buffer(2 * length)
        if length == 0:
            raise MemoryError
        return buffer.value

    def begin_disabled(self) -> None:
        self._library.h5jet_begin_disabled()

    def end_disabled(self) -> None:
        self._library.h5jet_end_disabled()


def running_plugin() -> Plugin | None:
    """The plugin that an HDF5 library has started, whichever installation it is from."""
    for library in loaded_libraries("libh5jet").values():
        if hasattr(library, "h5jet_settings_fixed") and library.h5jet_settings_fixed():
            return Plugin(library)
    return None


def expected_plugin() -> Plugin:
    """The plugin that is running, or else the one that an HDF5 library would start. This loads it if need be."""
    if running := running_plugin():
        return running
    folders = filter(None, os.environ.get("HDF5_PLUGIN_PATH", "").split(":"))
    candidates = (Path(folder).absolute() / plugin().name for folder in folders)
    return Plugin(ctypes.PyDLL(str(next(filter(os.path.isfile, candidates), plugin()))))
