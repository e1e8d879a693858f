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

file(GLOB test_sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(warpfold_tests ${test_sources}
  support/harness.cpp support/reducers.cpp support/strided.cpp)
target_link_libraries(warpfold_tests PRIVATE client GTest::gmock)
target_include_directories(warpfold_tests SYSTEM PRIVATE "${WARPFOLD_DLPACK_DIR}")
# Tests cost more to compile than to run, except for their references.
set_source_files_properties(${test_sources} fresh_process.cpp PROPERTIES COMPILE_OPTIONS -O0)
add_dependencies(warpfold_tests cub_policies fresh_process)
gtest_discover_tests(warpfold_tests NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 600)

add_test(NAME Package COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/package/check.sh" "${PROJECT_BINARY_DIR}")
