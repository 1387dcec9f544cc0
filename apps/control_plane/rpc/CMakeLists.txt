find_library(HEDDLE_GRPC_REFLECTION grpc++_reflection HINTS ${heddle_grpcpp_LIBRARY_DIRS} REQUIRED)
heddle_add_protos(control-plane-proto control_plane.proto health.proto)

add_library(control-plane-rpc STATIC agent.cpp services.cpp)
target_link_libraries(control-plane-rpc PUBLIC control-plane-modules control-plane-proto
                      PRIVATE "${HEDDLE_GRPC_REFLECTION}")
set_target_properties(control-plane-rpc PROPERTIES UNITY_BUILD ON)

# The generated objects are named, since nothing refers to those of health.proto.
target_link_libraries(heddle-control-plane PRIVATE control-plane-rpc control-plane-proto)
target_compile_definitions(heddle-control-plane PRIVATE CONTROL_PLANE_HAS_GRPC)

if(HEDDLE_BUILD_TESTS)
  add_executable(heddle-control-plane-rpc-tests tests/rpc_test.cpp)
  target_link_libraries(heddle-control-plane-rpc-tests PRIVATE heddle-test-support control-plane-proto
                                                               control-plane-client)
  target_compile_options(heddle-control-plane-rpc-tests PRIVATE -O0)
  add_dependencies(heddle-control-plane-rpc-tests heddle-control-plane)
  gtest_discover_tests(heddle-control-plane-rpc-tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT ${heddle_test_timeout}
                       PROPERTIES TIMEOUT ${heddle_test_timeout})
endif()
