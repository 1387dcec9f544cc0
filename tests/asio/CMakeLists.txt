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
endif()

# heddle_test_flavour(NAME FOLDER [DEFINITION...]) runs the essential tests against the Asio in FOLDER. What they try is
# in the headers, so they are not optimised.
function(heddle_test_flavour name folder)
  set(target heddle-asio-${name}-tests)
  add_executable(${target} essentials_test.cpp)
  target_link_libraries(${target} PRIVATE heddle-test-support heddle::asio)
  target_include_directories(${target} SYSTEM PRIVATE "${folder}")
  target_compile_definitions(${target} PRIVATE ${ARGN})
  target_compile_options(${target} PRIVATE -O0)
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  heddle_add_program_test(asio_essentials.${name} ${target})
endfunction()

if(HEDDLE_TEST_ASIO_FLAVOURS)
  find_path(HEDDLE_STANDALONE_ASIO asio/version.hpp REQUIRED DOC "The system's standalone Asio")
  find_path(HEDDLE_NEWEST_ASIOS asio/version.hpp PATHS "$ENV{HOME}/.cache/heddle/asio/include" NO_DEFAULT_PATH REQUIRED
            DOC "The newest Boost and standalone Asio, which `tools/setup peers` installs")
  # Asio 1.22 has to be told that Clang has coroutines.
  heddle_test_flavour(standalone "${HEDDLE_STANDALONE_ASIO}" ASIO_STANDALONE ASIO_HAS_CO_AWAIT ASIO_HAS_STD_COROUTINE)
  heddle_test_flavour(newest-standalone "${HEDDLE_NEWEST_ASIOS}" ASIO_STANDALONE)
  heddle_test_flavour(newest-boost "${HEDDLE_NEWEST_ASIOS}")
endif()
