# Fetches what cmake/pins/ lists. pip does it, so the user's index, proxy and cache apply.

set(WARPFOLD_DEPS_DIR "${PROJECT_SOURCE_DIR}/.deps" CACHE PATH "Where fetched dependencies are kept")
option(WARPFOLD_PINNED_HEADERS "Fetch the pinned headers even of libraries that the system has" OFF)

# warpfold_fetch(<name> <folder-variable> [FOR_HOST])
# Unpacks the files that cmake/pins/<name>.txt lists into one folder. Headers are the same on every
# platform, so without FOR_HOST one wheel serves all.
function(warpfold_fetch name folder_variable)
  set(pin_file "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/pins/${name}.txt")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${pin_file}")
  file(STRINGS "${pin_file}" pins REGEX "^[a-z].*==")
  if(NOT "FOR_HOST" IN_LIST ARGN)
    set(platform --python-version 3.12 --platform manylinux2014_x86_64 --platform manylinux_2_28_x86_64)
  endif()
  string(REGEX MATCH "==([0-9.]+)" _ "${pins}")
  set(folder "${PROJECT_BINARY_DIR}/${name}-${CMAKE_MATCH_1}")
  set(${folder_variable} "${folder}" PARENT_SCOPE)
  if(EXISTS "${folder}/unpacked")
    return()
  endif()

  foreach(pin IN LISTS pins)
    string(REGEX MATCH "([a-z-]+)==([0-9.]+)" _ "${pin}")
    string(REPLACE - _ package "${CMAKE_MATCH_1}")
    set(stem "${WARPFOLD_DEPS_DIR}/${package}-${CMAKE_MATCH_2}")
    file(GLOB archive "${stem}-*.whl" "${stem}.tar.gz")
    if(NOT archive)
      message(STATUS "Fetching ${name}")
      find_package(Python3 REQUIRED)
      execute_process(
        COMMAND "${Python3_EXECUTABLE}" -m pip download --quiet --disable-pip-version-check
                --no-deps --require-hashes ${platform} --dest "${WARPFOLD_DEPS_DIR}" -r "${pin_file}"
        RESULT_VARIABLE failed)
      if(failed)
        message(FATAL_ERROR "${Python3_EXECUTABLE} -m pip cannot fetch what ${pin_file} lists. "
          "To build without it, put those files in ${WARPFOLD_DEPS_DIR}.")
      endif()
      file(GLOB archive "${stem}-*.whl" "${stem}.tar.gz")
    endif()
    file(SHA256 "${archive}" sha256)
    if(NOT pin MATCHES "--hash=sha256:${sha256}")
      message(FATAL_ERROR "${archive} is not the pinned file: delete it, and configure again")
    endif()
    file(ARCHIVE_EXTRACT INPUT "${archive}" DESTINATION "${folder}")
  endforeach()
  file(TOUCH "${folder}/unpacked")
endfunction()

# warpfold_fetch_headers(<name> <include-variable>)
# For a library that another project's package carries. Its pin has the line
# "# headers: FOLDER PATTERN DIGEST", with the SHA-256 of those files joined in order, so that a
# change of carrier cannot change the library unseen.
function(warpfold_fetch_headers name include_variable)
  warpfold_fetch(${name} folder)
  file(READ "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/pins/${name}.txt" pin)
  string(REGEX MATCH "# headers: ([^ ]+) ([^ ]+) ([0-9a-f]+)" _ "${pin}")
  set(include "${folder}/${CMAKE_MATCH_1}")
  file(GLOB_RECURSE headers "${include}/${CMAKE_MATCH_2}")
  execute_process(COMMAND "${CMAKE_COMMAND}" -E cat ${headers} OUTPUT_FILE "${folder}/joined")
  file(SHA256 "${folder}/joined" digest)
  if(NOT digest STREQUAL CMAKE_MATCH_3)
    message(FATAL_ERROR "The headers in ${include} are not those that cmake/pins/${name}.txt pins")
  endif()
  set(${include_variable} "${include}" PARENT_SCOPE)
endfunction()

# warpfold_require_package(<name> <target> <package> <least-version> [<definition>...])
# Defines the target of a header-only library: the system's, else the pinned one.
function(warpfold_require_package name target package version)
  if(NOT TARGET ${target} AND NOT WARPFOLD_PINNED_HEADERS)
    find_package(${package} ${version} QUIET)
  endif()
  if(NOT TARGET ${target})
    warpfold_fetch_headers(${name} include)
    add_library(${target} INTERFACE IMPORTED)
    target_include_directories(${target} INTERFACE "${include}")
    target_compile_definitions(${target} INTERFACE ${ARGN})
  endif()
endfunction()

# warpfold_require_header(<name> <include-variable> <header>)
# The same for a library that has no CMake package.
function(warpfold_require_header name include_variable header)
  if(NOT WARPFOLD_PINNED_HEADERS)
    find_path(${include_variable} ${header} HINTS "${WARPFOLD_DEPS_DIR}/include")
  endif()
  if(WARPFOLD_PINNED_HEADERS OR NOT ${include_variable})
    warpfold_fetch_headers(${name} include)
    set(${include_variable} "${include}" PARENT_SCOPE)
  endif()
endfunction()
