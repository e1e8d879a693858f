# The entry of scikit-build-core: the extension module, with the C library, its headers, the
# simulator and the command beside it.
cmake_minimum_required(VERSION 3.24)
project(warpfold_python LANGUAGES C CXX ASM)

set(WARPFOLD_LIBRARY "" CACHE FILEPATH
  "A built libwarpfold.so to package with the simulator and the command of its build, instead of building them")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
cmake_path(GET PROJECT_SOURCE_DIR PARENT_PATH root)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module
  OPTIONAL_COMPONENTS ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)
set(WARPFOLD_DEPS_DIR "${PROJECT_BINARY_DIR}/deps" CACHE PATH "Where fetched dependencies are kept")
include("${root}/cmake/Fetch.cmake")
warpfold_require_package(fmt fmt::fmt-header-only fmt 9 FMT_HEADER_ONLY=1)

# NVIDIA's wheels are among the build's requirements, so no toolkit is needed.
execute_process(
  COMMAND "${Python_EXECUTABLE}" -c "import nvidia.cu13; print(*nvidia.cu13.__path__, sep=';')"
  OUTPUT_VARIABLE wheels OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_path(WARPFOLD_CUDA_INCLUDE cuda.h
  HINTS ${wheels} ENV CUDA_HOME PATHS /usr/local/cuda PATH_SUFFIXES include REQUIRED)

if(WARPFOLD_LIBRARY)
  file(REAL_PATH "${WARPFOLD_LIBRARY}" library)
  add_library(warpfold SHARED IMPORTED)
  set_target_properties(warpfold PROPERTIES
    IMPORTED_LOCATION "${library}" INTERFACE_INCLUDE_DIRECTORIES "${root}/c_api/include")
  cmake_path(REPLACE_FILENAME library libwarpfold_simulator.so.0 OUTPUT_VARIABLE simulator)
  file(REAL_PATH "${simulator}" simulator)
  add_library(warpfold_simulator SHARED IMPORTED)
  set_target_properties(warpfold_simulator PROPERTIES IMPORTED_LOCATION "${simulator}")
  cmake_path(REPLACE_FILENAME library bin/warpfold OUTPUT_VARIABLE command)
  add_executable(warpfold_command IMPORTED)
  set_target_properties(warpfold_command PROPERTIES IMPORTED_LOCATION "${command}")
else()
  set(WARPFOLD_COMMAND ON)
  find_path(WARPFOLD_CUDA_ROOT include/nvJitLink.h PATHS ${wheels} NO_DEFAULT_PATH)
  add_subdirectory("${root}" library EXCLUDE_FROM_ALL)
  # pip deletes the build's folders, and anyone could then put a library there.
  set_source_files_properties("${root}/src/jit/toolchain.cpp" DIRECTORY "${root}" PROPERTIES
    COMPILE_DEFINITIONS "WF_BUILD_CUDA_LIB_DIR=\"\"")

  get_directory_property(cccl_license DIRECTORY "${root}" DEFINITION WARPFOLD_CCCL_LICENSE)
  install(FILES "${cccl_license}" DESTINATION "${SKBUILD_METADATA_DIR}/licenses" RENAME LICENSE.cccl)
  get_directory_property(nvtx_license DIRECTORY "${root}" DEFINITION WARPFOLD_NVTX_LICENSE)
  install(FILES "${nvtx_license}" DESTINATION "${SKBUILD_METADATA_DIR}/licenses" RENAME LICENSE.nvtx)
  install(FILES "${PROJECT_BINARY_DIR}/library/LICENSE.xxhash"
    DESTINATION "${SKBUILD_METADATA_DIR}/licenses")
endif()

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(_core STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_compile_features(_core PRIVATE cxx_std_20)
target_compile_options(_core PRIVATE -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
# Under the stable ABI, even a count of references is a call into Python.
target_compile_options(_core PRIVATE -fno-plt)
# The module shares the library's tables of fields and its loader of the driver.
target_include_directories(_core PRIVATE "${root}/src")
target_include_directories(_core SYSTEM PRIVATE "${WARPFOLD_CUDA_INCLUDE}")
target_link_libraries(_core PRIVATE warpfold fmt::fmt-header-only ${CMAKE_DL_LIBS})
set_target_properties(_core PROPERTIES INSTALL_RPATH "$ORIGIN" UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

add_dependencies(_core warpfold_command)

install(TARGETS _core DESTINATION warpfold)
install(DIRECTORY "${root}/c_api/include" DESTINATION warpfold)
install(PROGRAMS "$<TARGET_FILE:warpfold_command>" DESTINATION warpfold/bin)
install(PROGRAMS "$<TARGET_FILE:warpfold>" DESTINATION warpfold RENAME libwarpfold.so.0)
install(PROGRAMS "$<TARGET_FILE:warpfold_simulator>" DESTINATION warpfold
  RENAME libwarpfold_simulator.so.0)
file(GLOB nanobind_license "${nanobind_DIR}/../../nanobind-*.dist-info/licenses/LICENSE")
install(FILES ${nanobind_license} DESTINATION "${SKBUILD_METADATA_DIR}/licenses" RENAME LICENSE.nanobind)
