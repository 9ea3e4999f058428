# Lets `make wheel` pack the existing build rather than compile everything again.
cmake_minimum_required(VERSION 3.25)
project(h5jet_prebuilt LANGUAGES NONE)

install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY
  COMMAND \"${CMAKE_COMMAND}\" --install \"${H5JET_BUILD}\" --prefix \"\${CMAKE_INSTALL_PREFIX}\")")
