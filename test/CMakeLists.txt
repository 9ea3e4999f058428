find_package(GTest REQUIRED)
include(GoogleTest)

add_compile_options(-O1)  # more would take longer to compile than it saves
# FindHDF5 passes on the NDEBUG that HDF5 was built with, but a test must agree with its module about assertions.
add_compile_options($<$<CONFIG:Debug>:-UNDEBUG>)
configure_file(.clang-tidy .clang-tidy COPYONLY)  # the units that CMake generates are in the build folder

# One program for each folder of unit/, which tests the module of that name.
file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit unit/*)
foreach(module IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS unit/${module}/*.cc)
  add_executable(${module}_test ${sources})
  target_link_libraries(${module}_test PRIVATE h5jet_${module} GTest::gmock_main)
  gtest_discover_tests(${module}_test DISCOVERY_MODE PRE_TEST PROPERTIES LABELS ${module})
endforeach()
target_compile_definitions(base_test PRIVATE H5JET_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(connector_test PRIVATE HDF5::HDF5)
target_link_options(engine_test PRIVATE LINKER:--wrap=malloc)

add_executable(codec_driver support/codec_driver/main.cc)
target_link_libraries(codec_driver PRIVATE h5jet_codec)

find_package(ZLIB REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS support/writer/*.cc)
add_executable(writer ${sources})
target_include_directories(writer PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(writer PRIVATE HDF5::HDF5 ZLIB::ZLIB ${CMAKE_DL_LIBS})
set_target_properties(writer PROPERTIES BUILD_RPATH $<TARGET_FILE_DIR:hdf5::hdf5>)

add_library(fault_shim MODULE support/shims/fault_shim.cc)

add_library(lookup_shim MODULE support/shims/lookup_shim.c)

add_library(crash_shim MODULE support/shims/crash_shim.cc)
target_link_libraries(crash_shim PRIVATE ${CMAKE_DL_LIBS})
