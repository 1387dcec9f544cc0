foreach(way install install_shared fetch_content add_subdirectory)
  add_test(NAME packaging/${way} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check.sh" ${way} "${PROJECT_BINARY_DIR}")
  set_tests_properties(packaging/${way} PROPERTIES ENVIRONMENT
                                                   "CXX=${CMAKE_CXX_COMPILER};CMAKE_GENERATOR=${CMAKE_GENERATOR}")
endforeach()

function(expect_refusal compiler version message)
  set(name packaging/refuses_${compiler}_${version})
  add_test(NAME ${name}
           COMMAND "${CMAKE_COMMAND}" -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_CXX_COMPILER_ID=${compiler}
                   -DCMAKE_CXX_COMPILER_VERSION=${version} -P "${PROJECT_SOURCE_DIR}/cmake/check_platform.cmake")
  set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "CMake Error.*${message}")
endfunction()
expect_refusal(GNU 12.2.0 "needs GCC 13 or newer")
expect_refusal(Clang 16.0.6 "needs Clang 17 or newer")

# Never built here: it gives clang-tidy the consumer's compile command.
add_library(heddle-consumer OBJECT EXCLUDE_FROM_ALL consumer/main.cpp consumer/with_console.cpp)
set_target_properties(heddle-consumer PROPERTIES UNITY_BUILD OFF)
target_link_libraries(heddle-consumer PRIVATE heddle::heddle)
