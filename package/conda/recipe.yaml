# For rattler-build: `make conda-package`.
package:
  name: h5jet
  version: "0.1.0"

source:
  path: ../..

build:
  number: 0
  script:
    # Compiles each file alone, and so finds a missing include.
    - cmake -S . -B "$SRC_DIR/build-conda" -G Ninja $CMAKE_ARGS -DCMAKE_INSTALL_PREFIX="$PREFIX" -DCMAKE_UNITY_BUILD=OFF
      -DH5JET_REQUIRE_LICENSES=ON
    - cmake --build "$SRC_DIR/build-conda" --parallel "$CPU_COUNT"
    - cmake --install "$SRC_DIR/build-conda"
    - cp -r python/h5jet "$SP_DIR/"
  dynamic_linking:
    # The binaries carry private copies of their libraries, and find them by a relative path.
    binary_relocation: false

requirements:
  build:
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake >=3.25
    - ninja
    - patchelf >=0.18
  host:
    - python
    - hdf5 1.14.* nompi*
    - tbb-devel
    - libdeflate >=1.19
    - libhwy
    - xxhash
    - zstd
    - lz4-c
    - snappy
    - libaec
    - cli11
    - parallel-hashmap
  run:
    - python
    - hdf5 >=1.14
  # So h5jet holds none of these back in its environment, and one package serves every HDF5.
  ignore_run_exports:
    from_package: [hdf5, tbb-devel, libdeflate, libhwy, xxhash, zstd, lz4-c, snappy, libaec]

tests:
  - script:
      - h5jet doctor
  - python:
      imports: [h5jet]
      pip_check: false

about:
  summary: Parallel chunk I/O for unchanged HDF5 programs
  license: Apache-2.0 AND BSD-2-Clause AND BSD-3-Clause AND MIT AND GPL-3.0-only WITH GCC-exception-3.1
  license_file:
    - LICENSE
    - package/THIRD-PARTY.md
    - build-conda/licenses/
