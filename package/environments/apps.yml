# Applications whose libraries conflict with those of the main environment.
name: h5jet-apps
channels:
  - conda-forge
  - nodefaults
dependencies:
  - hdf5=1.14.6=nompi*
  - python=3.12
  - anndata
  - dask-core
  - h5py=3.16
  - netcdf4
  - pandas
  - pytables
  - pytest
  - pytest-xdist
  - xarray
