file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(warpfold_simulator SHARED ${sources})
add_library(warpfold::simulator ALIAS warpfold_simulator)
target_include_directories(warpfold_simulator PRIVATE .)
target_include_directories(warpfold_simulator SYSTEM PRIVATE "${WARPFOLD_CUDA_ROOT}/include")
target_link_libraries(warpfold_simulator PRIVATE fmt::fmt-header-only Threads::Threads)
# Each float instruction is rounded once, in the mode that it names.
target_compile_options(warpfold_simulator PRIVATE
  -ffp-contract=off -frounding-math -fno-math-errno -fno-semantic-interposition)
# Bsymbolic: its calls of its own API stay within it, should a process load the real driver too.
target_link_options(warpfold_simulator PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map"
  LINKER:-z,nodelete LINKER:-Bsymbolic)
# The library looks for it in its own folder.
set_target_properties(warpfold_simulator PROPERTIES
  EXPORT_NAME simulator VERSION ${PROJECT_VERSION} SOVERSION 0 UNITY_BUILD OFF
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
add_dependencies(warpfold warpfold_simulator)
