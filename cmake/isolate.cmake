# Gives a linked binary private copies of its shared libraries, so that they cannot clash with a host's.
#
# Each copy gets a name of its own, and so does every symbol that it defines. Symbol versions would not do, because an
# unversioned library of the host's satisfies any of them; nor would RTLD_DEEPBIND, which bypasses the host's malloc.
#
#   cmake -DBINARY=file -DFOLDER=for-the-copies -DRPATH=path -DPATCHELF=... -DNM=... -DSTRIP=... -P isolate.cmake
cmake_minimum_required(VERSION 3.25)

set(c_library "^(ld-linux.*|ld64|lib(c|m|dl|rt|pthread))\\.so")

function(run result)
  execute_process(COMMAND ${CMAKE_COMMAND} -E env --unset=LD_LIBRARY_PATH --unset=LD_PRELOAD LC_ALL=C ${ARGN}
                  OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
  set(${result} "${output}" PARENT_SCOPE)
endfunction()

# Sets `names` to all the libraries that the binary loads, and `path_NAME` to the file of each.
run(listing ldd ${BINARY})
if(listing MATCHES "([^\t\n ]+) => not found")
  message(FATAL_ERROR "${BINARY} needs ${CMAKE_MATCH_1}, which is not on its run-time path")
endif()
string(REGEX MATCHALL "[^\t\n ]+ => [^\n]+" lines "${listing}")
foreach(line IN LISTS lines)
  string(REGEX MATCH "^([^ ]+) => (.+) \\(0x" _ "${line}")
  set(name ${CMAKE_MATCH_1})
  set(path "${CMAKE_MATCH_2}")
  if(NOT name MATCHES "${c_library}")
    list(APPEND names ${name})
    set(path_${name} "${path}")
  endif()
endforeach()

set(symbols "")
# A copy changes with this script, and with the copies of the runtime that it names.
foreach(input IN ITEMS ${CMAKE_CURRENT_LIST_FILE} ${path_libstdc++.so.6} ${path_libgcc_s.so.1})
  file(SHA1 ${input} content)
  string(APPEND recipe ${content})
endforeach()
foreach(name IN LISTS names)
  # The hash keeps the copies of two installations apart.
  file(SHA1 ${path_${name}} content)
  string(SHA1 hash "${recipe}${content}")
  string(SUBSTRING ${hash} 0 8 hash)
  string(REGEX REPLACE "\\.so.*" "-h5jet-${hash}.so" copy_${name} ${name})
  list(APPEND replacements --replace-needed ${name} ${copy_${name}})

  # What it defines, and the optional functions that it would take from the host.
  run(table ${NM} --dynamic --portability --without-symbol-versions ${path_${name}})
  string(REGEX MATCHALL "[^\n ]+ [BDRTVWiu] |\n(scalable_|tcm|__TBB_|__RML_|ZSTD_trace_)[^\n ]+ w " found "${table}")
  list(APPEND symbols ${found})
endforeach()
list(TRANSFORM symbols REPLACE "^\n| . $" "")
list(REMOVE_DUPLICATES symbols)
# A process must have one unwinder, so that part of libgcc_s stays the host's.
list(FILTER symbols EXCLUDE REGEX "^(_Unwind_.*|__gcc_personality_v0|__.*register_frame.*|_init|_fini)$")
list(TRANSFORM symbols REPLACE "^.+$" "\\0 \\0.h5jet")
list(JOIN symbols "\n" map)
get_filename_component(map_file ${BINARY} NAME_WE)
set(map_file ${CMAKE_CURRENT_BINARY_DIR}/${map_file}.symbols)
file(WRITE ${map_file} "${map}\n")

# Only the copies define the runtime's symbol versions, but auditwheel takes any of the usual names for a demand on the
# host. Each new name has the ELF hash of the old one, so the tables stay valid. The unwinder's versions, which are
# older than GCC 8, do come from the host.
set(rename_versions -e "s/GLIBCXX_3\\.4/GKYBCXX_3.4/g" -e "s/CXXABI_1\\.3/CXWQBI_1.3/g"
                    -e "s/GCC_(([89]|[1-9][0-9])\\.0\\.0)/FSC_\\1/g")

function(patch file rpath)
  run(_ sed -i -E ${rename_versions} ${file})
  run(_ ${PATCHELF} --rename-dynamic-symbols ${map_file} ${file})
  run(_ ${PATCHELF} ${replacements} ${file})
  run(_ ${PATCHELF} --set-rpath ${rpath} ${ARGN} ${file})
endfunction()

file(MAKE_DIRECTORY ${FOLDER})
foreach(name IN LISTS names)
  set(copy ${FOLDER}/${copy_${name}})
  if(NOT EXISTS ${copy})
    run(_ ${STRIP} --strip-unneeded -o ${copy}.part ${path_${name}})
    if(name MATCHES "^libtbb")
      # TBB also looks for its optional libraries by name, and would make the host's global.
      run(_ sed -i -E "s/lib(tbbmalloc|tbbbind|tcm|irml|iomp5)/non\\1/g" ${copy}.part)
    endif()
    patch(${copy}.part "$ORIGIN" --set-soname ${copy_${name}})
    file(RENAME ${copy}.part ${copy})
  endif()
  string(REGEX REPLACE "[0-9a-f]+\\.so$" "*.so" pattern ${copy})
  file(GLOB outdated ${pattern})
  list(REMOVE_ITEM outdated ${copy})
  file(REMOVE ${copy}.part ${outdated})
endforeach()

patch(${BINARY} ${RPATH})
if(libgcc_s.so.1 IN_LIST names)
  run(_ ${PATCHELF} --add-needed libgcc_s.so.1 ${BINARY})
endif()
