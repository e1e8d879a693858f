warpfold_nvcc("${WARPFOLD_BIN}/bounds.ltoir" bounds.cu -ltoir -dlto -rdc=true -arch=sm_75)
add_executable(demo demo.c "${WARPFOLD_BIN}/bounds.ltoir")
target_link_libraries(demo PRIVATE warpfold either_runtime stdc++)

add_test(NAME Demo COMMAND demo "${WARPFOLD_BIN}/bounds.ltoir" "${PROJECT_BINARY_DIR}/demo-cache")
add_test(NAME Demo.SaysWhenItIsSimulated COMMAND demo "${WARPFOLD_BIN}/bounds.ltoir" "${PROJECT_BINARY_DIR}/simulated-demo-cache")
set_tests_properties(Demo.SaysWhenItIsSimulated PROPERTIES ENVIRONMENT WARPFOLD_SIMULATE=sm_90
  PASS_REGULAR_EXPRESSION "Simulated: the kernel reduced")

# tests/programs_test.cpp runs these.
add_executable(from_blob from_blob.c)
add_executable(gcd_c ffi/gcd.c)
add_executable(cross_entropy cross_entropy.c)
foreach(example from_blob gcd_c cross_entropy)
  target_link_libraries(${example} PRIVATE warpfold either_runtime stdc++ m)
endforeach()
add_custom_command(OUTPUT "${WARPFOLD_BIN}/gcd_rust"
  COMMAND rustc --edition 2021 -D warnings -C strip=symbols "${CMAKE_CURRENT_SOURCE_DIR}/ffi/gcd.rs"
          -L "${PROJECT_BINARY_DIR}" -L "${WARPFOLD_CUDA_LIB_DIR}" -C "link-arg=-Wl,-rpath,$ORIGIN/.."
          -C "link-args=$<TARGET_OBJECTS:either_runtime> ${WARPFOLD_CUDART} ${WARPFOLD_WRAP} -lstdc++ -lc"
          -o "${WARPFOLD_BIN}/gcd_rust"
  DEPENDS ffi/gcd.rs warpfold either_runtime
  VERBATIM)
configure_file(ffi/gcd.py "${WARPFOLD_BIN}/gcd.py" COPYONLY)
configure_file(plans.json "${WARPFOLD_BIN}/plans.json" COPYONLY)
add_custom_target(examples DEPENDS from_blob gcd_c cross_entropy)
# It could not link a library that needs a sanitizer's runtime.
if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
  target_sources(examples PRIVATE "${WARPFOLD_BIN}/gcd_rust")
endif()
