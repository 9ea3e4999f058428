# The other array libraries that `make bench-peers` times beside h5jet.
name: h5jet-peers
channels:
  - conda-forge
  - nodefaults
dependencies:
  - hdf5=1.14.6=nompi*
  - python=3.12
  - numpy
  - h5py=3.16
  - netcdf4
  - zarr>=3
  - matplotlib-base
  - pip
  - pip:
      - tensorstore
      - hidefix
