# Everything that builds, tests and checks h5jet, with HDF5 1.14.
name: h5jet
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Toolchain
  - gxx=14
  - sysroot_linux-64=2.28  # the oldest glibc that the binaries run on
  - cmake>=3.25
  - ninja
  - patchelf>=0.18
  # Libraries
  - hdf5=1.14.6=nompi*
  - tbb-devel
  - libdeflate>=1.19
  - libhwy
  - xxhash
  - zstd
  - lz4-c
  - snappy
  - libaec
  - cli11
  - parallel-hashmap
  # Tests and benchmarks. A build by pip installs only what is above this line.
  - gtest
  - gmock
  - benchmark
  - zlib
  - python=3.12
  - numpy
  - h5py=3.16
  - netcdf4
  - hdf5plugin
  - xarray
  - dask-core
  - distributed
  - scikit-build-core
  - auditwheel
  - pytest
  - pytest-mpi
  - pytest-xdist
  # Checks
  - clang-format=22
  - clang-tools=22
  - clang-22  # the compiler's own headers, which clang-tidy needs
  - ruff
  - mypy
