h5jet_module(connector h5jet_cache h5jet_freespace h5jet_layout hdf5_headers ${CMAKE_DL_LIBS})
target_compile_definitions(h5jet_connector PRIVATE H5JET_VERSION="${PROJECT_VERSION}")

# It links to no HDF5, and is never unloaded: its threads and exit handlers outlive H5close.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/plugin/exports.map)
add_library(h5jet MODULE plugin/entry_points.cc)
target_link_libraries(h5jet PRIVATE h5jet_connector)
target_link_options(h5jet PRIVATE LINKER:-z,nodelete LINKER:--version-script=${exports})
if(NOT H5JET_SANITIZE)
  target_link_options(h5jet PRIVATE LINKER:--no-undefined)
endif()
set_target_properties(h5jet PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/plugins LINK_DEPENDS ${exports})
configure_file(${PROJECT_SOURCE_DIR}/plugins.cfg ${PROJECT_BINARY_DIR}/plugins/plugins.cfg COPYONLY)
