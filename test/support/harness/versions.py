"""What h5jet serves only on later versions of HDF5.

Make only the assertions about serving depend on these: the comparison with stock holds on every version.
"""

import h5py

HDF5_VERSION = h5py.version.hdf5_version_tuple

# Read-ahead, unfiltered chunks and merged requests need a table of the chunks' addresses.
HAS_ADDRESS_TABLE = HDF5_VERSION >= (1, 14, 4)
# The sources of a virtual dataset that lie in other files than its own.
OPENS_SOURCE_FILES = HDF5_VERSION >= (1, 14, 6)
