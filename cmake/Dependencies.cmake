# Finds CUDA 13 and the host libraries, and fetches those that the system lacks. CCCL and NVTX are
# always the pinned ones.

include(cmake/Fetch.cmake)

# Only headers are needed to build. NVRTC also runs during the build, to evaluate CUB's policies.
find_path(WARPFOLD_CUDA_ROOT include/nvJitLink.h
  HINTS "${CUDAToolkit_ROOT}" ENV CUDA_HOME
  PATHS /usr/local/cuda
  DOC "A CUDA 13 toolkit, or the nvidia/cu13 folder of NVIDIA's wheels")
find_path(WARPFOLD_CUDA_LIB_DIR libnvrtc.so.13
  PATHS "${WARPFOLD_CUDA_ROOT}/lib64" "${WARPFOLD_CUDA_ROOT}/lib" NO_DEFAULT_PATH)
if(NOT WARPFOLD_CUDA_ROOT OR NOT WARPFOLD_CUDA_LIB_DIR)
  warpfold_fetch(cuda cuda_dir FOR_HOST)
  set(WARPFOLD_CUDA_ROOT "${cuda_dir}/nvidia/cu13")
  set(WARPFOLD_CUDA_LIB_DIR "${WARPFOLD_CUDA_ROOT}/lib")
  message(STATUS "No CUDA 13 toolkit was found, so NVIDIA's wheels stand in: ${WARPFOLD_CUDA_ROOT}")
endif()

find_package(Threads REQUIRED)
warpfold_require_package(fmt fmt::fmt-header-only fmt 9 FMT_HEADER_ONLY=1)
warpfold_require_package(json nlohmann_json::nlohmann_json nlohmann_json 3.10)
warpfold_require_header(xxhash WARPFOLD_XXHASH_DIR xxhash.h)
warpfold_require_header(dlpack WARPFOLD_DLPACK_DIR dlpack/dlpack.h)

warpfold_fetch(cccl cccl_dir)
set(WARPFOLD_CCCL_INCLUDE "${cccl_dir}/nvidia/cu13/include/cccl")
set(WARPFOLD_CCCL_LICENSE "${cccl_dir}/nvidia/cu13/cccl/LICENSE")
warpfold_fetch(nvtx nvtx_dir)
set(WARPFOLD_NVTX_INCLUDE "${nvtx_dir}/nvidia/cu13/include")
file(GLOB WARPFOLD_NVTX_LICENSE "${nvtx_dir}/*.dist-info/licenses/License.txt")
