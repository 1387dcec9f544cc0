include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/heddle")
get_target_property(library_type heddle TYPE)

install(TARGETS heddle EXPORT heddle-targets)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/heddle" TYPE INCLUDE)
install(FILES "${PROJECT_SOURCE_DIR}/LICENSE" TYPE DOC)
install(FILES "${PROJECT_SOURCE_DIR}/tools/heddle_gdb.py" DESTINATION "${CMAKE_INSTALL_DATADIR}/heddle")
install(EXPORT heddle-targets NAMESPACE heddle:: DESTINATION "${package_dir}")

configure_file(cmake/heddle-config.cmake.in heddle-config.cmake @ONLY)
write_basic_package_version_file(heddle-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES "${PROJECT_BINARY_DIR}/heddle-config.cmake" "${PROJECT_BINARY_DIR}/heddle-config-version.cmake"
              cmake/check_platform.cmake cmake/dependencies.cmake DESTINATION "${package_dir}")

# The pkg-config file finds everything from its own place, so an installed tree can be moved.
file(RELATIVE_PATH pc_includedir "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
# Plain `pkg-config --libs` must be enough to link, so a static library's dependencies are not private.
if(library_type STREQUAL "STATIC_LIBRARY")
  set(pc_requires "Requires")
else()
  set(pc_requires "Requires.private")
endif()
configure_file(cmake/heddle.pc.in heddle.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/heddle.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

# `cpack` archives whatever is installed. An embedding project keeps CPack to itself.
if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_SYSTEM_NAME linux-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_SOURCE_IGNORE_FILES "/[.]git(/|$)" "^${PROJECT_SOURCE_DIR}/build/" "^${PROJECT_BINARY_DIR}/")
  include(CPack)
endif()
