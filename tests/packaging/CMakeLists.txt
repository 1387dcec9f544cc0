# What needs no second build of the library, and one embedding. tools/check_packaging has every combination.
function(check_packaging way from)
  add_test(NAME packaging/${way} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check.sh" ${way} "${from}" ${ARGN})
  set_tests_properties(packaging/${way} PROPERTIES ENVIRONMENT
                                                   "CXX=${CMAKE_CXX_COMPILER};CMAKE_GENERATOR=${CMAKE_GENERATOR}")
endfunction()

set(programs heddle)
foreach(component console sim) # The bridges compile slowly.
  if(TARGET heddle::${component})
    list(APPEND programs ${component})
  endif()
endforeach()
check_packaging(tutorial "${PROJECT_BINARY_DIR}")
check_packaging(archive "${PROJECT_BINARY_DIR}" ${programs})
check_packaging(pkg_config "${PROJECT_BINARY_DIR}" heddle)
check_packaging(fetch_content "${PROJECT_SOURCE_DIR}" heddle)
set_tests_properties(packaging/fetch_content PROPERTIES COST 60) # So that it starts first.

function(expect_refusal compiler version message)
  set(name packaging/refuses_${compiler}_${version})
  add_test(NAME ${name}
           COMMAND "${CMAKE_COMMAND}" -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_CXX_COMPILER_ID=${compiler}
                   -DCMAKE_CXX_COMPILER_VERSION=${version} -P "${PROJECT_SOURCE_DIR}/cmake/check_platform.cmake")
  set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "CMake Error.*${message}")
endfunction()
expect_refusal(GNU 15.2.0 "needs GCC 16")
expect_refusal(Clang 21.1.8 "Clang 22 or newer")

# Never built here: it gives clang-tidy the tutorial's compile command.
add_library(heddle-tutorial OBJECT EXCLUDE_FROM_ALL "${PROJECT_SOURCE_DIR}/examples/tutorial/main.cpp")
target_link_libraries(heddle-tutorial PRIVATE heddle::heddle)
