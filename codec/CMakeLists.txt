h5jet_module(codec h5jet_base)

# Few of these libraries install a CMake package everywhere, so all are found the same plain way.
function(h5jet_codec_library name header)
  find_path(H5JET_${name}_INCLUDE_DIR ${header} REQUIRED)
  find_library(H5JET_${name}_LIBRARY ${name} REQUIRED)
  target_include_directories(h5jet_codec SYSTEM PUBLIC ${H5JET_${name}_INCLUDE_DIR})
  target_link_libraries(h5jet_codec PUBLIC ${H5JET_${name}_LIBRARY})
endfunction()

h5jet_codec_library(aec libaec.h)
h5jet_codec_library(deflate libdeflate.h)
h5jet_codec_library(hwy hwy/highway.h)
h5jet_codec_library(lz4 lz4.h)
h5jet_codec_library(snappy snappy.h)
h5jet_codec_library(xxhash xxhash.h)
h5jet_codec_library(zstd zstd.h)

# Highway includes each kernel again for every instruction set, and the streams give their functions the same names.
file(GLOB apart CONFIGURE_DEPENDS vector/*.cc streams/*.cc)
set_source_files_properties(${apart} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The kernels use fixed vectors of at most 32 bytes, so other targets would only add code.
target_compile_definitions(h5jet_codec PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|(HWY_AVX2-1)|HWY_ALL_SVE|HWY_RVV|HWY_NEON_BF16|HWY_NEON)")
