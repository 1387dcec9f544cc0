# The bridge uses no sockets of Heddle's, so one back end is enough. Optimising would be most of the cost.
add_executable(heddle-grpc-tests calls_test.cpp chaos_test.cpp health_test.cpp stop_test.cpp streams_test.cpp)
target_link_libraries(heddle-grpc-tests PRIVATE heddle-test-support heddle-calculator-proto)
target_compile_options(heddle-grpc-tests PRIVATE -O0)
set_target_properties(heddle-grpc-tests PROPERTIES UNITY_BUILD ON)
gtest_discover_tests(heddle-grpc-tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT ${heddle_test_timeout}
                     PROPERTIES TIMEOUT ${heddle_test_timeout})
if(TARGET heddle::sim)
  target_sources(heddle-grpc-tests PRIVATE simulation_test.cpp)
  target_link_libraries(heddle-grpc-tests PRIVATE heddle::sim)
endif()

if(CMAKE_CXX_FLAGS_DEBUG MATCHES "-fsanitize=thread")
  add_library(heddle-grpc-tsan OBJECT thread_sanitizer.cpp)
  target_link_libraries(heddle-grpc-tsan PRIVATE PkgConfig::heddle_grpcpp)
  target_compile_options(heddle-grpc-tsan PRIVATE -Wno-cpp)
  target_link_libraries(heddle-grpc INTERFACE "$<BUILD_INTERFACE:$<TARGET_OBJECTS:heddle-grpc-tsan>>")
  add_dependencies(heddle-grpc heddle-grpc-tsan)
endif()
