cmake_minimum_required(VERSION 3.24)

file(READ c_api/include/warpfold/core.h core_header)
string(REGEX MATCHALL "WF_VERSION_[A-Z]+ [0-9]+" version "${core_header}")
list(TRANSFORM version REPLACE "[^0-9]" "")
list(JOIN version . version)
project(warpfold VERSION ${version} LANGUAGES C CXX ASM
  DESCRIPTION "GPU algorithms over your own types and operators, compiled at run time")

option(WARPFOLD_COMMAND "Build the warpfold command" ${PROJECT_IS_TOP_LEVEL})
option(WARPFOLD_TESTS "Build the tests and the demo; needs GoogleTest and nvcc" OFF)
option(WARPFOLD_BENCHMARKS "Build the benchmarks; needs nvcc" OFF)
option(WARPFOLD_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
# File by file, nine tenths of the time would go to the templates of fmt, JSON and GoogleTest.
option(CMAKE_UNITY_BUILD "Compile sources in batches" ON)
# A batch is a whole target, or one layer of the library. So a new file never changes which others
# are compiled together, and a clash of private names shows in the change that makes it.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
add_compile_options(
  "$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers>"
  "$<$<AND:$<BOOL:${WARPFOLD_WERROR}>,$<COMPILE_LANGUAGE:C,CXX>>:-Werror>")

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Embed.cmake)

# What all of the library's own code is compiled with.
add_library(warpfold_internal INTERFACE)
target_include_directories(warpfold_internal INTERFACE . src jit_templates c_api/include)
target_include_directories(warpfold_internal SYSTEM INTERFACE
  "${WARPFOLD_NVTX_INCLUDE}" "${WARPFOLD_CUDA_ROOT}/include"
  "${WARPFOLD_XXHASH_DIR}" "${WARPFOLD_DLPACK_DIR}")
target_compile_options(warpfold_internal INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>")
target_link_libraries(warpfold_internal INTERFACE
  fmt::fmt-header-only nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})

# The compiler comes first, since the build uses it to evaluate CUB's policies.
file(GLOB_RECURSE templates CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/jit_templates"
  jit_templates/wf/*)
include(jit_templates/moved.cmake)
file(GLOB queries CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" policies/*.cuh)
file(GLOB_RECURSE cccl RELATIVE "${WARPFOLD_CCCL_INCLUDE}" "${WARPFOLD_CCCL_INCLUDE}/*")
warpfold_embed(wf_embedded_templates embedded_templates
  BASE "${PROJECT_SOURCE_DIR}/jit_templates" FILES ${templates})
add_library(warpfold_templates STATIC "${embedded_templates}")
# Evaluating policies needs only these, so a change to a kernel does not repeat it.
warpfold_embed(wf_embedded_templates embedded_types
  BASE "${PROJECT_SOURCE_DIR}/jit_templates" FILES wf/core/float8.cuh wf/core/parameters.h wf/core/types.cuh)
warpfold_embed(wf_embedded_cccl embedded_cccl
  BASE "${PROJECT_SOURCE_DIR}" FILES ${queries}
  BASE "${moved_base}" FILES ${moved_headers}
  BASE "${WARPFOLD_CCCL_INCLUDE}" FILES ${cccl}
  BASE "${WARPFOLD_CUDA_ROOT}/include" FILES cuda_fp16.h cuda_fp16.hpp cuda_bf16.h cuda_bf16.hpp)

file(GLOB model_sources CONFIGURE_DEPENDS src/model/*.cpp)
add_library(warpfold_model STATIC ${model_sources})
target_link_libraries(warpfold_model PUBLIC warpfold_internal)

# The command reads descs as the library does.
file(GLOB desc_sources CONFIGURE_DEPENDS src/desc/*.cpp)
add_library(warpfold_desc STATIC ${desc_sources})
target_link_libraries(warpfold_desc PUBLIC warpfold_model)

set(compiler_sources src/jit/compiler.cpp src/jit/toolchain.cpp src/plan/cub_policy.cpp)
list(TRANSFORM compiler_sources PREPEND "${PROJECT_SOURCE_DIR}/")
add_library(warpfold_compiler STATIC ${compiler_sources} "${embedded_cccl}")
target_link_libraries(warpfold_compiler PUBLIC warpfold_model)
set_source_files_properties(src/jit/toolchain.cpp PROPERTIES
  COMPILE_DEFINITIONS "WF_BUILD_CUDA_LIB_DIR=\"${WARPFOLD_CUDA_LIB_DIR}\"")

add_executable(tabulate_policies tools/tabulate_policies.cpp "${embedded_types}")
target_link_libraries(tabulate_policies PRIVATE warpfold_compiler)
foreach(arch 75 80 86 87 89 90 100 103 110 120 121)
  list(APPEND tables sm_${arch}.json)
  add_custom_command(OUTPUT "${PROJECT_BINARY_DIR}/embedded/sm_${arch}.json"
    COMMAND "${CMAKE_COMMAND}" -E env "WARPFOLD_CUDA_LIB_DIR=${WARPFOLD_CUDA_LIB_DIR}"
            $<TARGET_FILE:tabulate_policies> ${arch} "${PROJECT_BINARY_DIR}/embedded/sm_${arch}.json"
    DEPENDS tabulate_policies
    COMMENT "Evaluating CUB's policies for sm_${arch}"
    VERBATIM)
endforeach()
warpfold_embed(wf_embedded_policies embedded_policies
  BASE "${PROJECT_SOURCE_DIR}/policies" FILES departures.json
  BASE "${PROJECT_BINARY_DIR}/embedded" FILES ${tables})

file(GLOB library_sources CONFIGURE_DEPENDS c_api/*.cpp src/*/*.cpp src/algorithms/*/*.cpp)
list(REMOVE_ITEM library_sources ${desc_sources} ${model_sources} ${compiler_sources})
add_library(warpfold SHARED ${library_sources} "${embedded_policies}")
add_library(warpfold::warpfold ALIAS warpfold)
set_target_properties(warpfold PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS library_sources)
  cmake_path(RELATIVE_PATH source BASE_DIRECTORY "${PROJECT_SOURCE_DIR}" OUTPUT_VARIABLE relative)
  string(REGEX REPLACE "^(src/)?([a-z_]+)/.*" "\\2" layer "${relative}")
  set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${layer})
endforeach()
target_include_directories(warpfold PUBLIC
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/c_api/include>"
  "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_link_libraries(warpfold PRIVATE warpfold_desc warpfold_compiler warpfold_templates)
# nodelete: the caches outlive a dlclose, as the kernels that they have loaded do.
# Bsymbolic: the library's references to its own API stay within it, should a process load two copies.
target_link_options(warpfold PRIVATE
  "LINKER:--version-script=${PROJECT_SOURCE_DIR}/c_api/exports.map"
  LINKER:-z,nodelete LINKER:-Bsymbolic)
# A sanitizer's runtime comes with the program.
if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
  target_link_options(warpfold PRIVATE LINKER:-z,defs)
endif()
set_target_properties(warpfold PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS "${PROJECT_SOURCE_DIR}/c_api/exports.map")
add_subdirectory(simulator)
include(cmake/Install.cmake)

if(WARPFOLD_COMMAND OR WARPFOLD_TESTS)
  add_subdirectory(tools/warpfold)
endif()
if(WARPFOLD_TESTS OR WARPFOLD_BENCHMARKS)
  include(cmake/Clients.cmake)
endif()
if(WARPFOLD_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
if(WARPFOLD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
