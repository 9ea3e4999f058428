# An HDF5 that cannot load h5jet, whose programs must run as they always did.
name: h5jet-hdf5-1.10
channels:
  - conda-forge
  - nodefaults
dependencies:
  - hdf5=1.10.*=nompi*
