# Clang and libFuzzer for `make fuzz`. The libraries come from environment.yml.
name: h5jet-fuzz
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clangxx=21
  - compiler-rt=21
  - llvm-tools=21  # symbolises a finding's stack
  - libstdcxx-devel_linux-64=14
  - libgcc-devel_linux-64=14
