add_executable(records records.cc)
target_include_directories(records PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(records PRIVATE HDF5::HDF5)
add_test(NAME example.records COMMAND records ${CMAKE_CURRENT_BINARY_DIR}/records.h5)
