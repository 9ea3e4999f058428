# HDF5 2.0, which conda-forge lacks and h5py's wheel carries. HDF5's tools and netCDF run on the nearest version.
name: h5jet-hdf5-2.0
channels:
  - conda-forge
  - nodefaults
dependencies:
  - hdf5=2.1.0=nompi*
  - python=3.12
  - numpy
  - netcdf4
  - pytest
  - pytest-mpi
  - pytest-xdist
  - pip
  - pip:
      - h5py==3.16.0
