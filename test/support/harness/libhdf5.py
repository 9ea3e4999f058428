"""The libhdf5 that h5py has loaded, for the calls that h5py does not expose."""

import ctypes

import h5py
import numpy as np

# A handle on an extension module also finds the symbols of the libraries it was linked against.
library = ctypes.CDLL(h5py.defs.__file__)

H5P_DEFAULT = H5S_ALL = 0
H5S_BLOCK = 1
H5S_PLIST = 2


def path():
    """Its file, which lies inside the package if h5py came as a wheel."""
    info = (ctypes.c_char_p * 4)()  # a Dl_info, whose first member is the file's name
    assert ctypes.CDLL(None).dladdr(library.H5open, info)
    return info[0].decode()


def _argument(value):
    if isinstance(value, h5py.HLObject):
        value = value.id
    if isinstance(value, h5py._objects.ObjectID):
        value = value.id
    if isinstance(value, int):
        return ctypes.c_int64(value)
    if isinstance(value, str):
        return value.encode()
    if isinstance(value, list | tuple):
        return (ctypes.c_int64 * len(value))(*(_argument(item) for item in value))
    if isinstance(value, np.ndarray):
        return ctypes.c_int64(value.ctypes.data)
    return value


def attempt(name, *arguments, returns=ctypes.c_int):
    """Call an HDF5 function and return its status.

    h5py objects pass as their ids, arrays as their addresses, and lists as arrays of 64-bit integers.
    """
    function = library[name]
    function.restype = returns
    return function(*map(_argument, arguments))


def call(name, *arguments, returns=ctypes.c_int):
    """Like `attempt`, for a call that must succeed."""
    result = attempt(name, *arguments, returns=returns)
    assert result >= 0, f"{name} failed"
    return result


def call_for_id(name, *arguments):
    return call(name, *arguments, returns=ctypes.c_int64)
