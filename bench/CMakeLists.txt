find_package(benchmark REQUIRED)

add_executable(conversion_bench conversion_bench.cc)
target_link_libraries(conversion_bench PRIVATE h5jet_connector HDF5::HDF5 benchmark::benchmark)

find_package(ZLIB REQUIRED)
add_executable(codec_bench codec_bench.cc)
target_link_libraries(codec_bench PRIVATE h5jet_codec ZLIB::ZLIB benchmark::benchmark)
add_subdirectory(hit_rates)

add_executable(cache_bench cache_bench.cc)
target_link_libraries(cache_bench PRIVATE h5jet_cache h5jet_layout benchmark::benchmark)
add_executable(limit limit.cc)
target_link_libraries(limit PRIVATE h5jet_connector HDF5::HDF5)

add_executable(sections_bench sections_bench.cc)
target_link_libraries(sections_bench PRIVATE h5jet_freespace benchmark::benchmark)
