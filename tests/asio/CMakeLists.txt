heddle_add_tests(heddle-asio-tests essentials_test.cpp hosting_test.cpp tasks_test.cpp)
target_link_libraries(heddle-asio-tests PRIVATE heddle::asio Boost::headers)
set_target_properties(heddle-asio-tests PROPERTIES UNITY_BUILD ON)
if(TARGET heddle::sim)
  target_sources(heddle-asio-tests PRIVATE simulation_test.cpp)
  target_link_libraries(heddle-asio-tests PRIVATE heddle::sim)
endif()

if(HEDDLE_BUILD_ASIO_WEB)
  heddle_add_tests(heddle-asio-web-tests web_test.cpp)
  target_link_libraries(heddle-asio-web-tests PRIVATE heddle::asio Boost::headers OpenSSL::SSL)
  set_target_properties(heddle-asio-web-tests PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
  target_compile_options(heddle-asio-web-tests PRIVATE -O0)
endif()

# `./dev test peers` builds and runs the essential tests against three more Asios. What they try is in the headers, so
# they are not optimised.
add_custom_target(heddle-asio-flavour-tests)
function(heddle_test_flavour name folder)
  set(target heddle-asio-with-${name})
  add_executable(${target} EXCLUDE_FROM_ALL essentials_test.cpp)
  add_dependencies(heddle-asio-flavour-tests ${target})
  target_link_libraries(${target} PRIVATE heddle-test-support heddle::asio)
  target_include_directories(${target} SYSTEM PRIVATE ${folder})
  target_compile_definitions(${target} PRIVATE ${ARGN})
  target_compile_options(${target} PRIVATE -O0)
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endfunction()

set(newest_asios "$ENV{HOME}/.cache/heddle/asio/include") # From `tools/setup peers`.
# Asio 1.22 has to be told that Clang has coroutines.
heddle_test_flavour(standalone "" ASIO_STANDALONE ASIO_HAS_CO_AWAIT ASIO_HAS_STD_COROUTINE)
heddle_test_flavour(newest-standalone "${newest_asios}" ASIO_STANDALONE)
heddle_test_flavour(newest-boost "${newest_asios}")
