set(CMAKE_CXX_STANDARD 20) # To show that the bridge's headers need no more.
heddle_add_example(coming_from_asio.cpp heddle::asio Boost::headers)

if(HEDDLE_BUILD_ASIO_WEB)
  heddle_add_example(websocket_echo.cpp heddle::asio Boost::headers)

  add_executable(heddle-example-https_server https_server.cpp)
  target_link_libraries(heddle-example-https_server PRIVATE heddle::asio Boost::headers OpenSSL::SSL)
  if(HEDDLE_BUILD_TESTS)
    heddle_add_program_test(example.https_server_answers_curl_and_wrk "${PROJECT_SOURCE_DIR}/tests/asio/check_https.sh"
                            $<TARGET_FILE:heddle-example-https_server>)
  endif()
endif()
