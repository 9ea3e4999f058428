"""Write ledgers, superblocks and headers for ledger_fuzz.cc to start from. The fuzzer supplies the checksums."""

import struct
import sys
from pathlib import Path

import h5py


def group(kind, name, serial_size, ranges):
    head = struct.pack("<IIQ16s", kind, serial_size, len(ranges), name)
    return head + b"".join(struct.pack("<QQ", *each) + bytes([1] * serial_size) for each in ranges)


folder = Path(sys.argv[1])
groups = [
    group(2, b"small", 1, [(100, 3000), (50_000, 8000)]),
    group(3, b"punched", 0, [(3100, 30_000)]),
    group(1, b"plain", 0, [(40_000, 5000), (60_000, 5536)]),
    group(300, b"missing", 3, [(34_000, 100)]),
]
for count in range(len(groups) + 1):
    body = b"".join(groups[:count])
    (folder / f"ledger-{count}").write_bytes(
        body + struct.pack("<4Q2IQ8s", 0, len(body), 0, 7, count, 1, 0, b"\x89h5jet_L")
    )
for version in ("earliest", "latest"):
    with h5py.File(folder / version, "w", libver=version, userblock_size=512) as f:
        header = 512 + h5py.h5o.get_info(f.create_dataset("x", data=range(100)).id).addr
    (folder / f"header-{version}").write_bytes((folder / version).read_bytes()[header : header + 512])
