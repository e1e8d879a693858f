include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/warpfold")
install(TARGETS warpfold warpfold_simulator EXPORT warpfold)
install(DIRECTORY c_api/include/warpfold TYPE INCLUDE)
install(EXPORT warpfold NAMESPACE warpfold:: FILE warpfold-config.cmake DESTINATION "${package_dir}")
write_basic_package_version_file(warpfold-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/warpfold-config-version.cmake" DESTINATION "${package_dir}")

# Paths are relative to the file, so that the tree can be moved, or installed with --prefix.
file(RELATIVE_PATH pc_to_include "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/warpfold.pc.in warpfold.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/warpfold.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

install(FILES LICENSE NOTICE TYPE DOC)
install(FILES "${WARPFOLD_CCCL_LICENSE}" TYPE DOC RENAME LICENSE.cccl)
install(FILES "${WARPFOLD_NVTX_LICENSE}" TYPE DOC RENAME LICENSE.nvtx)

# xxHash keeps its licence in the first comment of its header.
file(READ "${WARPFOLD_XXHASH_DIR}/xxhash.h" xxhash LIMIT 4096)
string(FIND "${xxhash}" "*/" end)
string(SUBSTRING "${xxhash}" 0 ${end} xxhash)
file(WRITE "${PROJECT_BINARY_DIR}/LICENSE.xxhash" "${xxhash}*/\n")
install(FILES "${PROJECT_BINARY_DIR}/LICENSE.xxhash" TYPE DOC)
