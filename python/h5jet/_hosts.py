"""The HDF5 libraries that are already in this process, and so have already read their variables."""

from __future__ import annotations

import contextlib
import ctypes
import os
import sys
from pathlib import Path
from typing import Any

from h5jet import _installation

# HDF5 has no public way to change its default connector, but exports this for its own tests.
REREAD_CONNECTOR = "H5VL__reparse_def_vol_conn_variable_test"

ALL_FILES = ctypes.c_int64(0x1F)
STORED_OBJECTS = 0x01 | 0x02 | 0x04 | 0x10  # files, datasets, groups and attributes


class Host:
    def __init__(self, path: str, library: ctypes.CDLL) -> None:
        self.path = path
        self._library = library
        numbers = [ctypes.c_uint() for _ in range(3)]
        library.H5get_libversion(*map(ctypes.byref, numbers))
        self.version = tuple(number.value for number in numbers)

    def has_h5jet(self) -> bool:
        return bool(self._library.H5VLis_connector_registered_by_name(b"h5jet") > 0)

    def obstacle(self) -> str | None:
        """Why h5jet cannot be switched on now."""
        if not hasattr(self._library, REREAD_CONNECTOR):
            return f"{self.path} has started and cannot change its connector: call enable() before importing it"
        # Calls on an open file would bypass the cache, which a second open of that file would use.
        first = ctypes.c_int64()
        if self._library.H5Fget_obj_ids(ALL_FILES, STORED_OBJECTS, ctypes.c_size_t(1), ctypes.byref(first)) <= 0:
            return None
        name = ctypes.create_string_buffer(4096)
        self._library.H5Fget_name(first, name, ctypes.c_size_t(len(name)))
        return f"{os.fsdecode(name.value)} is already open without h5jet: close it, or call enable() before opening it"

    def switch_on(self, plugins: Path) -> None:
        """HDF5_VOL_CONNECTOR is already set."""
        library = self._library
        ctypes.CDLL(str(plugins / "libh5jet.so"))  # for the loader's message, which HDF5 would drop
        library.H5PLprepend(os.fsencode(plugins))
        # Registering first leaves the default connector as it was if the plugin is refused.
        register = library.H5VLregister_connector_by_name
        register.restype = ctypes.c_int64
        connector = register(b"h5jet", ctypes.c_int64(0))
        if connector < 0 or library[REREAD_CONNECTOR]() < 0:
            raise OSError(f"{self.path} refused the plugin: `h5jet doctor {self.path}` may say why")
        library.H5VLclose(ctypes.c_int64(connector))


def loaded() -> list[Host]:
    """Each library once, though its wrappers such as libhdf5_hl lead to the same functions."""
    hosts: dict[int | None, Host] = {}
    for path, library in sorted(_installation.loaded_libraries("libhdf5").items(), key=lambda item: len(item[0])):
        if hasattr(library, "H5get_libversion"):
            hosts.setdefault(ctypes.cast(library.H5get_libversion, ctypes.c_void_p).value, Host(path, library))
    return list(hosts.values())


def exclusive() -> Any:
    """Keeps h5py's other threads out of HDF5."""
    return getattr(sys.modules.get("h5py._objects"), "phil", contextlib.nullcontext())
