cmake_minimum_required(VERSION 3.25)
project(
  heddle
  VERSION 0.1.0
  DESCRIPTION "A C++20 async runtime for Linux servers"
  LANGUAGES CXX)

# Everything but the library is opt-in; the presets turn it on.
option(HEDDLE_BUILD_CONSOLE "Build heddle::console, the web server for metrics, dumps and the dashboard" OFF)
option(HEDDLE_BUILD_TESTS "Build the tests" OFF)
option(HEDDLE_TEST_PACKAGING "With the tests, test installing and embedding, which rebuilds the library" OFF)
option(HEDDLE_TEST_MODELS "With the tests, model-check the lock-free code, which needs Relacy and no sanitizer" OFF)
option(HEDDLE_BUILD_EXAMPLES "Build the examples" OFF)
option(HEDDLE_BUILD_APPS "Build the reference server and its demo" OFF)
option(HEDDLE_BUILD_BENCH "Build the benchmarks" OFF)
option(HEDDLE_INSTALL "Install the library, its headers and its package files" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
if(CMAKE_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC takes the sources that a unit includes for headers, and then objects to their file-local types.
  add_compile_options(-Wno-subobject-linkage)
endif()
if(CMAKE_COMPILE_WARNING_AS_ERROR AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # When optimising, GCC 13 wrongly reports an overrun inside fmt 9's floating-point formatting.
  add_compile_options(-Wno-error=array-bounds -Wno-error=stringop-overflow)
endif()

include(GNUInstallDirs)
include(cmake/check_platform.cmake)
include(cmake/library.cmake)
if(HEDDLE_BUILD_CONSOLE OR HEDDLE_BUILD_APPS OR HEDDLE_BUILD_BENCH)
  include(cmake/console.cmake)
endif()

if(HEDDLE_INSTALL)
  include(cmake/install.cmake)
endif()
if(HEDDLE_BUILD_TESTS)
  enable_testing()
  include(cmake/testing.cmake)
  add_subdirectory(tests)
endif()
if(HEDDLE_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(HEDDLE_BUILD_APPS)
  add_subdirectory(apps/control_plane)
endif()
if(HEDDLE_BUILD_BENCH)
  add_subdirectory(bench)
endif()
