include("${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake")
# Headers only, so an installed library does not need it.
find_package(nlohmann_json 3.11 REQUIRED)

add_library(heddle)
add_library(heddle::heddle ALIAS heddle)

# Each layer is one unit, which builds several times faster than its files would. Lint turns that off for single files.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set_target_properties(heddle PROPERTIES UNITY_BUILD ON)
endif()
foreach(layer core driver exec flow io observe)
  file(GLOB_RECURSE layer_sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/${layer}/*.cpp")
  target_sources(heddle PRIVATE ${layer_sources})
  set_source_files_properties(${layer_sources} PROPERTIES UNITY_GROUP ${layer})
endforeach()

target_compile_features(heddle PUBLIC cxx_std_20)
target_include_directories(
  heddle
  PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>"
  PRIVATE "${PROJECT_SOURCE_DIR}/src")
# Lets the compiler inline the library's own calls although the code is position independent.
target_compile_options(heddle PRIVATE -fno-semantic-interposition)
target_link_libraries(heddle PRIVATE PkgConfig::heddle_uring PkgConfig::heddle_hwloc PkgConfig::heddle_dw fmt::fmt
                                     Threads::Threads $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
set_target_properties(
  heddle
  PROPERTIES POSITION_INDEPENDENT_CODE ON
             UNITY_BUILD_MODE GROUP
             VERSION ${PROJECT_VERSION}
             SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
