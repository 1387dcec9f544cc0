# Runs the library's lock-free code under the Relacy model checker. It cannot link the library, whose atomics differ.
find_path(HEDDLE_RELACY_DIR relacy/relacy.hpp REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
set(checked core/biased_lock.cpp core/solitude.cpp core/spin_lock.cpp core/wait_queue.cpp flow/item_ring.cpp)
list(TRANSFORM checked PREPEND "${PROJECT_SOURCE_DIR}/src/")
add_executable(heddle-model-tests ${sources} ${checked})
target_compile_definitions(heddle-model-tests PRIVATE HEDDLE_ATOMICS_HEADER="model/atomics.hpp")
# Relacy replaces only the unsized `delete`, and jumps between stacks, which a fortified `longjmp` refuses.
target_compile_options(heddle-model-tests PRIVATE -fno-sized-deallocation -U_FORTIFY_SOURCE)
target_include_directories(heddle-model-tests PRIVATE "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/src"
                                                      "${PROJECT_SOURCE_DIR}/tests")
target_include_directories(heddle-model-tests SYSTEM PRIVATE "${HEDDLE_RELACY_DIR}")
target_link_libraries(heddle-model-tests PRIVATE GTest::gtest_main)
# The library's sources also call functions that no scenario reaches. One that is reached ends its test, by name.
target_compile_options(heddle-model-tests PRIVATE -ffunction-sections -fdata-sections)
target_link_options(heddle-model-tests PRIVATE LINKER:--gc-sections,--unresolved-symbols=ignore-all,-z,lazy)
set_target_properties(heddle-model-tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
gtest_discover_tests(heddle-model-tests TEST_PREFIX model/ DISCOVERY_MODE PRE_TEST
                     PROPERTIES TIMEOUT ${heddle_test_timeout})
