# Each folder with *_test.cpp files is one binary, heddle-<folder>-tests.
file(GLOB areas RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS */*_test.cpp)
list(TRANSFORM areas REPLACE "/.*" "")
list(REMOVE_DUPLICATES areas)
list(REMOVE_ITEM areas faults ${heddle_components} ${HEDDLE_TEST_SKIP})
foreach(area IN LISTS areas)
  file(GLOB sources CONFIGURE_DEPENDS ${area}/*.cpp)
  heddle_add_tests(heddle-${area}-tests ${sources})
endforeach()
if(NOT faults IN_LIST HEDDLE_TEST_SKIP)
  add_subdirectory(faults)
endif()
if(TARGET heddle::sim AND TARGET heddle-random-tests)
  target_sources(heddle-random-tests PRIVATE random/simulated/simulated_test.cpp)
  target_link_libraries(heddle-random-tests PRIVATE heddle::sim)
endif()

# Each program in compile_fail/ must be rejected with a message for each of its lines `// expect: REGEX`.
if(NOT compile_fail IN_LIST HEDDLE_TEST_SKIP)
  file(GLOB rejected_programs CONFIGURE_DEPENDS compile_fail/*.cpp)
endif()
set(rejecting_flags "${CMAKE_CXX_FLAGS}")
if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
  string(APPEND rejecting_flags " -ferror-limit=0")
endif()
foreach(program IN LISTS rejected_programs)
  cmake_path(GET program STEM name)
  add_test(NAME compile_fail/${name}
           COMMAND "${CMAKE_COMMAND}" "-DCOMPILER=${CMAKE_CXX_COMPILER}" "-DFLAGS=${rejecting_flags}"
                   "-DINCLUDE=${PROJECT_SOURCE_DIR}/include" "-DPROGRAM=${program}" -P
                   "${PROJECT_SOURCE_DIR}/cmake/expect_compile_error.cmake")
endforeach()

foreach(tool layers snippets)
  add_test(NAME tools/${tool} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/tools/check.sh" ${tool})
endforeach()

foreach(component IN LISTS heddle_components)
  if(TARGET heddle::${component} AND NOT component IN_LIST HEDDLE_TEST_SKIP)
    add_subdirectory(${component})
  endif()
endforeach()
if(HEDDLE_TEST_FUZZERS)
  add_subdirectory(fuzz)
endif()
if(HEDDLE_TEST_MODELS)
  add_subdirectory(model)
endif()
# A sanitized program's core file would hold terabytes of shadow memory.
if(NOT CMAKE_CXX_FLAGS_DEBUG MATCHES "-fsanitize")
  add_executable(heddle-debuggee observe/debugger/debuggee.cpp)
  target_link_libraries(heddle-debuggee PRIVATE heddle::heddle)
  heddle_add_program_test(debugger.lists_tasks_live_and_from_a_core "${CMAKE_CURRENT_SOURCE_DIR}/observe/debugger/check.sh"
                          "${PROJECT_SOURCE_DIR}/tools/heddle_gdb.py" $<TARGET_FILE:heddle-debuggee>)
endif()

if(HEDDLE_TEST_PACKAGING)
  add_subdirectory(packaging)
endif()
