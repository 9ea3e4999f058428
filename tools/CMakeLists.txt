find_package(CLI11 REQUIRED)

# Like the plugin, it links to no HDF5: it finds the user's at run time.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(h5jet_command ${sources})
target_link_libraries(h5jet_command PRIVATE h5jet_connector h5jet_freespace CLI11::CLI11)
target_compile_definitions(h5jet_command PRIVATE H5JET_VERSION="${PROJECT_VERSION}")
target_compile_options(h5jet_command PRIVATE -O1)  # HDF5 and the plugin do its work, and this builds faster
set_target_properties(h5jet_command PROPERTIES OUTPUT_NAME h5jet RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(h5jet_command h5jet)
h5jet_ship(h5jet_command bin ../plugins ../${H5JET_INSTALL_PLUGINS})

# Where the command, before it is installed, finds the HDF5 that it was built with.
list(GET HDF5_C_LIBRARIES 0 library)
if(TARGET ${library})
  get_target_property(library ${library} LOCATION)
endif()
cmake_path(GET library PARENT_PATH folder)
file(CREATE_LINK ${folder} ${PROJECT_BINARY_DIR}/hdf5-lib SYMBOLIC)
