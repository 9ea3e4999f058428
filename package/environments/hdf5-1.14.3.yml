# An early HDF5 1.14, as older h5py wheels carry, and the programs that the tests run on it.
name: h5jet-hdf5-1.14.3
channels:
  - conda-forge
  - nodefaults
dependencies:
  - hdf5=1.14.3=nompi*
  - python=3.12
  - numpy
  - h5py=3.13
  - netcdf4
  - pytest
  - pytest-mpi
  - pytest-xdist
