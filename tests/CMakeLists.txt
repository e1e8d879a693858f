find_package(GTest REQUIRED)
include(GoogleTest)

foreach(arch 80 90 100)
  list(APPEND selections "${WARPFOLD_BIN}/cub_policies.sm_${arch}")
  warpfold_nvcc("${WARPFOLD_BIN}/cub_policies.sm_${arch}" cub_policies.cu
    -ptx -arch=sm_${arch} "-I${WARPFOLD_CCCL_INCLUDE}")
endforeach()
add_custom_target(cub_policies DEPENDS ${selections})

add_executable(fresh_process fresh_process.cpp)
target_link_libraries(fresh_process PRIVATE client)

add_library(references OBJECT
  support/harness.cpp support/reducers.cpp support/sorters.cpp support/strided.cpp)
target_link_libraries(references PUBLIC client GTest::gmock)
target_compile_options(references PRIVATE -O1)

file(GLOB test_sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(warpfold_tests ${test_sources})
target_link_libraries(warpfold_tests PRIVATE references)
set_target_properties(warpfold_tests PROPERTIES UNITY_BUILD_BATCH_SIZE 10)
target_include_directories(warpfold_tests SYSTEM PRIVATE "${WARPFOLD_DLPACK_DIR}")
# Tests cost more to compile than to run, except for their references.
target_compile_options(warpfold_tests PRIVATE -O0)
target_compile_options(fresh_process PRIVATE -O0)
add_dependencies(warpfold_tests cub_policies fresh_process)
gtest_discover_tests(warpfold_tests NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST
  TEST_FILTER -*FourBillion* PROPERTIES TIMEOUT 600)
# Side by side, these would not fit a GPU's memory.
gtest_discover_tests(warpfold_tests NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST
  TEST_FILTER *FourBillion* PROPERTIES TIMEOUT 600 RESOURCE_LOCK gpu_memory)

add_test(NAME Package COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/package/check.sh" "${PROJECT_BINARY_DIR}")
