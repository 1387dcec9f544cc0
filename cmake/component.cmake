# heddle_component(NAME DESCRIPTION [PC_PUBLIC TEXT] [PC_PRIVATE TEXT]) makes the library heddle-NAME the optional
# component heddle::NAME. cmake/NAME_dependencies.cmake finds what it links. The PC_ texts are pkg-config's `Requires`.
# PC_LIBS TEXT adds linker flags, for a library that pkg-config does not know.
function(heddle_component name description)
  cmake_parse_arguments(PARSE_ARGV 2 component "" "PC_PUBLIC;PC_PRIVATE;PC_LIBS" "")
  set(target heddle-${name})
  add_library(heddle::${name} ALIAS ${target})
  target_link_libraries(${target} PUBLIC heddle)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/src")
  # Always one unit: nearly all of its compile time goes to the libraries' headers.
  set_target_properties(
    ${target}
    PROPERTIES EXPORT_NAME ${name}
               POSITION_INDEPENDENT_CODE ON
               UNITY_BUILD ON
               UNITY_BUILD_BATCH_SIZE 0
               INSTALL_RPATH "$ORIGIN"
               VERSION ${PROJECT_VERSION}
               SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  if(NOT HEDDLE_INSTALL)
    return()
  endif()

  install(TARGETS ${target} EXPORT ${target}-targets)
  install(EXPORT ${target}-targets NAMESPACE heddle:: DESTINATION "${package_dir}")
  install(FILES "${PROJECT_SOURCE_DIR}/cmake/${name}_dependencies.cmake" DESTINATION "${package_dir}")

  set(requires "heddle = ${PROJECT_VERSION}" ${component_PC_PUBLIC})
  if(library_type STREQUAL "STATIC_LIBRARY")
    list(APPEND requires ${component_PC_PRIVATE})
  endif()
  list(JOIN requires ", " requires)
  configure_file("${PROJECT_SOURCE_DIR}/cmake/heddle-component.pc.in" ${target}.pc @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/${target}.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endfunction()
