find_package(GTest REQUIRED)
include(GoogleTest)

foreach(arch 80 90 100)
  list(APPEND selections "${WARPFOLD_BIN}/cub_policies.sm_${arch}")
  warpfold_nvcc("${WARPFOLD_BIN}/cub_policies.sm_${arch}" cub_policies.cu
    -ptx -arch=sm_${arch} "-I${WARPFOLD_CCCL_INCLUDE}")
endforeach()
add_custom_target(cub_policies DEPENDS ${selections})

add_executable(fresh_process fresh_process.cpp)
target_link_libraries(fresh_process PRIVATE client either_runtime)

add_executable(same_bits same_bits.cpp)
target_link_libraries(same_bits PRIVATE client either_runtime)
target_include_directories(same_bits SYSTEM PRIVATE "${WARPFOLD_XXHASH_DIR}")
configure_file(instructions.txt "${WARPFOLD_BIN}/instructions.txt" COPYONLY)

add_custom_target(frozen_clients)
foreach(release 0.1 0.2 0.3)
  add_executable(client-${release} frozen/client-${release}.c)
  target_link_libraries(client-${release} PRIVATE warpfold either_runtime stdc++)
  add_dependencies(frozen_clients client-${release})
endforeach()
foreach(file blob-1.wfplan manifest-1.json operators.txt
    blob-1-stages.wfplan manifest-1-stages.json manifest-1-groups.json maps.txt)
  configure_file(frozen/${file} "${WARPFOLD_BIN}/${file}" COPYONLY)
endforeach()

add_library(nvtx_recorder MODULE nvtx_recorder.c)
target_include_directories(nvtx_recorder SYSTEM PRIVATE "${WARPFOLD_NVTX_INCLUDE}")
set_target_properties(nvtx_recorder PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${WARPFOLD_BIN}")

add_library(references OBJECT
  support/harness.cpp support/reducers.cpp support/sorters.cpp support/strided.cpp)
target_link_libraries(references PUBLIC client GTest::gmock)
target_compile_options(references PRIVATE -O1)

file(GLOB test_sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(warpfold_tests ${test_sources})
target_link_libraries(warpfold_tests PRIVATE references either_runtime)
# A file's initial chooses its batch, so that a new test moves no other.
set_target_properties(warpfold_tests PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(initials a-k l-q r-z)
  file(GLOB batch [${initials}]*_test.cpp)
  set_source_files_properties(${batch} PROPERTIES UNITY_GROUP ${initials})
endforeach()
target_include_directories(warpfold_tests SYSTEM PRIVATE "${WARPFOLD_DLPACK_DIR}" "${WARPFOLD_XXHASH_DIR}")
# Tests cost more to compile than to run, except for their references.
target_compile_options(warpfold_tests PRIVATE -O0)
target_compile_options(fresh_process PRIVATE -O0)
target_compile_options(same_bits PRIVATE -O0)
add_dependencies(warpfold_tests
  cub_policies examples fresh_process frozen_clients nvtx_recorder same_bits warpfold_command)
# The user's own tuning is left out.
set(properties TIMEOUT 600 ENVIRONMENT WARPFOLD_TUNING=)
# These fill a GPU's memory, or measure how much of it is free.
set(alone *FourBillion*:*MemoryFlat)
gtest_discover_tests(warpfold_tests NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST
  TEST_FILTER -${alone} PROPERTIES ${properties})
gtest_discover_tests(warpfold_tests NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST
  TEST_FILTER ${alone} PROPERTIES ${properties} RUN_SERIAL ON)

# Every algorithm and domain runs with the policies of each other card, GPU or not.
set(sample
  Range.Agrees*/sum_i32 OverAxes.*/sum_i32 OverSegments.*OneArray*/sum_i32 RangeScan.*/sum_i32
  ShapedScan.*/sum_u8 Transform.TwoInputs* Select.ByPredicate* FindAll.APredicate* Runs.Unique*
  RunsOfValues.*/sum_f32 Histogram.GivenEdges Search.BothBounds* RangeSort.*/u32 RangeSortByRadix.*
  ShapedSort.*/f32_indexed ByRank.*/top_f32_with_own_k Merge.*/u32 ReduceMap.*/words
  ByLabels.*/sum_f32* ByLabels.*/max_f32* OfRows.*/sum_f32* GroupByKeys.*/f32_indexed)
list(JOIN sample : sample)
# add_simulated_test(<name> <filter> <setting>...)
function(add_simulated_test name filter)
  add_test(NAME Simulated.${name} COMMAND warpfold_tests --gtest_filter=${filter} --gtest_brief=1)
  set_tests_properties(Simulated.${name} PROPERTIES TIMEOUT 900
    ENVIRONMENT "WARPFOLD_TUNING=;${ARGN}" ENVIRONMENT_MODIFICATION WARPFOLD_TEST_GPU=unset:)
endfunction()
foreach(arch 75 80 86 89 100 120)
  add_simulated_test(sm_${arch} "${sample}"
    WARPFOLD_SIMULATE=sm_${arch} WARPFOLD_SIMULATE_SEED=${arch} WARPFOLD_TEST_PERCENT=3)
endforeach()
# On a whole card, only inputs too large to simulate make a block take a second tile.
add_simulated_test(FewMultiprocessors
  "${sample}:*/matrices:AxesCases.Large*:OverSegments.*/argmax_f32:Histogram.*:Merge.*:Range*Sort*/compared_3*"
  WARPFOLD_SIMULATE=sm_90 WARPFOLD_SIMULATE_SMS=4 WARPFOLD_TEST_PERCENT=10)

foreach(module command compatibility cuda12 files layers manual sharing)
  add_test(NAME Scripted.${module} COMMAND python3 -B -m unittest -v ${module}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/scripted")
  set_tests_properties(Scripted.${module} PROPERTIES
    ENVIRONMENT "WARPFOLD_TEST_BIN=${WARPFOLD_BIN}" SKIP_REGULAR_EXPRESSION "OK \\(skipped")
endforeach()

# For scripts/sanitize-host.
if(CMAKE_CXX_FLAGS MATCHES fuzzer)
  add_executable(fuzz_blob fuzz/blob.cpp)
  add_executable(fuzz_cache_entry fuzz/cache_entry.cpp ../src/cache/disk_cache.cpp)
  foreach(fuzzer fuzz_blob fuzz_cache_entry)
    target_include_directories(${fuzzer} PRIVATE .)
    target_link_libraries(${fuzzer} PRIVATE
      warpfold_compiler warpfold_templates warpfold -fsanitize=fuzzer)
  endforeach()
endif()

add_test(NAME Package COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/package/check.sh" "${PROJECT_BINARY_DIR}")
