# Compiler settings that every target shares.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# Each target compiles as one unit: the files are short, and their headers would cost several times as much as they do.
# So a name in an anonymous namespace must be unique in its module.
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile each target's sources together")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)  # GCC takes those files for headers

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<BOOL:${H5JET_WERROR}>:-Werror>)
if(H5JET_SANITIZE)
  add_compile_options(-fsanitize=${H5JET_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${H5JET_SANITIZE})
endif()

# One static library from every source file in and below the current folder, but for the plugin's entry points.
function(h5jet_module name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc *.h)
  list(FILTER sources EXCLUDE REGEX "/connector/plugin/")
  add_library(h5jet_${name} STATIC ${sources})
  set_target_properties(h5jet_${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(h5jet_${name} PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(h5jet_${name} PUBLIC ${ARGN})
endfunction()
