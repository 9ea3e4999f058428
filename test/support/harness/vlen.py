"""Variable-length data as a C program sees it, where a null value differs from an empty one."""

import ctypes
import hashlib

import h5py
import numpy as np
from h5py import h5d, h5f, h5p, h5s, h5t

from harness import libhdf5
from harness.datasets import prefilled

SEQUENCE = np.dtype([("len", "u8"), ("p", "u8")])  # hvl_t
UNTOUCHED = int.from_bytes(b"\xa5" * 8)

libc = ctypes.CDLL(None)
libc.free.argtypes = [ctypes.c_void_p]


def string_type(cset=h5t.CSET_UTF8):
    result = h5t.C_S1.copy()
    result.set_size(h5t.VARIABLE)
    result.set_cset(cset)
    return result


def sequence_type(base):
    return h5t.vlen_create(h5t.py_create(np.dtype(base)))


def is_string(datatype):
    return datatype.get_class() == h5t.STRING


def new_file(path, user_block=0, sizes=(8, 8), fapl=None):
    """`sizes` are those of the file's addresses and lengths."""
    fcpl = h5p.create(h5p.FILE_CREATE)
    fcpl.set_userblock(user_block)
    fcpl.set_sizes(*sizes)
    return h5py.File(h5f.create(bytes(path), h5f.ACC_TRUNC, fcpl, fapl))


def create(file, name, datatype, shape, dcpl=None):
    return h5d.create(file.id, name.encode(), datatype, h5s.create_simple(tuple(shape)), dcpl)


def write(dataset, values, file_space=h5s.ALL):
    """Write values that are each None, or bytes in the dataset's own base type."""
    datatype = dataset.get_type()
    blocks = [None if value is None else ctypes.create_string_buffer(value) for value in values]
    buffer = np.array([0 if block is None else ctypes.addressof(block) for block in blocks], "u8")
    if not is_string(datatype):
        lengths = [len(value or b"") // datatype.get_super().get_size() for value in values]
        buffer = np.rec.fromarrays([lengths, buffer], SEQUENCE)
    libhdf5.call("H5Dwrite", dataset, datatype, h5s.create_simple((len(values),)), file_space, 0, buffer)


def buffer_for(datatype, shape):
    return prefilled(shape, "u8" if is_string(datatype) else SEQUENCE)


def take_values(datatype, buffer, free=libc.free):
    """Each element as bytes, None or "untouched". Frees their memory."""
    if is_string(datatype):
        pairs = [(-1, pointer) for pointer in buffer.ravel().tolist()]
    else:
        size = datatype.get_super().get_size()
        pairs = [(length * size, pointer) for length, pointer in buffer.ravel().tolist()]
    values = []
    for size, pointer in pairs:
        if pointer == UNTOUCHED:
            values.append("untouched")
        elif pointer == 0:
            assert size <= 0
            values.append(None)
        else:
            values.append(ctypes.string_at(pointer, size))
            free(pointer)
    return values


def read(dataset, datatype=None, file_space=h5s.ALL, memory_space=h5s.ALL):
    """One H5Dread into a pre-filled buffer."""
    datatype = datatype or dataset.get_type()
    buffer = buffer_for(datatype, dataset.shape if memory_space is h5s.ALL else memory_space.shape)
    libhdf5.call("H5Dread", dataset, datatype, memory_space, file_space, 0, buffer)
    return take_values(datatype, buffer)


def digest(values):
    return hashlib.sha1(repr(values).encode()).hexdigest()


class Allocator:
    """A program's own allocator, in the transfer list `dxpl`. It gives out at most `limit` blocks."""

    def __init__(self, limit=None):
        self.sizes, self.blocks, self.limit = [], {}, limit
        self._callbacks = (
            ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p)(self._allocate),
            ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)(lambda pointer, _: self.free(pointer)),
        )
        self.dxpl = h5p.create(h5p.DATASET_XFER)
        libhdf5.call("H5Pset_vlen_mem_manager", self.dxpl, self._callbacks[0], None, self._callbacks[1], None)

    def _allocate(self, size, _):
        if len(self.sizes) == self.limit:
            return None
        self.sizes.append(size)
        block = ctypes.create_string_buffer(b"\xa5" * size, size)
        self.blocks[ctypes.addressof(block)] = block
        return ctypes.addressof(block)

    def free(self, pointer):
        del self.blocks[pointer]
