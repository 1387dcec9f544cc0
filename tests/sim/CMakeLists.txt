# A simulation picks its own back ends, so one run is enough.
add_executable(heddle-sim-tests chaos_test.cpp failure_test.cpp network_test.cpp schedule_test.cpp)
heddle_build_test_quickly(heddle-sim-tests)
target_link_libraries(heddle-sim-tests PRIVATE heddle-test-support heddle::sim)
if(HEDDLE_BUILD_APPS)
  target_sources(heddle-sim-tests PRIVATE control_plane_test.cpp)
  target_link_libraries(heddle-sim-tests PRIVATE control-plane-resp)
endif()
gtest_discover_tests(heddle-sim-tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT ${heddle_test_timeout}
                     PROPERTIES TIMEOUT ${heddle_test_timeout})
