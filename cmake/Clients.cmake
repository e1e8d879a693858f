# What the demo, the tests and the benchmarks share. The library itself needs none of it.

find_program(WARPFOLD_NVCC nvcc PATHS "${WARPFOLD_CUDA_ROOT}/bin" NO_DEFAULT_PATH REQUIRED)
find_library(WARPFOLD_CUDART libcudart_static.a PATHS "${WARPFOLD_CUDA_LIB_DIR}" NO_DEFAULT_PATH REQUIRED)

# Programs and the device code that they read lie side by side, so that the folder can be moved.
set(WARPFOLD_BIN "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${WARPFOLD_BIN}")
file(MAKE_DIRECTORY "${WARPFOLD_BIN}")

add_library(cuda_runtime INTERFACE)
target_include_directories(cuda_runtime SYSTEM INTERFACE "${WARPFOLD_CUDA_ROOT}/include")
target_link_libraries(cuda_runtime INTERFACE "${WARPFOLD_CUDART}" Threads::Threads ${CMAKE_DL_LIBS} rt)

# The same for a program that also runs on the simulator.
set(switch "${PROJECT_SOURCE_DIR}/tests/support/runtime_switch.cpp")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${switch}")
file(STRINGS "${switch}" wrapped REGEX "^ROUTE")
list(TRANSFORM wrapped REPLACE "ROUTE\\(([A-Za-z]+).*" "--wrap=\\1")
list(JOIN wrapped , wrapped)
set(WARPFOLD_WRAP "-Wl,${wrapped}")
add_library(either_runtime OBJECT "${switch}")
target_link_libraries(either_runtime PUBLIC cuda_runtime)
target_link_options(either_runtime INTERFACE "${WARPFOLD_WRAP}")

# warpfold_nvcc(<output> <source> <option>...)
# CMake's own CUDA language does not accept the layout of NVIDIA's wheels.
function(warpfold_nvcc output source)
  cmake_path(ABSOLUTE_PATH source)
  cmake_path(GET output FILENAME name)
  add_custom_command(OUTPUT "${output}"
    COMMAND "${WARPFOLD_NVCC}" -std=c++20 -O2 "-I${PROJECT_SOURCE_DIR}/tests" ${ARGN}
            -MD -MF "${CMAKE_CURRENT_BINARY_DIR}/${name}.d" "${source}" -o "${output}"
    DEPENDS "${source}"
    DEPFILE "${CMAKE_CURRENT_BINARY_DIR}/${name}.d"
    COMMENT "Compiling ${name}"
    VERBATIM)
endfunction()

set(operators tests/support/operators.cu)
warpfold_nvcc("${WARPFOLD_BIN}/operators.ltoir" ${operators} -ltoir -dlto -rdc=true -arch=sm_75)
warpfold_nvcc("${WARPFOLD_BIN}/operators.fatbin" ${operators} -fatbin -rdc=true -arch=lto_75)
warpfold_nvcc("${WARPFOLD_BIN}/operators.o" ${operators} -dc -dlto -arch=sm_75)
warpfold_nvcc("${WARPFOLD_BIN}/operators.ptx" ${operators} -ptx -rdc=true -arch=sm_75)
warpfold_nvcc("${WARPFOLD_BIN}/operators.sm_120" ${operators} -ltoir -dlto -rdc=true -arch=sm_120)
set(operator_files ltoir fatbin o ptx sm_120)
list(TRANSFORM operator_files PREPEND "${WARPFOLD_BIN}/operators.")
add_custom_target(operators DEPENDS ${operator_files})

add_library(client STATIC tests/support/client.cpp tests/support/device_memory.cpp)
target_include_directories(client PUBLIC tests)
target_link_libraries(client PUBLIC warpfold cuda_runtime fmt::fmt-header-only nlohmann_json::nlohmann_json)
add_dependencies(client operators)
