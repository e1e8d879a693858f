# Finds the CUDA toolkit and the host libraries, and fetches the pinned CCCL.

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

set(cccl_pin "${CMAKE_CURRENT_LIST_DIR}/cccl.txt")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${cccl_pin}")
file(READ "${cccl_pin}" pin)
string(REGEX MATCH "==([0-9.]+)" _ "${pin}")
set(cccl_version "${CMAKE_MATCH_1}")
string(REGEX MATCH "sha256:([0-9a-f]+)" _ "${pin}")
set(cccl_sha256 "${CMAKE_MATCH_1}")

# The headers are the same on every platform, so one wheel serves all.
set(wheel_pattern "${WARPFOLD_DEPS_DIR}/nvidia_cuda_cccl-${cccl_version}-*.whl")
file(GLOB cccl_wheel "${wheel_pattern}")
if(NOT cccl_wheel)
  find_package(Python3 REQUIRED)
  execute_process(
    COMMAND "${Python3_EXECUTABLE}" -m pip download --quiet --no-deps --require-hashes
            --platform manylinux2014_x86_64 --dest "${WARPFOLD_DEPS_DIR}" -r "${cccl_pin}"
    COMMAND_ERROR_IS_FATAL ANY)
  file(GLOB cccl_wheel "${wheel_pattern}")
endif()

set(cccl_dir "${PROJECT_BINARY_DIR}/cccl-${cccl_version}")
set(WARPFOLD_CCCL_INCLUDE "${cccl_dir}/nvidia/cu13/include/cccl")
set(WARPFOLD_CCCL_LICENSE "${cccl_dir}/nvidia/cu13/cccl/LICENSE")
if(NOT EXISTS "${cccl_dir}/unpacked")
  file(SHA256 "${cccl_wheel}" found_sha256)
  if(NOT found_sha256 STREQUAL cccl_sha256)
    message(FATAL_ERROR "${cccl_wheel} is not the pinned wheel: delete it, and configure again")
  endif()
  file(ARCHIVE_EXTRACT INPUT "${cccl_wheel}" DESTINATION "${cccl_dir}")
  file(TOUCH "${cccl_dir}/unpacked")
endif()
