find_package(GTest REQUIRED)
include(GoogleTest)

set(heddle_backends io_uring epoll)
set(heddle_test_timeout 120)
set(HEDDLE_TEST_ON_BOTH_BACKENDS ".*" CACHE STRING "Which test binaries run on epoll as well as on io_uring")

add_library(heddle-test-support INTERFACE)
target_include_directories(heddle-test-support INTERFACE "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(heddle-test-support INTERFACE heddle::heddle GTest::gmock GTest::gtest_main fmt::fmt
                                                    PkgConfig::heddle_uring PkgConfig::heddle_hwloc Threads::Threads)

# One precompiled header serves every test binary. It holds none of Heddle's headers, so it is built once.
file(CONFIGURE OUTPUT test_headers.cpp CONTENT "")
add_library(heddle-test-headers OBJECT EXCLUDE_FROM_ALL "${PROJECT_BINARY_DIR}/test_headers.cpp")
target_link_libraries(heddle-test-headers PRIVATE heddle-test-support)
target_precompile_headers(heddle-test-headers PRIVATE <gmock/gmock.h> <gtest/gtest.h> <chrono> <coroutine> <future>
                          <random> <thread>)
set_target_properties(heddle-test-headers PROPERTIES UNITY_BUILD OFF)
target_compile_options(heddle-test-headers PRIVATE $<$<CONFIG:Release>:-Og>)

function(heddle_build_test_quickly target)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Og>)
  if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    target_precompile_headers(${target} REUSE_FROM heddle-test-headers)
  endif()
endfunction()

# heddle_add_tests(TARGET SOURCE...) makes a GoogleTest binary, each of whose tests runs once on each back end, or only
# on the first if its name does not match HEDDLE_TEST_ON_BOTH_BACKENDS.
function(heddle_add_tests target)
  add_executable(${target} ${ARGN})
  target_link_libraries(${target} PRIVATE heddle-test-support)
  # Optimising is most of a test's cost, so only those of the coroutine machinery get all of it.
  if(NOT (CMAKE_BUILD_TYPE STREQUAL "Release" AND target MATCHES "-(core|exec|flow)-"))
    heddle_build_test_quickly(${target})
  endif()
  if(NOT target MATCHES "${HEDDLE_TEST_ON_BOTH_BACKENDS}")
    list(GET heddle_backends 0 heddle_backends)
  endif()
  foreach(backend IN LISTS heddle_backends)
    gtest_discover_tests(
      ${target}
      TEST_PREFIX "${backend}/"
      DISCOVERY_MODE PRE_TEST
      DISCOVERY_TIMEOUT ${heddle_test_timeout}
      PROPERTIES ENVIRONMENT HEDDLE_BACKEND=${backend} TIMEOUT ${heddle_test_timeout})
  endforeach()
endfunction()

# heddle_add_program_test(NAME COMMAND...) runs a command once on each back end; it passes by exiting with 0.
function(heddle_add_program_test name)
  foreach(backend IN LISTS heddle_backends)
    add_test(NAME ${backend}/${name} COMMAND ${ARGN})
    set_tests_properties(${backend}/${name} PROPERTIES ENVIRONMENT HEDDLE_BACKEND=${backend} TIMEOUT
                                                       ${heddle_test_timeout})
  endforeach()
endfunction()
