"""An ordinary h5py program, which knows nothing of h5jet.

It reads each compressed dataset of a file, first in slices and then whole, and prints how long the reads took and
a checksum of their bytes.
"""

import hashlib
import json
import sys
import time

import h5py
import hdf5plugin  # noqa: F401 (registers zstd, LZ4, Blosc and more with HDF5)
import numpy as np

SLICES = 16
MOST_BYTES = 1 << 30  # of a larger dataset, only the start is read


def compressed_datasets(file: h5py.File) -> list[h5py.Dataset]:
    """The datasets that have filters and fixed-size elements, and are not empty."""
    items = []
    file.visititems(lambda _, item: items.append(item))
    datasets = [item for item in items if isinstance(item, h5py.Dataset)]
    return [d for d in datasets if d.size and d.id.get_create_plist().get_nfilters() and not d.dtype.hasobject]


def main(path: str) -> None:
    seconds, size, checksum = 0.0, 0, hashlib.sha256()
    with h5py.File(path) as file:
        for dataset in compressed_datasets(file):
            rows = min(len(dataset), max(1, MOST_BYTES * len(dataset) // dataset.nbytes))
            for part in [*(slice(row, row + 1) for row in range(min(rows, SLICES))), slice(rows)]:
                start = time.perf_counter()
                values = dataset[part]
                seconds += time.perf_counter() - start
                size += values.nbytes
                checksum.update(values.reshape(-1).view(np.uint8))
    print(json.dumps({"seconds": seconds, "bytes": size, "sha256": checksum.hexdigest()}))


if __name__ == "__main__":
    try:
        main(sys.argv[1])
    except OSError as error:
        sys.exit(str(error))
