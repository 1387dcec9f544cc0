# tools/fuzz builds this, with coverage and sanitizers switched on for every file.
add_executable(heddle-fuzz fuzz.cpp core_targets.cpp io_targets.cpp console_targets.cpp server_targets.cpp)
target_include_directories(heddle-fuzz PRIVATE "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(heddle-fuzz PRIVATE heddle::console heddle::sim control-plane-resp PkgConfig::heddle_httplib fmt::fmt)
target_link_options(heddle-fuzz PRIVATE -fsanitize=fuzzer)
