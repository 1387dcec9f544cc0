# They show the API, and optimising them would be most of their cost. The tests cover optimised builds.
add_compile_options(-O0)

# heddle_add_example(FILE [LIBRARY...]) makes the program heddle-example-<name>. It ends by itself, so is also a test.
function(heddle_add_example file)
  cmake_path(GET file STEM name)
  add_executable(heddle-example-${name} "${file}")
  target_link_libraries(heddle-example-${name} PRIVATE heddle::heddle ${ARGN})
  if(HEDDLE_BUILD_TESTS)
    heddle_add_program_test(example.${name} heddle-example-${name})
  endif()
endfunction()

file(GLOB examples CONFIGURE_DEPENDS *.cpp)
foreach(example IN LISTS examples)
  heddle_add_example("${example}")
endforeach()

find_package(SQLite3 REQUIRED)
target_link_libraries(heddle-example-log_ingester PRIVATE SQLite3::SQLite3)

foreach(component IN LISTS heddle_components)
  if(TARGET heddle::${component})
    add_subdirectory(${component})
  endif()
endforeach()
