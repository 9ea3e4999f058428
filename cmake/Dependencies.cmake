find_package(Threads REQUIRED)
find_package(TBB REQUIRED)

# The plugin takes only headers from HDF5, and binds to its host's library at run time.
find_package(HDF5 1.14 REQUIRED COMPONENTS C)
add_library(hdf5_headers INTERFACE)
target_include_directories(hdf5_headers SYSTEM INTERFACE ${HDF5_INCLUDE_DIRS})
