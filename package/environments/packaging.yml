# What `make conda-package` needs.
name: h5jet-packaging
channels:
  - conda-forge
  - nodefaults
dependencies:
  - rattler-build
