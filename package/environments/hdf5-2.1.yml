# HDF5 2.1, and the programs that the tests run on it.
name: h5jet-hdf5-2.1
channels:
  - conda-forge
  - nodefaults
dependencies:
  - hdf5=2.1.0=nompi*
  - python=3.12
  - numpy
  - h5py=3.16
  - netcdf4
  - pytest
  - pytest-mpi
  - pytest-xdist
