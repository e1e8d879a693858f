warpfold_require_package(cli11 CLI11::CLI11 CLI11 2.1)

file(GLOB command_sources CONFIGURE_DEPENDS *.cpp)
add_executable(warpfold_command ${command_sources})
target_link_libraries(warpfold_command PRIVATE warpfold_desc warpfold CLI11::CLI11)
# NVIDIA's 16-bit floats include a header of CCCL, which a toolkit has but its wheels lack.
target_include_directories(warpfold_command SYSTEM PRIVATE "${WARPFOLD_CCCL_INCLUDE}")
target_compile_options(warpfold_command PRIVATE -O1)
# Only options are parsed there, and CLI11 takes long to optimise.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)

file(RELATIVE_PATH bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_target_properties(warpfold_command PROPERTIES
  OUTPUT_NAME warpfold
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin"
  INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
install(TARGETS warpfold_command)
