add_library(heddle-console-test-support INTERFACE)
target_link_libraries(heddle-console-test-support INTERFACE heddle-test-support heddle::console
                                                            PkgConfig::heddle_httplib PkgConfig::heddle_prometheus
                                                            nlohmann_json::nlohmann_json)

# cpp-httplib's definitions rule out the precompiled header. The console picks its own back end, so one run is enough.
add_executable(heddle-console-tests content_test.cpp details_test.cpp protocol_test.cpp rpc_metrics_test.cpp)
target_link_libraries(heddle-console-tests PRIVATE heddle-console-test-support)
set_target_properties(heddle-console-tests PROPERTIES UNITY_BUILD ON)
gtest_discover_tests(heddle-console-tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT ${heddle_test_timeout}
                     PROPERTIES TIMEOUT ${heddle_test_timeout})
if(TARGET heddle::sim)
  target_link_libraries(heddle-console-tests PRIVATE heddle::sim)
  target_compile_definitions(heddle-console-tests PRIVATE HEDDLE_TESTS_HAVE_SIM)
endif()
if(HEDDLE_BUILD_APPS AND TARGET heddle::grpc)
  target_sources(heddle-console-tests PRIVATE reference_server_test.cpp)
  target_link_libraries(heddle-console-tests PRIVATE control-plane-client)
  add_dependencies(heddle-console-tests heddle-control-plane)
endif()

# These need Chromium and Prometheus, so only `./dev test peers` builds and runs them.
if(HEDDLE_BUILD_APPS)
  add_executable(heddle-console-peer-tests EXCLUDE_FROM_ALL peers/peers_test.cpp)
  target_link_libraries(heddle-console-peer-tests PRIVATE heddle-console-test-support control-plane-client)
  add_dependencies(heddle-console-peer-tests heddle-load)
  target_compile_definitions(heddle-console-peer-tests PRIVATE LOAD_BINARY="$<TARGET_FILE:heddle-load>")
  target_compile_options(heddle-console-peer-tests PRIVATE -O0)
endif()
# Optimising the JSON library would be most of their cost.
target_compile_options(heddle-console-tests PRIVATE -O0)
