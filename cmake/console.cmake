include("${CMAKE_CURRENT_LIST_DIR}/console_dependencies.cmake")
find_package(nlohmann_json 3.11 REQUIRED)
find_file(HEDDLE_DYGRAPHS dygraph.min.js PATH_SUFFIXES share/javascript/dygraphs REQUIRED
          DOC "The chart library, version 2: Debian's libjs-dygraphs")
find_file(HEDDLE_DYGRAPHS_LICENSE NAMES libjs-dygraphs/copyright PATH_SUFFIXES share/doc REQUIRED DOC "Its licence")

# The dashboard becomes two string literals. Its scripts share one scope, and main.js, which starts it, comes last.
function(heddle_embed_dashboard header)
  set(folder "${PROJECT_SOURCE_DIR}/src/console/dashboard")
  set(scripts page.js api.js charts.js table.js executors.js tables.js stalls.js tasks.js main.js)
  list(TRANSFORM scripts PREPEND "${folder}/")
  list(PREPEND scripts "${HEDDLE_DYGRAPHS}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${scripts} "${folder}/index.html" "${folder}/style.css")

  set(script "")
  foreach(file IN LISTS scripts)
    file(READ "${file}" text)
    string(APPEND script "${text}\n;\n")
  endforeach()
  string(REGEX REPLACE "//# sourceMappingURL=[^\n]*" "" script "${script}")

  file(READ "${HEDDLE_DYGRAPHS_LICENSE}" licence)
  string(REPLACE "&" "&amp;" licence "${licence}")
  string(REPLACE "<" "&lt;" licence "${licence}")
  file(READ "${folder}/style.css" style)
  file(READ "${folder}/index.html" markup)
  string(CONFIGURE "${markup}" markup @ONLY)
  configure_file("${PROJECT_SOURCE_DIR}/src/console/dashboard_page.hpp.in" "${header}" @ONLY)
endfunction()
heddle_embed_dashboard("${PROJECT_BINARY_DIR}/console/dashboard_page.hpp")

file(GLOB console_sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/console/*.cpp")
add_library(heddle-console ${console_sources})
heddle_component(console "Heddle's web server for metrics, dumps and the dashboard"
                 PC_PRIVATE "cpp-httplib >= 0.11, prometheus-cpp-core >= 1.0")
target_include_directories(heddle-console PRIVATE "${PROJECT_BINARY_DIR}/console")
target_link_libraries(heddle-console PRIVATE PkgConfig::heddle_httplib PkgConfig::heddle_prometheus fmt::fmt
                                             "$<BUILD_INTERFACE:nlohmann_json::nlohmann_json>")
if(HEDDLE_INSTALL)
  install(FILES "${HEDDLE_DYGRAPHS_LICENSE}" TYPE DOC RENAME LICENSE.dygraphs)
endif()
