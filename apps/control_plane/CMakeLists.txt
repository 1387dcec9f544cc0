find_package(CLI11 REQUIRED)
pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)

# The modules know nothing of the wire protocol: a front end links them, never the reverse.
file(GLOB module_sources CONFIGURE_DEPENDS modules/*.cpp)
add_library(control-plane-modules STATIC ${module_sources})
target_include_directories(control-plane-modules PUBLIC .)
target_link_libraries(control-plane-modules PUBLIC heddle::heddle fmt::fmt)

file(GLOB resp_sources CONFIGURE_DEPENDS resp/*.cpp)
add_library(control-plane-resp STATIC ${resp_sources})
target_link_libraries(control-plane-resp PUBLIC control-plane-modules)

add_executable(heddle-control-plane main.cpp)
target_link_libraries(heddle-control-plane PRIVATE control-plane-resp heddle::console CLI11::CLI11)

# Starts the server and talks to it, for the demo and the tests.
add_library(control-plane-client STATIC client/child_process.cpp client/redis_client.cpp)
target_include_directories(control-plane-client PUBLIC .)
target_compile_definitions(control-plane-client PRIVATE CONTROL_PLANE_BINARY="$<TARGET_FILE:heddle-control-plane>")
target_link_libraries(control-plane-client PUBLIC fmt::fmt Threads::Threads PRIVATE PkgConfig::hiredis)

add_executable(heddle-demo demo/main.cpp demo/trial.cpp)
target_link_libraries(heddle-demo PRIVATE control-plane-client)
add_dependencies(heddle-demo heddle-control-plane)

add_executable(heddle-load load/main.cpp)
target_link_libraries(heddle-load PRIVATE control-plane-client)
add_dependencies(heddle-load heddle-control-plane)

if(TARGET heddle::grpc)
  add_subdirectory(rpc)
endif()

if(HEDDLE_BUILD_TESTS)
  file(GLOB test_sources CONFIGURE_DEPENDS tests/*_test.cpp)
  heddle_add_tests(heddle-control-plane-tests ${test_sources})
  target_link_libraries(heddle-control-plane-tests PRIVATE control-plane-resp control-plane-client)
  add_dependencies(heddle-control-plane-tests heddle-control-plane)
endif()
