"""A reader of the ledger that follows docs/free-space.md, and files that have one."""

import os
import struct
from dataclasses import dataclass

import h5py
import numpy as np

from harness import assert_same

ON = "reclaim=on,strict=on"
SIGNATURE = b"\x89h5jet_L"
TRAILER = struct.Struct("<4Q2IQ8s")
GROUP = struct.Struct("<IIQ16s")
HINT = "user.h5jet.ledger"


@dataclass
class Ledger:
    offset: int
    end: int
    nonce: int
    sections: list  # of (class name, offset, size)

    def bytes_of(self, name):
        return sum(size for owner, _, size in self.sections if owner == name)


def hint_of(path):
    try:
        return struct.unpack("<QQ", os.getxattr(path, HINT))[0]
    except OSError:
        return None


def read_ledger(path, damaged=()):
    """The ledger at the file's end or where the hint says, if it is in its own place.

    The checksum is not checked, so `damaged` must hold the nonce of each ledger that a test has spoilt.
    """
    data = path.read_bytes()
    for end in (hint_of(path) or 0, len(data)):
        if data[end - len(SIGNATURE) : end] != SIGNATURE:
            continue
        offset, body_size, _, nonce, groups, version, _, _ = TRAILER.unpack_from(data, end - TRAILER.size)
        if version != 1 or nonce in damaged or offset + body_size + TRAILER.size != end:
            continue
        sections, at = [], offset
        for _ in range(groups):
            _, serial_size, count, name = GROUP.unpack_from(data, at)
            at += GROUP.size
            for _ in range(count):
                sections.append((name.rstrip(b"\0").decode(), *struct.unpack_from("<QQ", data, at)))
                at += 16 + serial_size
        return Ledger(offset, end, nonce, sections)
    return None


def overwrite(path, offset, data):
    with open(path, "r+b") as stream:
        stream.seek(offset)
        stream.write(data)


def soil_holes(path, damaged=()):
    """Fill all that the ledger calls free with rubbish, which ruins any heap or B-tree that lives there."""
    ledger = read_ledger(path, damaged)
    for _, offset, size in ledger.sections if ledger else []:
        overwrite(path, offset, b"\xee" * size)


def values(name, size=100_000):
    """The bytes that belong to a name; none is zero."""
    return np.random.default_rng(list(name.encode())).integers(1, 256, size, "u1")


def make(path, names="abcd", size=100_000, **settings):
    with h5py.File(path, "w", **settings) as f:
        for name in names:
            f[name] = values(name, size)
    return path


def change(path, delete="", add="", size=100_000, settings=None):
    with h5py.File(path, "r+", **settings or {}) as f:
        for name in add:
            f[name] = values(name, size)
        for name in delete:
            del f[name]


def assert_holds(path, names):
    with h5py.File(path) as f:
        assert sorted(f) == sorted(names)
        for name, dataset in f.items():
            assert_same(dataset[...], values(name, len(dataset)), name)


def counts(run):
    """The counters that are not zero, without those of syncs and checks."""
    stats = run.stats["reclaim"]
    return {key: n for key, n in stats.items() if n and not key.startswith(("sync", "check", "classes", "files"))}


def total(run, counter):
    return sum(tally[counter] for tally in run.stats["reclaim"]["classes"].values())
