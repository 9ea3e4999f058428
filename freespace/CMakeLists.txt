h5jet_module(freespace h5jet_record ${CMAKE_DL_LIBS})

# The classes give their functions the same names.
file(GLOB apart CONFIGURE_DEPENDS classes/*.cc)
set_source_files_properties(${apart} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

find_path(H5JET_phmap_INCLUDE_DIR parallel_hashmap/btree.h REQUIRED)
find_path(H5JET_xxhash_INCLUDE_DIR xxhash.h REQUIRED)
find_library(H5JET_xxhash_LIBRARY xxhash REQUIRED)
target_include_directories(h5jet_freespace SYSTEM PUBLIC ${H5JET_phmap_INCLUDE_DIR} ${H5JET_xxhash_INCLUDE_DIR})
target_link_libraries(h5jet_freespace PUBLIC ${H5JET_xxhash_LIBRARY})
