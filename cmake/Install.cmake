# Where the plugin and the command go, in the build folder and in an installation.
include(CMakeDependentOption)
include(CMakePackageConfigHelpers)

set(H5JET_BUILD_PLUGINS ${PROJECT_BINARY_DIR}/plugins)
set(H5JET_INSTALL_PLUGINS lib/h5jet)
set(H5JET_PRIVATE_FOLDER h5jet.libs)  # inside the plugin's folder, where HDF5 does not look

# A sanitizer's runtime must see the C++ runtime under its usual names.
cmake_dependent_option(H5JET_ISOLATE "Use private copies of the shared libraries" ON "NOT H5JET_SANITIZE" OFF)
if(H5JET_ISOLATE)
  function(h5jet_patchelf_renames result program)
    execute_process(COMMAND ${program} --help OUTPUT_VARIABLE help ERROR_VARIABLE help)
    if(NOT help MATCHES "--rename-dynamic-symbols")
      set(${result} FALSE PARENT_SCOPE)
    endif()
  endfunction()
  find_program(H5JET_PATCHELF patchelf VALIDATOR h5jet_patchelf_renames)
  if(NOT H5JET_PATCHELF)
    message(FATAL_ERROR "Keeping h5jet's libraries apart from a host's needs patchelf 0.18 or later. "
                        "Install it, or pass -DH5JET_ISOLATE=OFF to share the host's libraries.")
  endif()
endif()

# Isolates and installs a binary. The two paths lead from it to the plugin's folder.
function(h5jet_ship target destination built_path installed_path)
  if(NOT H5JET_ISOLATE)
    set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS ${target} DESTINATION ${destination})
    return()
  endif()

  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.so OUTPUT_VARIABLE runtime
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  file(REAL_PATH ${runtime} runtime)
  cmake_path(GET runtime PARENT_PATH runtime_folder)
  set(script ${PROJECT_SOURCE_DIR}/cmake/isolate.cmake)
  set_property(TARGET ${target} APPEND PROPERTY BUILD_RPATH $<TARGET_FILE_DIR:TBB::tbb> ${runtime_folder})
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${script})

  # The absolute path lets a copy of the built binary run from anywhere.
  set(folder ${H5JET_BUILD_PLUGINS}/${H5JET_PRIVATE_FOLDER})
  add_custom_command(TARGET ${target} POST_BUILD VERBATIM
    COMMAND ${CMAKE_COMMAND} -DBINARY=$<TARGET_FILE:${target}> -DFOLDER=${folder}
            "-DRPATH=$ORIGIN/${built_path}/${H5JET_PRIVATE_FOLDER}:${folder}"
            -DPATCHELF=${H5JET_PATCHELF} -DNM=${CMAKE_NM} -DSTRIP=${CMAKE_STRIP} -P ${script})

  install(PROGRAMS $<TARGET_FILE:${target}> DESTINATION ${destination})
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY
    COMMAND \"${H5JET_PATCHELF}\" --set-rpath \"$ORIGIN/${installed_path}/${H5JET_PRIVATE_FOLDER}\"
            \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${destination}/$<TARGET_FILE_NAME:${target}>\")")
endfunction()

if(H5JET_ISOLATE)
  install(DIRECTORY ${H5JET_BUILD_PLUGINS}/${H5JET_PRIVATE_FOLDER} DESTINATION ${H5JET_INSTALL_PLUGINS})
endif()
install(FILES plugins.cfg DESTINATION ${H5JET_INSTALL_PLUGINS})
install(DIRECTORY include/h5jet DESTINATION include COMPONENT headers)
include(${CMAKE_CURRENT_LIST_DIR}/Licenses.cmake)

configure_package_config_file(cmake/h5jetConfig.cmake.in h5jetConfig.cmake INSTALL_DESTINATION lib/cmake/h5jet
                              PATH_VARS H5JET_INSTALL_PLUGINS)
write_basic_package_version_file(h5jetConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/h5jetConfig.cmake ${PROJECT_BINARY_DIR}/h5jetConfigVersion.cmake
        DESTINATION lib/cmake/h5jet)
