add_executable(records records.cc)
target_include_directories(records PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(records PRIVATE HDF5::HDF5)
add_test(NAME example.records COMMAND records ${CMAKE_CURRENT_BINARY_DIR}/records.h5)

# A section class needs only the public header, and links to nothing of h5jet's.
add_library(large_holes MODULE large_holes.c)
target_include_directories(large_holes PRIVATE ${PROJECT_SOURCE_DIR}/include)
set_target_properties(large_holes PROPERTIES PREFIX "" C_STANDARD 99)
