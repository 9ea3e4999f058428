# A parallel HDF5, for the tests under mpiexec.
name: h5jet-mpi
channels:
  - conda-forge
  - nodefaults
dependencies:
  - hdf5=1.14.6=mpi_mpich*
  - python=3.12
  - h5py=3.16=mpi_mpich*
  - mpi4py
  - libnetcdf=*=mpi_mpich*
