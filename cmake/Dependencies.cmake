# Finds the CUDA toolkit and the host libraries, and fetches the pinned CCCL and NVTX.

set(WARPFOLD_DEPS_DIR "${PROJECT_SOURCE_DIR}/.deps" CACHE PATH "Where fetched dependencies are kept")

# Only headers are needed to build. NVRTC also runs during the build, to evaluate CUB's policies.
find_path(WARPFOLD_CUDA_ROOT include/nvJitLink.h
  HINTS "${CUDAToolkit_ROOT}" ENV CUDA_HOME
  PATHS /usr/local/cuda
  DOC "A CUDA 13 toolkit, or the nvidia/cu13 folder of NVIDIA's wheels" REQUIRED)
find_path(WARPFOLD_CUDA_LIB_DIR libnvrtc.so.13
  PATHS "${WARPFOLD_CUDA_ROOT}/lib64" "${WARPFOLD_CUDA_ROOT}/lib" NO_DEFAULT_PATH REQUIRED)

find_package(Threads REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_path(WARPFOLD_XXHASH_DIR xxhash.h HINTS "${WARPFOLD_DEPS_DIR}/include" REQUIRED)
find_path(WARPFOLD_DLPACK_DIR dlpack/dlpack.h HINTS "${WARPFOLD_DEPS_DIR}/include" REQUIRED)

# warpfold_fetch_headers(<name> <folder-variable>)
# Unpacks the wheel that cmake/<name>.txt pins. Headers are the same on every platform, so one wheel
# serves all.
function(warpfold_fetch_headers name folder_variable)
  set(pin_file "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${name}.txt")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${pin_file}")
  file(READ "${pin_file}" pin)
  string(REGEX MATCH "([a-z-]+)==([0-9.]+) --hash=sha256:([0-9a-f]+)" _ "${pin}")
  set(version "${CMAKE_MATCH_2}")
  set(sha256 "${CMAKE_MATCH_3}")
  string(REPLACE - _ package "${CMAKE_MATCH_1}")

  set(pattern "${WARPFOLD_DEPS_DIR}/${package}-${version}-*.whl")
  file(GLOB wheel "${pattern}")
  if(NOT wheel)
    find_package(Python3 REQUIRED)
    execute_process(
      COMMAND "${Python3_EXECUTABLE}" -m pip download --quiet --no-deps --require-hashes
              --platform manylinux2014_x86_64 --dest "${WARPFOLD_DEPS_DIR}" -r "${pin_file}"
      COMMAND_ERROR_IS_FATAL ANY)
    file(GLOB wheel "${pattern}")
  endif()

  set(folder "${PROJECT_BINARY_DIR}/${name}-${version}")
  if(NOT EXISTS "${folder}/unpacked")
    file(SHA256 "${wheel}" found_sha256)
    if(NOT found_sha256 STREQUAL sha256)
      message(FATAL_ERROR "${wheel} is not the pinned wheel: delete it, and configure again")
    endif()
    file(ARCHIVE_EXTRACT INPUT "${wheel}" DESTINATION "${folder}")
    file(TOUCH "${folder}/unpacked")
  endif()
  set(${folder_variable} "${folder}" PARENT_SCOPE)
endfunction()

warpfold_fetch_headers(cccl cccl_dir)
set(WARPFOLD_CCCL_INCLUDE "${cccl_dir}/nvidia/cu13/include/cccl")
set(WARPFOLD_CCCL_LICENSE "${cccl_dir}/nvidia/cu13/cccl/LICENSE")
warpfold_fetch_headers(nvtx nvtx_dir)
set(WARPFOLD_NVTX_INCLUDE "${nvtx_dir}/nvidia/cu13/include")
file(GLOB WARPFOLD_NVTX_LICENSE "${nvtx_dir}/*.dist-info/licenses/License.txt")
