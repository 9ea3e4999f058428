"""Write global heap collections that HDF5 has made, for heap_fuzz.cc to start from."""

import re
import sys
import tempfile
from pathlib import Path

from harness import vlen

VALUES = {
    "few": [b"one", b"", b"three"],
    "full": [b"%d" % i for i in range(168)] + [b"x" * 24],  # leaves too little for the free space's header
    "large": [b"x" * 5001, b"y"],
}

folder = Path(sys.argv[1])
with tempfile.TemporaryDirectory() as scratch:
    path = Path(scratch, "seed.h5")
    for width in (2, 4, 8):
        for name, values in VALUES.items():
            with vlen.new_file(path, sizes=(width, width)) as f:
                vlen.write(vlen.create(f, "x", vlen.string_type(), [len(values)]), values)
            content = path.read_bytes()
            for number, found in enumerate(re.finditer(b"GCOL", content)):
                rest = content[found.start() :]
                (folder / f"{name}-{width}-{number}").write_bytes(rest[: int.from_bytes(rest[8 : 8 + width], "little")])
