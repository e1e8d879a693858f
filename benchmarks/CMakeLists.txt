find_package(CLI11 REQUIRED)
set(WARPFOLD_BENCHMARK_ARCH 90 CACHE STRING "The architecture that CUB's kernels are compiled for")

set(object_options -c -O3 -arch=sm_${WARPFOLD_BENCHMARK_ARCH} -Xcompiler=-fPIC)
set(here "${CMAKE_CURRENT_BINARY_DIR}")
warpfold_nvcc("${here}/kernels.o" kernels.cu ${object_options} "-I${PROJECT_SOURCE_DIR}/c_api/include")
warpfold_nvcc("${here}/toolkit_cub.o" cub_peer.cu ${object_options} -DPEER=toolkit_cub)
warpfold_nvcc("${here}/pinned_cub.o" cub_peer.cu ${object_options} -DPEER=pinned_cub
  "-I${WARPFOLD_CCCL_INCLUDE}")

add_executable(run_time harness.cpp range.cpp axes.cpp segments.cpp scan.cpp sort.cpp streaming.cpp
  rank.cpp reduce_map.cpp "${here}/kernels.o" "${here}/toolkit_cub.o" "${here}/pinned_cub.o")
target_link_libraries(run_time PRIVATE client CLI11::CLI11)
target_compile_options(run_time PRIVATE -O1)

add_executable(build_time build_time.cpp)
target_link_libraries(build_time PRIVATE client)

add_executable(plain_compile plain_compile.cpp)
target_include_directories(plain_compile SYSTEM PRIVATE "${WARPFOLD_CUDA_ROOT}/include")
target_link_libraries(plain_compile PRIVATE
  "${WARPFOLD_CUDA_LIB_DIR}/libnvrtc.so.13" "${WARPFOLD_CUDA_LIB_DIR}/libnvJitLink.so.13")

add_custom_target(benchmarks DEPENDS run_time build_time plain_compile)
