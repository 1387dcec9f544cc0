# Each file is one program, heddle-example-<name>, which ends by itself and so is also a test.
# One that is named after an optional target links it.
file(GLOB examples CONFIGURE_DEPENDS *.cpp)
foreach(example IN LISTS examples)
  cmake_path(GET example STEM name)
  if(name STREQUAL "console" AND NOT TARGET heddle::console)
    continue()
  endif()
  add_executable(heddle-example-${name} "${example}")
  target_link_libraries(heddle-example-${name} PRIVATE heddle::heddle $<TARGET_NAME_IF_EXISTS:heddle::${name}> fmt::fmt)
  if(HEDDLE_BUILD_TESTS)
    heddle_add_program_test(example.${name} heddle-example-${name})
  endif()
endforeach()

find_package(SQLite3 REQUIRED)
target_link_libraries(heddle-example-log_ingester PRIVATE SQLite::SQLite3)
