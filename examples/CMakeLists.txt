warpfold_nvcc("${WARPFOLD_BIN}/bounds.ltoir" bounds.cu -ltoir -dlto -rdc=true -arch=sm_75)
add_executable(demo demo.c "${WARPFOLD_BIN}/bounds.ltoir")
target_link_libraries(demo PRIVATE warpfold cuda_runtime stdc++)

add_test(NAME Demo COMMAND demo "${WARPFOLD_BIN}/bounds.ltoir" "${PROJECT_BINARY_DIR}/demo-cache")
