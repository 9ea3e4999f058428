"""Write chunks made by the registered filters into a folder, as inputs for codec_fuzz."""

import sys
from pathlib import Path

from codec_samples import FILTERS, arrays, samples

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    inputs = arrays(8)
    for name in FILTERS:
        for chunk in samples(name, inputs):
            (folder / f"{name}-{chunk.name}").write_bytes(chunk.serial(chunk.stored))
